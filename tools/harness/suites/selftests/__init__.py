# SPDX-License-Identifier: GPL-2.0
"""The runner behind `make selftests`."""
