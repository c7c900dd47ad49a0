# SPDX-License-Identifier: GPL-2.0
"""The rules for how the module and the engine are laid out. docs/building.md lists them."""

import graphlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .rust import File, Name

#: A part of the module may import the parts in its own row, and in those below.
LAYERS = (
    ("main",),
    ("hooks", "control"),
    ("scope",),
    ("detector",),
    ("sys",),
    ("arch",),
    ("engine",),
)
MAX_UNSAFE_BLOCKS = 15
MAX_PUBLIC_UNSAFE_FUNCTIONS = 4

_DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
_RUST_ASSEMBLY = r"\b(global_|naked_)?asm\s*!"
_C_ASSEMBLY = re.compile(r"\b(asm|__asm__|__asm|asm_inline|asm_goto_output)\b[\s\w]*\(")
_C_PROSE = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_PUBLIC_UNSAFE = r'\bpub\s+(const\s+)?unsafe\s+(extern\s*("\s*")?\s*)?fn\b'
_BANNED = {
    r'\bextern\s*("\s*")?\s*\{': "declares C functions by hand; bindgen does that",
    r"#\s*\[\s*repr\s*\([^\]]*\bC\b": "has a #[repr(C)] type; C's types come from bindgen",
}


def _part(module: Name) -> str:
    return module[0] if module else "main"


def _cycle(imports: dict[str, set[str]]) -> str | None:
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


class Shape:
    """The sources of a checkout."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.module, self.engine = (
            [File.read(path, crate) for path in sorted(crate.rglob("*.rs"))]
            for crate in (root / "module", root / "rust/src")
        )

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._root))

    def _places(self, files: Iterable[File], pattern: str) -> list[str]:
        return [
            f"{self._name(file.path)}:{file.line(found.start())}"
            for file in files
            for found in re.finditer(pattern, file.code)
        ]

    def _outside(self, *parts: str) -> list[File]:
        return [file for file in self.module if _part(file.module) not in parts]

    def unsafe_blocks(self) -> list[str]:
        return self._places(self._outside("sys", "arch"), r"\bunsafe\s*\{")

    def public_unsafe_functions(self) -> list[str]:
        return self._places(self.engine, _PUBLIC_UNSAFE)

    def _aliases(self, file: File) -> list[Name]:
        """The names under which its ancestors re-export a file. Its own macros must use them."""
        return [
            (*parent.module, file.module[-1])
            for parent in self.module
            if parent.module == file.module[: len(parent.module)] != file.module
            and any(name == file.module for _, name in parent.names())
        ]

    def _import_problems(self) -> Iterator[str]:
        files = {file.module: self._name(file.path) for file in self.module}
        files["engine",] = "rust/src"
        file_imports: dict[str, set[str]] = {name: set() for name in files.values()}
        part_imports: dict[str, set[str]] = {_part(module): set() for module in files}
        for file in self.module:
            own, part = files[file.module], _part(file.module)
            if part not in _DEPTH:
                yield f"{own} is in none of the layers: {', '.join(_DEPTH)}"
                continue
            aliases = self._aliases(file)
            for line, name in file.names():
                if any(name[: len(alias)] == alias for alias in aliases):
                    continue
                target = max((each for each in files if name[: len(each)] == each), key=len)
                file_imports[own] |= {files[target]} - {own}
                if _DEPTH.get(_part(target), len(LAYERS)) < _DEPTH[part]:
                    yield f"{own}:{line} imports {files[target]}, from a layer above it"
                elif _part(target) != part:
                    part_imports[part].add(_part(target))
        if cycle := _cycle(file_imports) or _cycle(part_imports):
            yield f"these import one another: {cycle}"

    def _assembly(self) -> Iterator[str]:
        yield from self._places([*self._outside("arch"), *self.engine], _RUST_ASSEMBLY)
        for path in sorted((self._root / "module").rglob("*.[chsS]")):
            if path.is_relative_to(self._root / "module/arch"):
                continue
            if path.suffix.lower() == ".s" or _C_ASSEMBLY.search(
                _C_PROSE.sub("", path.read_text())
            ):
                yield self._name(path)

    def problems(self) -> list[str]:
        if not any(file.module == () for file in self.module) or not self.engine:
            return ["module/main.rs or rust/src is missing"]
        found = list(dict.fromkeys(self._import_problems()))
        found += [f"{place} has assembly, outside module/arch" for place in self._assembly()]
        for pattern, reason in _BANNED.items():
            found += [f"{place} {reason}" for place in self._places(self.module, pattern)]
        for places, limit, what in (
            (self.unsafe_blocks(), MAX_UNSAFE_BLOCKS, "unsafe blocks outside sys and arch"),
            (
                self.public_unsafe_functions(),
                MAX_PUBLIC_UNSAFE_FUNCTIONS,
                "public unsafe functions",
            ),
        ):
            if len(places) > limit:
                found.append(f"{len(places)} {what}; the limit is {limit}: {' '.join(places)}")
        return found
