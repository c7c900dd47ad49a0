# SPDX-License-Identifier: GPL-2.0
"""The guest's half of the soak test, which tools/stress/soak starts."""
