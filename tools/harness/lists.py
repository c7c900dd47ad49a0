# SPDX-License-Identifier: GPL-2.0
"""Lists that are kept in text files, and that a port may amend."""

from pathlib import Path

from . import port


def rows(file: Path) -> list[list[str]]:
    """The words of each line that is neither blank nor a comment."""
    lines = map(str.split, file.read_text().splitlines())
    return [words for words in lines if words and not words[0].startswith("#")]


def amendments(file: Path, *more: str) -> list[Path]:
    """Those that exist of NAME-LINUX, NAME-ARCH, NAME-LINUX-ARCH and NAME-MORE, in that order."""
    parts = (port.LINUX, port.ARCH, f"{port.LINUX}-{port.ARCH}", *more)
    return [it for part in parts if (it := file.with_stem(f"{file.stem}-{part}")).exists()]
