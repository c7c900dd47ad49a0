#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Runs DAHDI's tools, which are in tools/, on two spans that are looped back to each other.
set -ex

PATH=$PWD/tools/usr/sbin:$PATH
LD_LIBRARY_PATH=$(dirname "$(find "$PWD/tools" -name 'libtonezone.so*' | head -n 1)")
export LD_LIBRARY_PATH

modprobe dahdi auto_assign_spans=1
modprobe dahdi_dynamic_loc
printf '%s\n' dynamic=loc,1:0,4,0 dynamic=loc,1:1,4,0 clear=1-8 loadzone=us defaultzone=us >spans
dahdi_cfg -c spans
dahdi_scan | grep DYN/loc
