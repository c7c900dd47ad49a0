# SPDX-License-Identifier: GPL-2.0
"""Find each read of user memory in a kernel or a module, and whether a hook covers it."""

from pathlib import Path

from elftools.elf.elffile import ELFFile

from . import arm64, x86
from .flow import Read
from .vmlinux import Function, Vmlinux


def in_function(kernel: Vmlinux, function: Function) -> list[Read]:
    flow = arm64.Flow(kernel, function) if kernel.is_arm64 else x86.Flow(kernel, function)
    return list(flow.reads())


def in_kernel(kernel: Vmlinux) -> list[Read]:
    """`kernel` is vmlinux, or a module that may_read()."""
    functions = arm64.readers(kernel) if kernel.is_arm64 else x86.readers(kernel)
    return [read for function in sorted(functions) for read in in_function(kernel, function)]


def may_read(module: Path) -> bool:
    """False if a module has no sign of a read, which is quick to tell."""
    with module.open("rb") as file:
        elf = ELFFile(file)
        signs = arm64.SIGNS if elf["e_machine"] == "EM_AARCH64" else x86.SIGNS
        return any(it.name in signs and signs[it.name] in it.data() for it in elf.iter_sections())
