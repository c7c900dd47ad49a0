# SPDX-License-Identifier: GPL-2.0
#
# Debian 13 with all that `make demo` and `make test` need, for a host with another Linux.
# See docs/building.md.

FROM debian:13

RUN apt-get update \
	&& apt-get install -y --no-install-recommends ca-certificates make python3

WORKDIR /firstfetch
COPY . .
RUN tools/setup test patches

CMD ["make", "demo"]
