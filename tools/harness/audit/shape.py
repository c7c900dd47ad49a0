# SPDX-License-Identifier: GPL-2.0
"""The rules for how the module and the crates are laid out. docs/building.md lists them."""

import graphlib
import re
import tomllib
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
    ("engine", "settings"),
)
#: The crates that are compiled into the module, by the names that they have there.
INCLUDED = {"engine": "rust/src", "settings": "rust/settings/src"}

_DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
_RUST_ASSEMBLY = r"\b(global_|naked_)?asm\s*!"
_C_ASSEMBLY = re.compile(r"\b(asm|__asm__|__asm|asm_inline|asm_goto_output)\b[\s\w]*\(")
_C_PROSE = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)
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


def _crates(root: Path) -> list[str]:
    """The directories of the module, of the workspace's members, and of their larger examples."""
    manifest = root / "Cargo.toml"
    workspace = (
        tomllib.loads(manifest.read_text()).get("workspace", {}) if manifest.exists() else {}
    )
    found = ["module"]
    for pattern in workspace.get("members", []):
        for member in sorted(root.glob(pattern)) or [root / pattern]:
            examples = sorted(main.parent for main in member.glob("examples/*/main.rs"))
            found += [str(each.relative_to(root)) for each in (member / "src", *examples)]
    return found


def _aliases(file: File, crate: list[File]) -> list[Name]:
    """The names under which its ancestors re-export a file. Its own macros must use them."""
    return [
        (*parent.module, file.module[-1])
        for parent in crate
        if parent.module == file.module[: len(parent.module)] != file.module
        and any(name == file.module for _, name in parent.names())
    ]


def _imports(crate: list[File], included: Iterable[str] = ()) -> Iterator[tuple[File, int, Name]]:
    """Each place where a file names another of its crate: the file, the line and the other."""
    modules = [*(file.module for file in crate), *((name,) for name in included)]
    for file in crate:
        aliases = _aliases(file, crate)
        for line, name in file.names():
            target = max((each for each in modules if name[: len(each)] == each), key=len)
            if target != file.module and not any(name[: len(each)] == each for each in aliases):
                yield file, line, target


class Shape:
    """The sources of a checkout."""

    def __init__(self, root: Path) -> None:
        self._root = root
        #: The files of each crate, by its directory.
        self.crates = {
            name: [File.read(path, root / name) for path in sorted((root / name).rglob("*.rs"))]
            for name in _crates(root)
        }
        self.module = self.crates["module"]

    def summary(self) -> str:
        files = sum(map(len, self.crates.values()))
        return f"Read {files} Rust files in {len(self.crates)} crates: {', '.join(self.crates)}."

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

    def _unread(self) -> Iterator[str]:
        """What would let the other checks pass without having looked."""
        for directory in INCLUDED.values():
            if directory not in self.crates:
                yield f"{directory} is in no member of the workspace in Cargo.toml"
        for directory, crate in self.crates.items():
            if not any(file.module == () for file in crate):
                yield f"{directory} has no main.rs or lib.rs"

    def _files(self, crate: list[File]) -> dict[Name, str]:
        return {file.module: self._name(file.path) for file in crate}

    def _cycles(self) -> Iterator[str]:
        for crate in self.crates.values():
            files = self._files(crate)
            imports: dict[str, set[str]] = {name: set() for name in files.values()}
            for file, _, target in _imports(crate, INCLUDED if crate is self.module else ()):
                if target in files:
                    imports[self._name(file.path)].add(files[target])
            if cycle := _cycle(imports):
                yield f"these import one another: {cycle}"

    def _layers(self) -> Iterator[str]:
        files = self._files(self.module)
        for module, name in files.items():
            if _part(module) not in _DEPTH:
                yield f"{name} is in none of the layers: {', '.join(_DEPTH)}"
        imports: dict[str, set[str]] = {part: set() for part in _DEPTH}
        for file, line, target in _imports(self.module, INCLUDED):
            part, other = _part(file.module), _part(target)
            if part == other or part not in _DEPTH or other not in _DEPTH:
                continue
            if _DEPTH[other] < _DEPTH[part]:
                yield f"{files[file.module]}:{line} imports {files[target]}, from a layer above it"
            else:
                imports[part].add(other)
        if cycle := _cycle(imports):
            yield f"these parts of the module import one another: {cycle}"

    def _assembly(self) -> Iterator[str]:
        included = [file for directory in INCLUDED.values() for file in self.crates[directory]]
        yield from self._places([*self._outside("arch"), *included], _RUST_ASSEMBLY)
        for path in sorted((self._root / "module").rglob("*.[chsS]")):
            if path.is_relative_to(self._root / "module/arch"):
                continue
            if path.suffix.lower() == ".s" or _C_ASSEMBLY.search(
                _C_PROSE.sub("", path.read_text())
            ):
                yield self._name(path)

    def problems(self) -> list[str]:
        if unread := list(self._unread()):
            return unread
        # An import that breaks the layers often makes a cycle too, and is the clearer to name.
        found = list(dict.fromkeys(self._layers())) or list(self._cycles())
        found += [f"{place} has assembly, outside module/arch" for place in self._assembly()]
        for pattern, reason in _BANNED.items():
            found += [f"{place} {reason}" for place in self._places(self.module, pattern)]
        return found
