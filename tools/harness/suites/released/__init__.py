# SPDX-License-Identifier: GPL-2.0
"""The last release, against this module."""
