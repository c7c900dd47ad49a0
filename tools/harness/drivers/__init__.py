# SPDX-License-Identifier: GPL-2.0
"""tools/check-driver, and the kit that it works with."""
