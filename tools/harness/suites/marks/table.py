# SPDX-License-Identifier: GPL-2.0
"""Read marks.txt, and compare it with the marks in the kernel's source."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import paths

TABLE = paths.ROOT / "tools/marks/marks.txt"

_BY_READING = "by reading: "
_MARK = re.compile(
    r"^(?!\s*(?:/\*|\* |#)).*(?:\bfirstfetch_(?:fresh|payload(?:_stable)?)\("
    r"|guard\(firstfetch_(?:fresh|probe)\))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Mark:
    """It has a test that fails without it, or else the reason why none can."""

    test: tuple[str, ...] = ()
    reason: str = ""


def read(text: str) -> dict[str, list[Mark]]:
    """The marks of each file, from first to last."""
    marks: dict[str, list[Mark]] = {}
    for line in text.splitlines():
        if line and not line.startswith("#"):
            file, check = line.split(maxsplit=1)
            _, by_reading, reason = check.partition(_BY_READING)
            mark = Mark(reason=reason) if by_reading else Mark(test=tuple(check.split()))
            marks.setdefault(file, []).append(mark)
    return marks


def problems(marks: dict[str, list[Mark]], tree: Path, patched: Iterable[str]) -> list[str]:
    """Where the table and the patched files of `tree` disagree."""
    found = {
        file: len(_MARK.findall((tree / file).read_text()))
        for file in patched
        # The hooks use the marks on themselves, which makes no exception.
        if file.endswith((".c", ".h")) and not Path(file).name.startswith("firstfetch")
    }
    return [
        f"{file} has {found.get(file, 0)} marks, and {len(marks.get(file, []))} in {TABLE.name}"
        for file in sorted(found.keys() | marks.keys())
        if found.get(file, 0) != len(marks.get(file, []))
    ]
