# SPDX-License-Identifier: GPL-2.0
"""Work on the patches: generate and edit them, and try them on other releases and configurations."""
