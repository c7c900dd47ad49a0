# SPDX-License-Identifier: GPL-2.0
"""Follow a function's control flow, and decide whether a hook covers each read of user memory.

The flow is that of a kernel whose module is loaded, within an open scope. A read is hooked if the
flow avoids it, as for copies and strings, or if its value goes on to firstfetch_word() before the
next read. Each architecture says what a read is.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness import host

from .vmlinux import Function, Instruction, Vmlinux

# The static call is what remains of firstfetch_word() where it is inlined.
_WORD_HOOKS = frozenset({"firstfetch_word", "__SCT__firstfetch_hook_word"})


class Read(NamedTuple):
    function: Function
    address: int
    kind: str
    hooked: bool

    def __str__(self) -> str:
        return f"{self.function.name}+{self.address - self.function.start:#x} ({self.kind})"


class Flow(ABC):
    """The control flow of one function."""

    def __init__(self, kernel: Vmlinux, function: Function) -> None:
        self.kernel = kernel
        self.function = function
        code = kernel.disassemble(function.start, function.end - function.start)
        if not code or code[-1].next != function.end:
            raise host.Error(f"cannot disassemble {function.name}")
        self.code = {instruction.address: instruction for instruction in code}
        self.when_open = dict(self._scope_tests())

    @abstractmethod
    def _gate_test(self, block: list[Instruction]) -> int | None:
        """If the branch that ends `block` tests the gate, its way while the scope is open."""

    @abstractmethod
    def _kind(self, address: int, access: bool) -> str | None:
        """What sort of read an instruction is, if it is one."""

    def _access(self, instruction: Instruction) -> bool | None:
        """Whether the instruction opens the window to user memory or closes it, if either."""
        return None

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
            # firstfetch_active() goes on to test the gate, which is open while it is zero.
            step, block = self.code.get(enabled), []
            while step and step.target is None and step.address not in self.kernel.jump_labels:
                block.append(step)
                step = self.code.get(step.next)
            if step and (way := self._gate_test([*block, step])):
                yield step.address, way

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
            if variant.target and not variant.is_call
        }
        for alternative in self.kernel.alternatives.get(address, ()):
            if not alternative.code or alternative.code[-1].falls_through:
                found.add(address + alternative.size)
        if label := self.kernel.jump_labels.get(address):
            found |= {label.target, instruction.next}
        if instruction.falls_through:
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
            if (changed := self._access(instruction)) is not None:
                access = changed
            pending += [(target, access) for target in self._successors(instruction, decided)]
            if fixup := self.kernel.fixups.get(address):
                pending.append((fixup.target, access))
        return seen

    def _callee(self, instruction: Instruction) -> str | None:
        if instruction.is_call and instruction.target is None:
            return "indirect"
        target = instruction.target
        if target is None or target in self.code:
            return None
        function = self.kernel.function_at(target)
        return function.name if function and function.start == target else None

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
            # Not through a jump table, whose targets are only guessed.
            pending += Flow._successors(self, self.code[here], self.when_open)
        return False

    def _opens(self, instruction: Instruction) -> bool:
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
            opens = self._opens(instruction)
            if address not in reachable and (opens or self._kind(address, access=False)):
                yield Read(self.function, address, "unreached", False)
