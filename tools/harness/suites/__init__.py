# SPDX-License-Identifier: GPL-2.0
"""The tests that need a virtual machine. suite.py has what they share."""
