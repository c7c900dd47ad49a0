# SPDX-License-Identifier: GPL-2.0
"""tools/patches turns the edits of a tree back into patches."""

import subprocess

import pytest
from conftest import mail


@pytest.fixture
def tree(project, tmp_path):
    project.set_patch("b.c", "b", "inspected", "inspect-hooks.patch")
    project.ok("patches", "tree", tmp_path / "edit")
    return tmp_path / "edit"


def test_edits_go_into_the_core_patch(project, tree):
    (tree / "a.c").write_text("edited\n")
    (tree / "new.h").write_text("new\n")
    (tree / "a.c.orig").write_text("litter\n")
    project.ok("patches", "refresh", tree)
    patch = (project.root / "core-hooks.patch").read_text()
    assert "\nSubject: [PATCH] hooks\n\nWhy.\n---\n a.c " in patch
    assert " 2 files changed, 2 insertions(+), 1 deletion(-)\n" in patch
    project.build()
    assert project.image() == ["edited", "inspected"]
    assert (project.cache / "source/hooked/new.h").read_text() == "new\n"

    project.ok("patches", "refresh", tree)
    assert (project.root / "core-hooks.patch").read_text() == patch


def test_edits_go_into_the_inspect_patch(project, tree):
    core = (project.root / "core-hooks.patch").read_text()
    (tree / "a.c").write_text("edited\n")
    project.ok("patches", "refresh", "--patch", "inspect", tree)
    assert (project.root / "core-hooks.patch").read_text() == core
    assert "-hooked\n+edited\n" in (project.root / "inspect-hooks.patch").read_text()


def test_edits_to_the_other_patch_are_refused(project, tree):
    core = (project.root / "core-hooks.patch").read_text()
    (tree / "b.c").write_text("edited\n")
    assert "the edits touch its lines" in project.error("patches", "refresh", tree)
    assert (project.root / "core-hooks.patch").read_text() == core


def test_a_tree_is_never_overwritten(project, tree):
    assert "exists" in project.error("patches", "tree", tree)


@pytest.fixture
def series_tree(project, tmp_path):
    """Two of its three commits touch a.c."""
    mails = [
        mail("one", "a.c", "a", "first"),
        mail("two", "a.c", "first", "second"),
        mail("three", "b.c", "b", "third"),
    ]
    project.write("core-hooks.patch", "".join(mails))
    project.ok("patches", "tree", tmp_path / "edit")
    return tmp_path / "edit"


def core_commits(project):
    return (project.root / "core-hooks.patch").read_text().split("From 0000")[1:]


def git(tree, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "-C", tree, *identity, *arguments], check=True, capture_output=True)


def test_an_edit_goes_into_the_last_commit_that_touches_its_file(project, series_tree):
    (series_tree / "a.c").write_text("edited\n")
    (series_tree / "new.h").write_text("new\n")
    project.ok("patches", "refresh", series_tree)
    one, two, three = core_commits(project)
    assert "Subject: [PATCH 1/3] one" in one and "-a\n+first\n" in one
    assert "From: An Author <author@example.org>" in two and "-first\n+edited\n" in two
    assert "+++ b/new.h" in three
    assert "3  three" in project.ok("patches", "check")
    project.build()
    assert project.image() == ["edited", "third"]


def test_a_commit_can_be_named(project, series_tree):
    (series_tree / "new.h").write_text("new\n")
    assert "commits 1 to 3, and no 4" in project.error(
        "patches", "refresh", "--commit=4", series_tree
    )
    project.ok("patches", "refresh", "--commit=1", series_tree)
    assert ["+++ b/new.h" in commit for commit in core_commits(project)] == [True, False, False]


def test_refused_edits_stay_in_the_tree(project, series_tree):
    (series_tree / "a.c").write_text("edited\n")
    assert "touch its lines" in project.error("patches", "refresh", "--commit=1", series_tree)
    assert (series_tree / "a.c").read_text() == "edited\n"
    project.ok("patches", "refresh", series_tree)
    assert "+edited\n" in core_commits(project)[1]


def test_commits_made_with_git_are_written_out(project, series_tree):
    git(series_tree, "commit", "--amend", "--message=reworded")
    (series_tree / "b.c").write_text("fourth\n")
    git(series_tree, "commit", "--all", "--message=four")
    project.ok("patches", "refresh", series_tree)
    assert project.ok("patches", "check").endswith("   3  reworded\n   4  four\n")


def test_a_patch_that_has_changed_meanwhile_is_kept(project, series_tree):
    project.set_patch("a.c", "a", "pulled")
    (series_tree / "a.c").write_text("edited\n")
    assert "has changed since" in project.error("patches", "refresh", series_tree)
    assert "+pulled\n" in core_commits(project)[0]


def test_a_patch_that_only_patch_takes_fails_the_check(project):
    project.write("core-hooks.patch", "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-a\n+hooked\n")
    project.build()
    assert "`git am` does not take core-hooks.patch" in project.error("patches", "check")


def test_a_patch_that_the_two_apply_differently_fails_the_check(project):
    # `patch` takes a diff that is quoted in the message, and `git am` keeps it as text.
    quoted = "Why.\n\n  --- a/b.c\n  +++ b/b.c\n  @@ -1 +1 @@\n  -b\n  +quoted\n\n"
    project.write("core-hooks.patch", mail("one", "a.c", "a", "first").replace("Why.\n", quoted))
    project.set_patch("b.c", "b", "inspected", "inspect-hooks.patch")
    assert "apply core-hooks.patch differently: b.c" in project.error("patches", "check")
