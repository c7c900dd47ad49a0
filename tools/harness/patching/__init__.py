# SPDX-License-Identifier: GPL-2.0
"""Work on the patches: edit them, and try them on other releases and configurations."""
