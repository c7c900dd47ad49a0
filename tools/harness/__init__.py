# SPDX-License-Identifier: GPL-2.0
"""Builds kernels and modules, and boots them. Every command and runner in tools/ uses it.

Each part imports only from those above it:

    paths, host   where things are; errors, child processes, locks and stamps
    lists         lists in text files, and the ports' amendments to them
    building      the kernel source, the patches, kernels and modules
    setup         Debian and Python packages, Rust and QEMU
    booting       the virtual machine
    patching      editing the patches, and trying them on other releases and configurations
    shipping      installation and Debian packages
    audit         the linters, and the checks that read a kernel, a patch or the source
    suites        the tests that need a virtual machine
    bench         the benchmarks
"""
