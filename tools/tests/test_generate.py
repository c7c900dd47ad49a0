# SPDX-License-Identifier: GPL-2.0
"""kernel/ is the one home of each change, and the series of every port follow from it."""

import pytest

OWN = """\
shared
#ifdef WITH_INSPECT
monitors
#endif
#ifdef WITH_ARM64
tags
#endif
#ifdef SINCE_LINUX_7_3
newer
#endif
#ifdef CONFIG_KEPT
#endif
"""
TWO_HUNKS = "@@ -1 +1 @@\n-a\n+hooked\n@@ -5 +5 @@\n-old\n+marked\n"
PORT = "For 7.3.\n---\ndiff --git a/a.c b/a.c\n@@ -3 @@ same as hunk 1\n@@ -9 @@\n-new\n+ported\n"
SERIES = (
    *("core-hooks.patch", "inspect-hooks.patch", "patches/arm64/arm64-hooks.patch"),
    *(f"patches/7.3/{name}-hooks.patch" for name in ("core", "inspect", "arm64")),
)


def amend(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def kernel(project):
    project.write("kernel/files/own.h", OWN)
    core = project.set_commit("core/01-hooks", "hooks", "a.c", "a", "hooked", ["own.h"])
    amend(core, "@@ -1 +1 @@\n-a\n+hooked\n\n", TWO_HUNKS)
    project.set_commit("inspect/01-hooks", "inspect", "b.c", "b", "inspected", ["own.h"])
    project.set_commit("arm64/01-hooks", "arm64", "c.c", "c", "ported", ["own.h"])
    project.ok("patches", "refresh")
    return project.root / "kernel"


def added(project, series):
    lines = (project.root / series).read_text().splitlines()
    return [line[1:] for line in lines if line[:1] == "+" and line[:3] != "+++"]


def test_each_series_gets_its_part_of_our_files(project, kernel):
    kept = ["#ifdef CONFIG_KEPT", "#endif"]
    assert [added(project, series) for series in SERIES] == [
        ["hooked", "marked", "shared", *kept],
        ["inspected", "monitors"],
        ["ported", "tags"],
        ["hooked", "marked", "shared", "newer", *kept],
        ["inspected", "monitors"],
        ["ported", "tags"],
    ]


@pytest.mark.parametrize("series", SERIES)
def test_a_series_that_was_edited_or_deleted_is_stale(project, kernel, series):
    project.ok("patches", "fresh")
    amend(project.root / series, "Why.", "Because.")
    assert f"  {series} is stale" in project.error("patches", "fresh")
    (project.root / series).unlink()
    assert f"  {series} is stale" in project.error("patches", "fresh")


def test_one_change_reaches_every_port(project, kernel):
    amend(kernel / "files/own.h", "monitors", "watchers")
    assert project.error("patches", "fresh").count("inspect-hooks.patch is stale") == 2
    project.ok("patches", "refresh")
    assert added(project, SERIES[1]) == added(project, SERIES[4]) == ["inspected", "watchers"]


@pytest.fixture
def ported(project, kernel):
    port = project.write("kernel/7.3/core/hooks.patch", PORT)
    line = project.error("patches", "refresh").split("`")[1]
    amend(port, "b/a.c\n", f"b/a.c\n{line}\n")
    project.ok("patches", "refresh")
    return port


def test_a_port_shares_the_hunks_that_do_not_differ(project, kernel, ported):
    amend(kernel / "core/01-hooks.patch", "+hooked\n", "+hooked\n+again\n")
    project.ok("patches", "refresh")
    text = (project.root / SERIES[3]).read_text()
    assert "Why.\n\nFor 7.3.\n---\n" in text
    assert "@@ -3,1 +3,2 @@\n-a\n+hooked\n+again\n@@ -9,1 +10,1 @@\n-new\n+ported\n" in text


@pytest.mark.parametrize("new", ["+changed\n", "+marked\n@@ -7 +7 @@\n-x\n+another hunk\n"])
def test_a_port_must_follow_a_change_to_what_it_replaces(project, kernel, ported, new):
    amend(kernel / "core/01-hooks.patch", "+marked\n", new)
    for command in ("refresh", "fresh"):
        said = project.error("patches", command)
        assert "kernel/7.3/core/hooks.patch: the edits to a.c that it replaces have changed" in said


def test_files_as_other_editors_save_them_give_the_same_series(project, kernel):
    commit = kernel / "core/01-hooks.patch"
    commit.write_bytes(b"\xef\xbb\xbf" + commit.read_bytes().replace(b"\n", b"\r\n").rstrip())
    (kernel / "files/own.h").write_text(OWN, "utf-8-sig", newline="\r\n")
    (kernel / "files/own.h~").write_text("backup\n")
    (kernel / "files/.own.h.swp").write_text("swap\n")
    project.ok("patches", "fresh")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("files/own.h", "WITH_ARM64", "WITH_ARM", "`#ifdef WITH_ARM` names no series"),
        ("files/own.h", "tags\n#endif", "tags", "kernel/files/own.h: `unifdef"),
        ("inspect/01-hooks.patch", "Brings: own.h\n", "", "inspect series has the line `Brings"),
        ("core/01-hooks.patch", "Brings: own.h", "Brings: gone.h", "gone.h, which is missing"),
        ("core/01-hooks.patch", "\n---\n", "\n", "has no line `---`"),
        ("core/01-hooks.patch", "@@ -5 +5 @@", "stray words", "a.c has a line that is no part"),
        ("7.3/core/hooks.patch", "hunk 1", "hunk 3", "a.c has no hunk 3 to share"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(project, kernel, ported, file, old, new, message):
    before = [(project.root / series).read_text() for series in SERIES]
    amend(kernel / file, old, new)
    assert message in project.error("patches", "refresh")
    assert [(project.root / series).read_text() for series in SERIES] == before


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("files/forgotten.h", "no commit has the line `Brings: forgotten.h`"),
        ("7.3/core/hoks.patch", "hoks.patch has the name of no commit"),
    ],
)
def test_a_file_that_no_series_would_get_is_named(project, kernel, file, message):
    (kernel / file).parent.mkdir(parents=True, exist_ok=True)
    (kernel / file).write_text("---\n")
    assert message in project.error("patches", "refresh")


def test_the_check_fails_without_commits(project):
    assert "there are no commits" in project.error("patches", "fresh")
