# SPDX-License-Identifier: GPL-2.0
"""tools/patches turns the edits of a tree back into patches."""

import pytest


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
    assert patch.startswith("Subject: hooks\n\nWhy.\n---\n a.c ")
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
