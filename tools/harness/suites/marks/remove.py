# SPDX-License-Identifier: GPL-2.0
"""In the guest: run each mark's test with the mark, without it, and with it again.

Usage: python3 -m harness.suites.marks.remove TESTS_DIRECTORY FILE...
"""

import re
import subprocess
import sys
from pathlib import Path

from . import table

_CONTROL = Path("/sys/kernel/debug/dynamic_debug/control")
_SITE = re.compile(r'^(\S+):(\d+) \[\w+\]\w+ =\S+ "firstfetch_mark"$', re.MULTILINE)
# This file's one mark is in a macro, which makes such a function for each tracepoint.
_TRACEPOINTS, _ITERATORS = "include/linux/tracepoint.h", "func __traceiter_*"


def switches(listing: str, file: str) -> list[str]:
    """For each mark of a file, what selects it in dynamic debug."""
    if file == _TRACEPOINTS:
        return [_ITERATORS]
    found = {(int(line), name) for name, line in _SITE.findall(listing) if name.endswith(file)}
    return [f"file {name} line {line}" for line, name in sorted(found)]


def run(tests: Path, test: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [tests / test[0], *test[1:]],
        cwd=tests,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )


def problem(tests: Path, test: tuple[str, ...], switch: str) -> str | None:
    before = run(tests, test)
    _CONTROL.write_text(f"{switch} format firstfetch_mark +p")
    removed = run(tests, test)
    _CONTROL.write_text("format firstfetch_mark -p")
    # Once more, or a test that cannot run twice would seem to have noticed.
    for control in (before, run(tests, test)):
        if control.returncode:
            return f"fails even with the mark:\n{control.stdout}"
    return None if removed.returncode else f"passes without the mark:\n{removed.stdout}"


def main(tests: Path, files: list[str]) -> None:
    marks, listing = table.read(table.TABLE.read_text()), _CONTROL.read_text()
    tested = [(file, n, it.test) for file in files for n, it in enumerate(marks[file]) if it.test]
    print(f"1..{len(tested)}")
    for number, (file, index, test) in enumerate(tested, 1):
        found = switches(listing, file)
        print(f"# {' '.join(test)}", flush=True)
        if len(found) == len(marks[file]):
            wrong = problem(tests, test, found[index])
        else:
            wrong = f"the kernel has {len(found)} of this file's marks"
        for line in (wrong or "").splitlines():
            print(f"# {line}")
        print(f"{'not ok' if wrong else 'ok'} {number} {file} #{index + 1}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
