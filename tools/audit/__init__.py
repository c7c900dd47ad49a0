# SPDX-License-Identifier: GPL-2.0
"""Checks that the patches, the built kernel and docs/guarantee.md agree."""
