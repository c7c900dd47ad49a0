# SPDX-License-Identifier: GPL-2.0
"""The kernel's own selftests, with the module off and on."""
