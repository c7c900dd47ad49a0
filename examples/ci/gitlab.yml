# SPDX-License-Identifier: GPL-2.0
#
# Add this to .gitlab-ci.yml in the driver's repository. Set the variables FIRSTFETCH_URL and
# FIRSTFETCH_COMMIT there, and put your tests on the last line of the script.
double-fetches:
  image: debian:12
  timeout: 90 minutes
  cache:
    key: firstfetch-kit-$FIRSTFETCH_COMMIT
    paths: [firstfetch-kit.tar.gz]
    # A check that fails must not cost the kit.
    when: always
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends ca-certificates git make python3
    - git clone "$FIRSTFETCH_URL" /opt/firstfetch
    - git -C /opt/firstfetch checkout "$FIRSTFETCH_COMMIT"
  script:
    - test -e firstfetch-kit.tar.gz || make -C /opt/firstfetch kit KIT="$PWD/firstfetch-kit.tar.gz"
    - /opt/firstfetch/tools/check-driver --kit firstfetch-kit.tar.gz --sarif firstfetch.sarif . -- ./test.sh
  artifacts:
    when: always
    paths: [firstfetch.sarif]
    reports:
      sarif: firstfetch.sarif
