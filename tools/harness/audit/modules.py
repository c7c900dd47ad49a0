# SPDX-License-Identifier: GPL-2.0
"""Link a module at a fixed address, so that it can be read as a vmlinux is."""

import tempfile
from pathlib import Path

from harness import host, port
from harness.building import toolchain

from .vmlinux import Vmlinux

_SCRIPT = """
SECTIONS {
    . = 0xffffffffa0000000;
    .text : { *(.text .text.*) }
    .ex : { __start___ex_table = .; *(__ex_table) __stop___ex_table = .; }
    .jump : { __start___jump_table = .; *(__jump_table) __stop___jump_table = .; }
    .alt : { __alt_instructions = .; *(.altinstructions) __alt_instructions_end = .; }
}
"""
_TARGET = "aarch64-linux-gnu" if port.IS_ARM64 else "x86_64-linux-gnu"
# Stands in for whatever the module imports, so that a call or a static key has a name.
_IMPORT = '.balign 8; .globl "{0}"; "{0}": .fill 8, 1, 0xcc; .size "{0}", 8\n'


def load(module: Path) -> Vmlinux:
    env = toolchain.environment()
    imports = host.output(["nm", "--undefined-only", "--just-symbols", module]).split()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "script").write_text(_SCRIPT)
        (scratch / "imports.s").write_text("".join(map(_IMPORT.format, imports)))
        host.output(["clang", f"--target={_TARGET}", "-c", "imports.s"], env, scratch)
        link = ["ld.lld", "--strip-debug", "--entry=0", "--script=script", "--output=linked"]
        host.output([*link, module.resolve(), "imports.o"], env, scratch)
        return Vmlinux(scratch / "linked")
