# SPDX-License-Identifier: GPL-2.0
#
# Debian 13 with the checkout and all that builds it, for a host with another Linux.
# See docs/building.md.

FROM debian:13

RUN apt-get update \
	&& apt-get install -y --no-install-recommends ca-certificates make python3

WORKDIR /firstfetch
COPY . .
RUN tools/setup

CMD ["make", "demo"]
