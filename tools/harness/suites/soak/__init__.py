# SPDX-License-Identifier: GPL-2.0
"""The soak test. `cli` runs on the host and boots the guest, where the rest runs."""
