# SPDX-License-Identifier: GPL-2.0
"""The code of a vmlinux, and the tables that say how it is patched at run time."""

import bisect
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import capstone
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from harness import host

_ARM64_BRANCH = re.compile(r"bl?|b\.\w+|[ct]bn?z")


class Function(NamedTuple):
    start: int
    end: int
    name: str


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str

    @property
    def next(self) -> int:
        return self.address + self.size

    @property
    def target(self) -> int | None:
        """Where a direct jump or call goes."""
        if _ARM64_BRANCH.fullmatch(self.mnemonic):
            return int(self.operands.rpartition("#")[2], 16)
        direct = self.mnemonic.startswith(("j", "call")) and self.operands.startswith("0x")
        return int(self.operands, 16) if direct else None

    @property
    def is_call(self) -> bool:
        return self.mnemonic in ("call", "bl", "blr")

    @property
    def falls_through(self) -> bool:
        return self.mnemonic not in ("jmp", "ret", "int3", "b", "br")


class Alternative(NamedTuple):
    """What may replace `size` bytes of code at boot."""

    size: int
    code: list[Instruction]


class Fixup(NamedTuple):
    """An entry of the exception table."""

    target: int
    type: int


class JumpLabel(NamedTuple):
    target: int
    key: int
    jumps_when_enabled: bool


class Vmlinux:
    def __init__(self, path: Path) -> None:
        self._sections: list[tuple[int, bytes, bool]] = []
        with path.open("rb") as file:
            elf = ELFFile(file)
            self.is_arm64: bool = elf["e_machine"] == "EM_AARCH64"
            for section in elf.iter_sections("SHT_PROGBITS"):
                if section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                    is_code = bool(section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
                    self._sections.append((section["sh_addr"], section.data(), is_code))
        if self.is_arm64:
            self._disassembler = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
            # Every instruction has four bytes, so an unknown one hides no other.
            self._disassembler.skipdata = True
        else:
            self._disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)

        self.symbols: dict[str, int] = {}
        functions: dict[int, Function] = {}
        # nm is many times faster than pyelftools at this.
        for line in host.output(["nm", "--defined-only", "--format=posix", path]).splitlines():
            name, kind, address, *length = line.split()
            start = self.symbols[name] = int(address, 16)
            if kind in "tTwW" and length and not name.startswith("__pfx_"):
                functions.setdefault(start, Function(start, start + int(length[0], 16), name))
        self._functions = sorted(functions.values())

        self.fixups = {
            entry + code: Fixup(entry + 4 + fixup, data & 0xFF)
            for entry, (code, fixup, data) in self._table("__ex_table", "<iii")
        }
        self.jump_labels = {
            entry + code: JumpLabel(entry + 4 + target, (entry + 8 + key) & ~3, not key & 1)
            for entry, (code, target, key) in self._table("__jump_table", "<iiq")
        }
        self.alternatives: dict[int, list[Alternative]] = defaultdict(list)
        layout = "<iiHBB" if self.is_arm64 else "<iiIBB"
        for entry, (code, new, _, size, new_size) in self._table("__alt_instructions", layout):
            replacement = self.disassemble(entry + 4 + new, new_size)
            self.alternatives[entry + code].append(Alternative(size, replacement))

    def _table(self, name: str, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        start = self.symbols.get(f"__start_{name}") or self.symbols.get(name)
        end = self.symbols.get(f"__stop_{name}") or self.symbols.get(f"{name}_end")
        step = struct.calcsize(layout)
        if start is None or end is None or (end - start) % step:
            raise host.Error(f"this kernel's {name} is missing, or has an unknown layout")
        entries = struct.iter_unpack(layout, self.read(start, end - start))
        return zip(range(start, end, step), entries, strict=True)

    def read(self, address: int, size: int) -> bytes:
        for start, data, _ in self._sections:
            if start <= address < start + len(data):
                return data[address - start : address - start + size]
        return b""

    def disassemble(self, address: int, size: int) -> list[Instruction]:
        code = self._disassembler.disasm_lite(self.read(address, size), address) if size else []
        return [Instruction(*fields) for fields in code]

    def function_at(self, address: int) -> Function | None:
        index = bisect.bisect_right(self._functions, address, key=lambda function: function.start)
        function = self._functions[index - 1]
        return function if function.start <= address < function.end else None

    def name_at(self, address: int) -> str:
        function = self.function_at(address)
        return function.name if function else hex(address)

    def code(self) -> Iterator[tuple[int, bytes]]:
        return ((start, data) for start, data, is_code in self._sections if is_code)
