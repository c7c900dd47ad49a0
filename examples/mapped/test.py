#!/usr/bin/python3 -S
# SPDX-License-Identifier: GPL-2.0
"""The example driver's tests: a well-formed letter for each device that is named, or for both."""

import mmap
import os
import struct
import sys

for name in sys.argv[1:] or ("trusting", "careful"):
    device = os.open(f"/dev/mailbox-{name}", os.O_RDWR)
    with mmap.mmap(device, mmap.PAGESIZE) as page:
        page.write(struct.pack("I", 2) + b"hi")
        os.fsync(device)
