# SPDX-License-Identifier: GPL-2.0
"""Builds kernels and modules, and boots them. Every command and runner in tools/ uses it.

Each part imports only from those above it:

    paths, host   where things are; errors, child processes, locks and stamps
    building      the kernel source, the patches, kernels and modules
    setup         Debian and Python packages, Rust and QEMU
    booting       the virtual machine
    patching      editing the patches, and trying them on other releases and configurations
    shipping      installation and Debian packages
"""
