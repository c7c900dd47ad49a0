# SPDX-License-Identifier: GPL-2.0
#
# Save this as .github/workflows/firstfetch.yml in the driver's repository. Set the variables
# FIRSTFETCH_URL and FIRSTFETCH_COMMIT there, and put your tests in the step "Check the driver".
name: firstfetch

on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  double-fetches:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    env:
      FIRSTFETCH_URL: ${{ vars.FIRSTFETCH_URL }}
      FIRSTFETCH_COMMIT: ${{ vars.FIRSTFETCH_COMMIT }}
    steps:
      - name: Install git, make and Python
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git make python3

      - uses: actions/checkout@v5

      - name: Get firstfetch
        run: |
          git clone "$FIRSTFETCH_URL" /opt/firstfetch
          git -C /opt/firstfetch checkout "$FIRSTFETCH_COMMIT"

      - name: Restore the kit
        id: kit
        uses: actions/cache/restore@v4
        with:
          path: /opt/kit.tar.gz
          key: firstfetch-kit-${{ vars.FIRSTFETCH_COMMIT }}

      - name: Make the kit
        if: steps.kit.outputs.cache-hit != 'true'
        run: make -C /opt/firstfetch kit KIT=/opt/kit.tar.gz

      # A step of its own, so that a check that fails does not cost the kit.
      - name: Save the kit
        if: steps.kit.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: /opt/kit.tar.gz
          key: ${{ steps.kit.outputs.cache-primary-key }}

      - name: Check the driver
        run: /opt/firstfetch/tools/check-driver --kit /opt/kit.tar.gz --sarif firstfetch.sarif . -- ./test.sh

      - name: Upload the pairs
        if: ${{ !cancelled() && hashFiles('firstfetch.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: firstfetch.sarif
          category: firstfetch
