# SPDX-License-Identifier: GPL-2.0
"""The table behind `make test-each-mark` has a row for each mark."""

import pytest

from harness import paths, port
from harness.building import series
from harness.suites.marks import remove, table

SOURCE = """\
/* Unlike firstfetch_fresh(), this is a comment. */
 * So is firstfetch_payload(size, copy).
	*copied = firstfetch_fresh(get_user(a, p));
	guard(firstfetch_probe)();
	firstfetch_secret();
"""


@pytest.mark.skipif(not port.IS_DEFAULT, reason="the table is for the default Linux")
def test_every_mark_of_the_patches_has_a_row():
    marks = table.read(table.TABLE.read_text())
    assert table.problems(marks, paths.HOOKED_SOURCE, series.touched_files()) == []


def test_a_missing_row_and_a_stale_one_are_found(tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)
    marks = table.read("# A comment\na.c  a_test -t one\n\nb.c  by reading: needs Xen\n")
    assert marks["b.c"] == [table.Mark(reason="needs Xen")]
    assert table.problems(marks, tmp_path, ["a.c"]) == [
        "a.c has 2 marks, and 1 in marks.txt",
        "b.c has 0 marks, and 1 in marks.txt",
    ]


def test_a_mark_in_a_header_is_one_switch():
    listing = (
        'net/a.h:100 [udp]send =_ "firstfetch_mark"\n'
        'net/a.h:100 [udp6]send =_ "firstfetch_mark"\n'
        'net/a.h:20 [udp]other =_ "firstfetch_mark"\n'
        'net/a.h:30 [udp]other =_ "a message"\n'
    )
    assert remove.switches(listing, "net/a.h") == ["file net/a.h line 20", "file net/a.h line 100"]
