# SPDX-License-Identifier: GPL-2.0
"""Just enough reading of Rust to tell what a file imports, and which constructs it has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pygments.lexers.rust import RustLexer
from pygments.token import Comment, String

#: The parts of a path, such as ("crate", "sys", "task").
Name = tuple[str, ...]

_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
_USE = re.compile(r"\buse\s+([^;]+);")
_VISIBILITY = re.compile(r"\bpub\s*\(\s*in\b[^)]*\)")
_INLINE_MODULE = re.compile(r"\bmod\s+(\w+)\s*\{")


def code(text: str) -> str:
    """The text with blanks for comments and the insides of strings. Lines keep their numbers."""
    parts = []
    for _, kind, value in RustLexer().get_tokens_unprocessed(text):
        prose = (kind in Comment and kind not in Comment.Preproc) or kind in String
        # The quotes stay, so that `extern "C" {` can be found.
        parts.append(re.sub(r"[^\n]", " ", value) if prose and value != '"' else value)
    return "".join(parts)


def _expand(tree: str) -> Iterator[tuple[Name, str]]:
    """Turn `a::{b, c::{self, d as e}}` into a::b, a::c and a::c::d, known as b, c and e."""
    prefixes: list[Name] = [()]
    name: Name = ()
    for token in [*re.findall(r"\w+|[{},*]", tree), ","]:
        if token == "{":
            prefixes.append(prefixes[-1] + name)
        elif token not in "},":
            name += (token,)
            continue
        elif name:
            path = prefixes[-1] + (name[:-2] if "as" in name else name)
            path = path[:-1] if path[-1] == "self" else path
            yield path, name[-1] if "as" in name else path[-1]
        if token == "}":
            prefixes.pop()
        name = ()


def _block_end(text: str, start: int) -> int:
    depth = 1
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return len(text)


@dataclass(frozen=True)
class File:
    path: Path
    #: Where it stands in its crate. The root's is empty.
    module: Name
    code: str

    @classmethod
    def read(cls, path: Path, crate: Path) -> "File":
        parts = path.relative_to(crate).with_suffix("").parts
        is_parent = parts[-1] == "mod" or parts in (("main",), ("lib",))
        return cls(path, parts[:-1] if is_parent else parts, code(path.read_text()))

    def line(self, offset: int) -> int:
        return self.code.count("\n", 0, offset) + 1

    def _enclosing(self, offset: int) -> Name:
        """The module at an offset, which may be inside a `mod name { ... }`."""
        return self.module + tuple(
            found[1]
            for found in _INLINE_MODULE.finditer(self.code, 0, offset)
            if _block_end(self.code, found.end()) > offset
        )

    def _written_names(self) -> Iterator[tuple[int, Name]]:
        imported: dict[str, Name] = {}
        for use in _USE.finditer(self.code):
            for name, known_as in _expand(use[1]):
                yield use.start(), name
                imported[known_as] = self._absolute(use.start(), name)
        rest = self.code
        for pattern in (_USE, _VISIBILITY):
            rest = pattern.sub(lambda found: " " * len(found[0]), rest)
        for found in _PATH.finditer(rest):
            first, *others = found[0].split("::")
            start = ("crate", *imported[first]) if first in imported else (first,)
            yield found.start(), (*start, *others)

    def _absolute(self, offset: int, written: Name) -> Name:
        name = self._enclosing(offset)
        for part in written:
            if part == "crate":
                name = ()
            elif part == "super":
                name = name[:-1]
            elif part != "self":
                name += (part,)
        return name

    def names(self) -> Iterator[tuple[int, Name]]:
        """Each path that the file imports or spells out, from the crate's root, with its line.

        A path that starts with another crate comes out as if it were an item of this file.
        """
        for offset, written in self._written_names():
            yield self.line(offset), self._absolute(offset, written)
