# SPDX-License-Identifier: GPL-2.0
"""What a read of user memory is on arm64.

Under PAN it is an LDTR, which has the rights of user space, or a call of the one routine that
copies with them. The futex operations switch PAN off instead, and the exception table names their
instructions as accesses to user memory.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from functools import cached_property

from harness import host

from . import flow
from .vmlinux import Function, Instruction, Vmlinux

_COPY = "__arch_copy_from_user"
#: A module that reads has one of these, in the section of that name.
SIGNS = {".strtab": _COPY.encode(), "__ex_table": b""}

_EX_TYPE_UACCESS = 2
# Stores, the three steps of setting memory, and the maintenance of caches.
_NOT_READS = re.compile(r"st\w+|set[pme]t|dc|ic|sys")


def _is_ldtr(word: int) -> bool:
    """Of any size. Capstone does not decode one that overwrites its own address."""
    return word & 0x3F200C00 == 0x38000800 and bool(word & 0x00C00000)


class Flow(flow.Flow):
    @cached_property
    def _cases(self) -> set[int]:
        """The blocks that only a jump table can lead to."""
        direct = {fixup.target for at in self.code if (fixup := self.kernel.fixups.get(at))}
        for instruction in self.code.values():
            direct |= flow.Flow._successors(self, instruction, {})
        return self.code.keys() - direct - {self.function.start}

    def _successors(self, instruction: Instruction, decided: Mapping[int, int]) -> set[int]:
        if instruction.mnemonic == "br":
            return self._cases
        return super()._successors(instruction, decided)

    def _gate_test(self, block: list[Instruction]) -> int | None:
        *before, branch = block
        register = branch.operands.partition(", ")[0]
        sources = [step for step in before if step.operands.startswith(f"{register}, ")][-1:]
        gate = rf"{register}, \[x\d+, #0x\w{{3,4}}\]"
        if not any(it.mnemonic == "ldrb" and re.fullmatch(gate, it.operands) for it in sources):
            return None
        return {"cbz": branch.target, "cbnz": branch.next}.get(branch.mnemonic)

    def _kind(self, address: int, access: bool) -> str | None:
        instruction = self.code[address]
        if self._callee(instruction) == _COPY:
            return "copy"
        if _is_ldtr(int.from_bytes(self.kernel.read(address, 4), "little")):
            return "load"
        return instruction.mnemonic if _is_other_read(self.kernel, instruction) else None


def _is_other_read(kernel: Vmlinux, instruction: Instruction) -> bool:
    fixup = kernel.fixups.get(instruction.address)
    is_user = fixup is not None and fixup.type == _EX_TYPE_UACCESS
    return is_user and not _NOT_READS.fullmatch(instruction.mnemonic)


def _sites(kernel: Vmlinux) -> Iterator[int]:
    copy = kernel.symbols.get(_COPY)
    for start, data in kernel.code():
        for index, word in enumerate(struct.unpack_from(f"<{len(data) // 4}I", data)):
            if _is_ldtr(word):
                yield start + 4 * index
            elif word & 0x7C000000 == 0x14000000:  # B and BL
                offset = (word & 0x01FFFFFF) - (word & 0x02000000)
                if start + 4 * (index + offset) == copy:
                    yield start + 4 * index
    for address in kernel.fixups:
        if _is_other_read(kernel, kernel.disassemble(address, 4)[0]):
            yield address


def readers(kernel: Vmlinux) -> set[Function]:
    """The functions that have such an instruction or call."""
    sites = {address: kernel.function_at(address) for address in _sites(kernel)}
    if strays := [hex(address) for address, function in sites.items() if not function]:
        raise host.Error(f"a read outside any function, at {', '.join(strays)}")
    copy = kernel.symbols.get(_COPY)
    return {function for function in sites.values() if function and function.start != copy}
