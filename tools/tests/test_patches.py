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


FUZZY = 'b.c: hunk 2 applies only with fuzz 1; in core-hooks.patch, commit 2 ("two")'


@pytest.fixture
def fuzzy(project):
    """The context of the second commit's second hunk has changed. Its first has only moved."""
    hunks = "@@ -1,3 +1,3 @@\n 1\n-2\n+two\n 3\n@@ -5,3 +5,3 @@\n 5\n-6\n+six\n 7\n"
    second = mail("two", "b.c", "b", "c").replace("@@ -1 +1 @@\n-b\n+c\n", hunks)
    project.write("core-hooks.patch", mail("one", "a.c", "a", "first") + second)
    (project.linux / "b.c").write_text("0\n1\n2\n3\n4\nfive\n6\n7\n")


def test_a_build_names_a_hunk_that_needs_fuzz(project, fuzzy):
    done = project.run("kernel")
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if ": hunk " in line] == [
        f"kernel: warning: {FUZZY}"
    ]
    assert "six" in project.image()


@pytest.mark.parametrize("command", ["check", "tree"])
def test_a_hunk_that_needs_fuzz_is_refused_by_name(project, fuzzy, command):
    assert FUZZY in project.error("patches", command)


def test_fuzz_is_named_beside_a_later_failure(project, fuzzy):
    project.set_patch("gone.c", "old", "new", "inspect-hooks.patch")
    said = project.error("patches", "check")
    assert FUZZY in said
    assert "gone.c: hunk 1 finds no file to patch; in inspect-hooks.patch, commit 1" in said


@pytest.mark.parametrize(("text", "message"), [("", "is empty"), ("words\n", "Only garbage")])
def test_a_file_that_is_no_patch_is_named(project, text, message):
    project.write("core-hooks.patch", text)
    assert message in project.error("patches", "check")
