# SPDX-License-Identifier: GPL-2.0
"""Checks of the source, the patches and the built kernel that need no virtual machine."""
