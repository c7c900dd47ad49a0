# SPDX-License-Identifier: GPL-2.0
"""The virtual machine: `vm` is the command, and `guest` is how a runner starts it."""
