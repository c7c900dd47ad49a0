# SPDX-License-Identifier: GPL-2.0
"""Installation and Debian packages."""
