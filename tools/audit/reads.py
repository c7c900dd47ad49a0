# SPDX-License-Identifier: GPL-2.0
"""Find each read of user memory in a kernel, and decide whether a hook covers it.

Under SMAP a read needs a STAC before it, either inline or in one of get_user()'s stubs. So we
follow the control flow of each function that has a STAC or calls a stub, as it runs while the
module is loaded and a scope is open. A read is hooked if that flow avoids it, as for copies and
strings, or if its value goes on to firstfetch_word() before the next read.

One instruction copies in both directions. It is a write if the flow avoids it while the module
listens for writes.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from harness import host

from .vmlinux import Function, Instruction, Vmlinux

_STAC = b"\x0f\x01\xcb"
_STUB = re.compile(r"__get_user_(nocheck_)?\d")
_STORE = re.compile(r"(rep )?stos.|f?xsave.*|fnsave|wruss.")
# The static call is what remains of firstfetch_word() where it is inlined.
_WORD_HOOKS = frozenset({"firstfetch_word", "__SCT__firstfetch_hook_word"})
# What may be called while user access is open, and reads no user memory.
_NOT_READERS = frozenset({"rep_stos_alternative"})
# load_unaligned_zeropad(), which reads kernel memory.
_EX_TYPE_ZEROPAD = 20


class Read(NamedTuple):
    function: Function
    address: int
    kind: str
    hooked: bool

    def __str__(self) -> str:
        return f"{self.function.name}+{self.address - self.function.start:#x} ({self.kind})"


def _is_store(instruction: Instruction) -> bool:
    if re.fullmatch(r"mov|movnti", instruction.mnemonic):
        return "[" in instruction.operands.partition(",")[0]
    return bool(_STORE.fullmatch(instruction.mnemonic))


class _Flow:
    """The control flow of one function."""

    def __init__(self, kernel: Vmlinux, function: Function) -> None:
        self.kernel = kernel
        self.function = function
        code = kernel.disassemble(function.start, function.end - function.start)
        if not code or code[-1].next != function.end:
            raise host.Error(f"cannot disassemble {function.name}")
        self.code = {instruction.address: instruction for instruction in code}
        self.when_open = dict(self._scope_tests())

    def _key_tests(self, key: str) -> Iterator[tuple[int, int]]:
        """Each branch that a static key decides, and its way while the key is on."""
        for address, instruction in self.code.items():
            label = self.kernel.jump_labels.get(address)
            if label and label.key == self.kernel.symbols.get(key):
                yield address, label.target if label.jumps_when_enabled else instruction.next

    def _scope_tests(self) -> Iterator[tuple[int, int]]:
        """Each branch that firstfetch_enabled() or firstfetch_active() decides, and its way."""
        for address, enabled in self._key_tests("firstfetch_key"):
            yield address, enabled
            # firstfetch_active() goes on to test the gate for FIRSTFETCH_OPEN.
            step, tested = self.code.get(enabled), False
            while step and step.target is None and step.address not in self.kernel.jump_labels:
                if step.mnemonic != "mov":
                    gate = re.fullmatch(r"byte ptr \[r\w+ \+ 0x\w{3,4}\], 1", step.operands)
                    tested = step.mnemonic == "test" and gate is not None
                step = self.code.get(step.next)
            if step and step.target and tested and step.mnemonic in ("je", "jne"):
                yield step.address, step.target if step.mnemonic == "jne" else step.next

    def _variants(self, instruction: Instruction) -> Iterator[Instruction]:
        yield instruction
        for alternative in self.kernel.alternatives.get(instruction.address, ()):
            yield from alternative.code

    def _successors(self, instruction: Instruction, decided: Mapping[int, int]) -> set[int]:
        """Where control may go next, unless the instruction faults."""
        address = instruction.address
        if address in decided:
            return {decided[address]}
        found = {
            variant.target
            for variant in self._variants(instruction)
            if variant.target and variant.mnemonic != "call"
        }
        for alternative in self.kernel.alternatives.get(address, ()):
            if not alternative.code or alternative.code[-1].mnemonic != "jmp":
                found.add(address + alternative.size)
        if label := self.kernel.jump_labels.get(address):
            found |= {label.target, instruction.next}
        if instruction.mnemonic not in ("jmp", "ret", "int3"):
            found.add(instruction.next)
        return found

    def _walk(self, decided: Mapping[int, int]) -> set[tuple[int, bool]]:
        """Each reachable address, and whether user access is open there."""
        seen = set()
        pending = [(self.function.start, False)]
        while pending:
            state = address, access = pending.pop()
            if state in seen or address not in self.code:
                continue
            seen.add(state)
            instruction = self.code[address]
            for variant in self._variants(instruction):
                # user_access_restore() is a POPF that replaces NOPs.
                restores = variant.mnemonic == "popfq" and variant is not instruction
                if variant.mnemonic in ("stac", "clac") or restores:
                    access = variant.mnemonic != "clac"
            pending += [(target, access) for target in self._successors(instruction, decided)]
            if fixup := self.kernel.fixups.get(address):
                pending.append((fixup.target, access))
        return seen

    def _callee(self, instruction: Instruction) -> str | None:
        if instruction.mnemonic == "call" and instruction.target is None:
            return "indirect"
        target = instruction.target
        if target is None or target in self.code:
            return None
        function = self.kernel.function_at(target)
        return function.name if function and function.start == target else None

    def _kind(self, address: int, access: bool) -> str | None:
        """What sort of read an instruction is, if it is one."""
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

    def _reads(self, states: set[tuple[int, bool]]) -> dict[int, str]:
        return {state[0]: kind for state in states if (kind := self._kind(*state))}

    def _is_settled(self, address: int, reads: dict[int, str]) -> bool:
        seen = set()
        pending = [self.code[address].next]
        while pending:
            here = pending.pop()
            if here in seen or here in reads or here not in self.code:
                continue
            seen.add(here)
            if callee := self._callee(self.code[here]):
                if callee in _WORD_HOOKS:
                    return True
                continue
            pending += self._successors(self.code[here], self.when_open)
        return False

    def reads(self) -> Iterator[Read]:
        states = self._walk({})
        reachable = {address for address, _ in states}
        live = self._reads(self._walk(self.when_open))
        not_writes = self._reads(self._walk(dict(self._key_tests("firstfetch_writes_key"))))
        for address, kind in sorted(not_writes.items()):
            word = kind in ("get_user", "load")
            hooked = address not in live or (word and self._is_settled(address, live))
            yield Read(self.function, address, kind, hooked)
        # What the walk cannot reach, say behind a jump table, it cannot vouch for.
        for address, instruction in self.code.items():
            opens = any(variant.mnemonic == "stac" for variant in self._variants(instruction))
            if address not in reachable and (opens or self._kind(address, access=False)):
                yield Read(self.function, address, "unreached", False)


def in_function(kernel: Vmlinux, function: Function) -> list[Read]:
    return list(_Flow(kernel, function).reads())


def in_kernel(kernel: Vmlinux) -> list[Read]:
    """`kernel` is vmlinux, or a module that may_read()."""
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
    functions = {kernel.function_at(address) for address in (*stacs, *kernel.branches_to(stubs))}
    return [
        read
        for function in sorted(filter(None, functions))
        if function.start not in stubs
        for read in in_function(kernel, function)
    ]


def may_read(module: Path) -> bool:
    """False if a module has neither a STAC nor a call of a stub, which is quick to tell."""
    with module.open("rb") as file:
        elf = ELFFile(file)
        signs = {".strtab": b"__get_user_", ".altinstr_replacement": _STAC}
        return any(it.name in signs and signs[it.name] in it.data() for it in elf.iter_sections())
