# SPDX-License-Identifier: GPL-2.0
"""The detector, on stock kernel code."""
