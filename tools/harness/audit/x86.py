# SPDX-License-Identifier: GPL-2.0
"""What a read of user memory is on x86-64.

Under SMAP a read needs a STAC before it, either inline or in one of get_user()'s stubs. One
instruction copies in both directions. It is a write if the flow avoids it while the module listens
for writes.
"""

import re
from collections.abc import Collection, Iterator

from harness import host

from . import flow
from .vmlinux import Function, Instruction, Vmlinux

#: A module that reads has one of these, in the section of that name.
SIGNS = {".strtab": b"__get_user_", ".altinstr_replacement": b"\x0f\x01\xcb"}

_STUB = re.compile(r"__get_user_(nocheck_)?\d")
_STORE = re.compile(r"(rep )?stos.|f?xsave.*|fnsave|wruss.")
# What may be called while user access is open, and reads no user memory.
_NOT_READERS = frozenset({"rep_stos_alternative"})
# load_unaligned_zeropad(), which reads kernel memory.
_EX_TYPE_ZEROPAD = 20


def _is_store(instruction: Instruction) -> bool:
    if re.fullmatch(r"mov|movnti", instruction.mnemonic):
        return "[" in instruction.operands.partition(",")[0]
    return bool(_STORE.fullmatch(instruction.mnemonic))


class Flow(flow.Flow):
    def _gate_test(self, block: list[Instruction]) -> int | None:
        *before, branch = block
        tests = [step for step in before if step.mnemonic != "mov"][-1:]
        gate = r"byte ptr \[r\w+ \+ 0x\w{3,4}\], 0"
        if not any(it.mnemonic == "cmp" and re.fullmatch(gate, it.operands) for it in tests):
            return None
        return {"je": branch.target, "jne": branch.next}.get(branch.mnemonic)

    def _opens(self, instruction: Instruction) -> bool:
        return any(variant.mnemonic == "stac" for variant in self._variants(instruction))

    def _access(self, instruction: Instruction) -> bool | None:
        access = None
        for variant in self._variants(instruction):
            # user_access_restore() is a POPF that replaces NOPs.
            restores = variant.mnemonic == "popfq" and variant is not instruction
            if variant.mnemonic in ("stac", "clac") or restores:
                access = variant.mnemonic != "clac"
        return access

    def _kind(self, address: int, access: bool) -> str | None:
        instruction = self.code[address]
        if callee := self._callee(instruction):
            if _STUB.fullmatch(callee):
                return "get_user"
            reads = access and callee not in _NOT_READERS and callee != "__x86_return_thunk"
            return callee if reads else None
        fixup = self.kernel.fixups.get(address)
        if not access or not fixup or fixup.type == _EX_TYPE_ZEROPAD or _is_store(instruction):
            return None
        if instruction.mnemonic.startswith("rep movs"):
            return "copy"
        if instruction.mnemonic.startswith("mov"):
            return "load"
        return instruction.mnemonic.removeprefix("lock ")


def _branches_to(kernel: Vmlinux, targets: Collection[int]) -> Iterator[int]:
    """Every direct call or jump to a target, and perhaps other bytes that look like one."""
    for start, data in kernel.code():
        for match in re.finditer(rb"[\xe8\xe9](?=(....))", data, re.DOTALL):
            address = start + match.start()
            if address + 5 + int.from_bytes(match[1], "little", signed=True) in targets:
                yield address


def readers(kernel: Vmlinux) -> set[Function]:
    """The functions that have a STAC or call a stub."""
    stubs = {address for name, address in kernel.symbols.items() if _STUB.fullmatch(name)}
    stacs = [
        address
        for address, alternatives in kernel.alternatives.items()
        if any(step.mnemonic == "stac" for each in alternatives for step in each.code)
    ]
    if not stubs and not stacs:
        raise host.Error("this kernel has no STAC sites and no get_user() stubs")
    if strays := [hex(address) for address in stacs if not kernel.function_at(address)]:
        raise host.Error(f"STAC outside any function, at {', '.join(strays)}")
    functions = map(kernel.function_at, (*stacs, *_branches_to(kernel, stubs)))
    return {function for function in functions if function and function.start not in stubs}
