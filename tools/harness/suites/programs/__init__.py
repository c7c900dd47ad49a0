# SPDX-License-Identifier: GPL-2.0
"""Real programs, with the module off and on."""
