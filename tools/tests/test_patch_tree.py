# SPDX-License-Identifier: GPL-2.0
"""`make patches` saves the edits of a tree in kernel/, and so in the patches."""

import subprocess

import pytest


@pytest.fixture
def tree(project, tmp_path):
    project.set_commit("core/01-hooks", "hooks", "a.c", "a", "hooked")
    project.set_commit("inspect/01-hooks", "hooks", "b.c", "b", "inspected")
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
    assert (project.root / "kernel/files/new.h").read_text() == "new\n"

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
    project.set_commit("core/01-one", "one", "a.c", "a", "first")
    project.set_commit("core/02-two", "two", "a.c", "first", "second")
    project.set_commit("core/03-three", "three", "b.c", "b", "third")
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
    assert "Subject: [PATCH 3/3] three" in three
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
    three, four = core_commits(project)[2:]
    assert "[PATCH 3/4] reworded\n" in three and "[PATCH 4/4] four\n" in four


def test_a_patch_that_has_changed_meanwhile_is_kept(project, series_tree):
    pulled = project.set_commit("core/01-one", "one", "a.c", "a", "pulled")
    (series_tree / "a.c").write_text("edited\n")
    assert "has changed since" in project.error("patches", "refresh", series_tree)
    assert "+pulled\n" in pulled.read_text()


def test_a_tree_without_edits_does_not_undo_a_change_in_kernel(project, tree):
    project.set_commit("core/01-hooks", "hooks", "a.c", "a", "by hand")
    project.ok("patches", "refresh", tree)
    assert "+by hand\n" in core_commits(project)[0]


def test_our_own_files_are_edited_in_kernel(project, tmp_path):
    project.write("kernel/files/own.h", "ours\n")
    project.set_commit("core/01-hooks", "hooks", "a.c", "a", "hooked", brings=["own.h"])
    tree = tmp_path / "edit"
    project.ok("patches", "tree", tree)
    (tree / "own.h").write_text("in the tree\n")
    assert "edit kernel/files/own.h" in project.error("patches", "refresh", tree)
    git(tree, "checkout", "own.h")
    project.write("kernel/files/own.h", "in kernel\n")
    (tree / "a.c").write_text("edited\n")
    project.ok("patches", "refresh", tree)
    assert "+in kernel\n" in core_commits(project)[0] and "+edited\n" in core_commits(project)[0]


def test_a_file_of_ours_stays_as_the_last_series_to_bring_it_left_it(project, tmp_path):
    project.write("kernel/files/own.h", "ours\n#ifdef WITH_ARM64\nfor arm64\n#endif\n")
    project.set_commit("core/01-hooks", "hooks", "a.c", "a", "hooked", brings=["own.h"])
    project.set_commit("inspect/01-hooks", "hooks", "b.c", "b", "inspected")
    project.set_commit("arm64/01-hooks", "hooks", "b.c", "inspected", "arm", brings=["own.h"])
    project.set_commit("mapped/01-hooks", "hooks", "b.c", "inspected", "mapped")
    project.ok("patches", "tree", tmp_path / "edit")
    (tmp_path / "edit/a.c").write_text("edited\n")
    project.ok("patches", "refresh", tmp_path / "edit")
    assert "+edited\n" in core_commits(project)[0]


def test_an_edit_gets_the_context_that_places_it(project, tmp_path):
    twice = "1\n2\n3\nold\n4\n5\n6\n"
    (project.linux / "b.c").write_text(f"first\n{twice}second\n{twice}end\n")
    project.set_commit("core/01-hooks", "hooks", "a.c", "a", "hooked")
    tree = tmp_path / "edit"
    project.ok("patches", "tree", tree)
    (tree / "b.c").write_text(f"first\n{twice}second\n{twice.replace('old', 'new')}end\n")
    project.ok("patches", "refresh", tree)
    assert "\n second\n" in core_commits(project)[0]
    project.ok("patches", "check")


def test_a_port_is_made_by_mending_what_does_not_apply(project, tmp_path):
    project.set_commit("core/01-one", "one", "a.c", "a", "first")
    project.set_commit("core/02-two", "two", "b.c", "b", "second")
    project.set_commit("inspect/01-three", "three", "a.c", "first", "third")
    project.env |= {"FIRSTFETCH_LINUX": "7.3"}
    project.env |= {"FIRSTFETCH_SOURCE": project.other_linux("7.3", b="moved\n")}
    tree = tmp_path / "edit"
    said = project.error("patches", "tree", tree)
    assert 'b.c: hunk 1 does not apply; in core-hooks.patch, commit 2 ("two")' in said
    assert "finish that first" in project.error("patches", "refresh", tree)
    (tree / "b.c.rej").unlink()
    (tree / "b.c").write_text("mended\n")
    git(tree, "add", "--all")
    git(tree, "am", "--continue")
    project.ok("patches", "refresh", tree)
    assert [file.name for file in (project.root / "kernel/7.3/core").iterdir()] == ["two.patch"]
    assert "-b\n+second\n" in core_commits(project)[1]
    project.ok("kernel")
    image = project.cache / "linux-7.3/kernel/default/arch/x86/boot/bzImage"
    assert image.read_text().split() == ["third", "mended"]
