# SPDX-License-Identifier: GPL-2.0
"""From the kernel source and the patches to kernels and modules."""
