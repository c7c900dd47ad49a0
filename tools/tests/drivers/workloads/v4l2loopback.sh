#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Adds a device with the driver's own utility, and sends frames through it with its own tests.
set -ex

make -C utils v4l2loopback-ctl
make -C tests producer
utils/v4l2loopback-ctl add --name check /dev/video7
trap 'utils/v4l2loopback-ctl delete /dev/video7' EXIT
utils/v4l2loopback-ctl query /dev/video7 | grep check
tests/checkformat.sh /dev/video7
tests/producer --device /dev/video7 --write --count 3
