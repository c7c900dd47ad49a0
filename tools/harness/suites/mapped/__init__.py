# SPDX-License-Identifier: GPL-2.0
"""Makes traffic through shared pages, and checks that the detector finds known bugs in it."""
