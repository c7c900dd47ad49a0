# SPDX-License-Identifier: GPL-2.0
"""Generate and edit the patches, and try them on other releases and configurations."""
