# SPDX-License-Identifier: GPL-2.0
"""The comparison of a patch's marks with their documentation."""

import pytest

from harness.audit import marks

PAGE = "Prose may name `mm/other.c`.\n\n| File | Why |\n|---|---|\n| `fs/a.c` | polls |\n"


def patch(*lines):
    added = "".join(f"+{line}\n" for line in lines)
    header = "+ message\n---\n--- a/fs/a.c\n+++ b/fs/a.c\n"
    return f"{header}@@ -1,2 +1,{len(lines) + 1} @@\n-x\n{added} y\n"


@pytest.mark.parametrize(
    "line",
    [
        "ret = firstfetch_fresh(get_user(a, b));",
        "*p = firstfetch_request(issue());",
        "guard(firstfetch_fresh)();",
        "guard(firstfetch_probe)();",
        "firstfetch_next_request();",
        "firstfetch_secret();",
        "scoped_guard(firstfetch_fresh)",
        "unsafe_get_user_raw(c, p, out);",
        "n = firstfetch_payload_stable(len, copy());",
    ],
)
def test_a_mark_must_be_documented(line):
    assert marks.problems(patch(line), PAGE) == []
    assert marks.problems(patch(line), "") == ["marked, but not documented: fs/a.c"]


def test_a_documented_file_must_be_marked():
    unmarked = patch("/* See firstfetch_fresh(). */")
    assert marks.problems(unmarked, PAGE) == ["documented, but not marked: fs/a.c"]


@pytest.mark.parametrize("start", ["/** ", " * ", " */ ", "\t/* ", "// ", "#define A "])
def test_only_code_holds_a_mark(start):
    assert marks.marked_files(patch(f"{start}firstfetch_secret();")) == set()


def test_documentation_holds_no_mark():
    page = patch("firstfetch_fresh(get_user(a, b))").replace("fs/a.c", "Documentation/a.rst")
    assert marks.problems(page, "") == []


def test_every_commit_of_a_series_counts():
    first = patch("firstfetch_secret(); /* Why. */")
    assert marks.marked_files(first + first.replace("a.c", "b.c")) == {"fs/a.c", "fs/b.c"}


def test_a_port_adds_and_takes_away_files():
    marked, unmarked = patch("firstfetch_secret();"), patch("++i;")
    added = f"## On Linux 7.3\n\n{PAGE}"
    assert marks.problems(marked, added, "7.3") == []
    assert marks.problems(marked, added) == ["marked, but not documented: fs/a.c"]
    gone = f"{PAGE}\n## On Linux 7.3\n\nIt has no `fs/a.c`.\n"
    assert marks.problems(unmarked, gone, "7.3") == []
    assert marks.problems(unmarked, gone) == ["documented, but not marked: fs/a.c"]
