# SPDX-License-Identifier: GPL-2.0
"""The sites that a series marks as exceptions, against those that the docs list."""

import re
from collections.abc import Iterator

from harness import port

_MARK = re.compile(
    r"\b(firstfetch_(fresh|(next_)?request|next_message|payload\w*|secret)|\w+_user_raw)\("
    r"|guard\(firstfetch_(fresh|probe)\)"
)
# A directive, or a line that opens, continues or closes a comment. `*p = 0;` is code.
_NOT_CODE = re.compile(r"\s*(#|//|/\*|\*/|\* )")
_FILE = re.compile(r"`((?:[\w.-]+/)+[\w.-]+\.[chS])`")
# These describe or implement the marks.
_NO_SITES = re.compile(r"(Documentation/|MAINTAINERS).*|(.*/)?firstfetch\w*\.[ch]")


def added_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line that any commit of a series adds, with its file."""
    file, remaining = "", 0
    for line in patch.split("\n"):
        if remaining:
            if line.startswith("+"):
                yield file, line[1:]
            remaining -= not line.startswith(("-", "\\"))
        elif line.startswith("+++ b/"):
            file = line.split()[1].removeprefix("b/")
        elif hunk := re.match(r"@@ -\S+ \+\d+(?:,(\d+))? @@", line):
            remaining = int(hunk[1] or 1)


def marked_files(patch: str) -> set[str]:
    return {
        file
        for file, line in added_lines(patch)
        if _MARK.search(line) and not _NOT_CODE.match(line) and not _NO_SITES.fullmatch(file)
    }


def _files_in_tables(text: str) -> set[str]:
    return {name for line in text.splitlines() if line[:1] == "|" for name in _FILE.findall(line)}


def documented_files(page: str, linux: str) -> set[str]:
    """The kernel files that a page's tables name in backticks.

    A section "On Linux N" counts only for that port. It adds the files in its tables, and takes
    away those in its text.
    """
    common, *ports = re.split(r"^## On Linux ", page, flags=re.MULTILINE)
    own = next((section for section in ports if section.split()[0] == linux), "")
    return (_files_in_tables(common) - set(_FILE.findall(own))) | _files_in_tables(own)


def problems(patch: str, page: str, linux: str = port.DEFAULT) -> list[str]:
    marked, documented = marked_files(patch), documented_files(page, linux)
    found = [f"marked, but not documented: {file}" for file in sorted(marked - documented)]
    found += [f"documented, but not marked: {file}" for file in sorted(documented - marked)]
    return found
