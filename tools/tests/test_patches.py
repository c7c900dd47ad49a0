# SPDX-License-Identifier: GPL-2.0
"""The checks that the patches apply, in both of the ways that users apply them."""

import pytest
from conftest import mail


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


def test_a_hunk_that_needs_fuzz_is_refused_by_name(project, fuzzy):
    assert FUZZY in project.error("patches", "check")


def test_fuzz_is_named_beside_a_later_failure(project, fuzzy):
    project.set_patch("gone.c", "old", "new", "inspect-hooks.patch")
    said = project.error("patches", "check")
    assert FUZZY in said
    assert "gone.c: hunk 1 finds no file to patch; in inspect-hooks.patch, commit 1" in said


@pytest.mark.parametrize(("text", "message"), [("", "is empty"), ("words\n", "Only garbage")])
def test_a_file_that_is_no_patch_is_named(project, text, message):
    project.write("core-hooks.patch", text)
    assert message in project.error("patches", "check")


def test_a_hunk_that_fits_in_two_places_fails_the_check(project):
    (project.linux / "a.c").write_text("a\nother\na\n")
    assert "a.c: hunk 1 fits in more than one place" in project.error("patches", "check")


def test_a_commit_may_not_rewrite_an_earlier_one_of_its_series(project):
    second = mail("two", "a.c", "hooked", "rewritten")
    project.write("inspect-hooks.patch", second)
    project.ok("patches", "check")
    (project.root / "inspect-hooks.patch").unlink()
    project.write("core-hooks.patch", mail("one", "a.c", "a", "hooked") + second)
    assert 'a.c: a later commit changes what "one" has added' in project.error("patches", "check")
