# SPDX-License-Identifier: GPL-2.0
"""tools/kernel rebuilds what changed, and nothing else."""

import subprocess


def test_only_hooked_kernels_are_patched(project):
    assert project.ok("kernel") == f"{project.cache}/kernel/default\n"
    project.build("stock")
    assert project.image() == ["hooked", "b"]
    assert project.image("stock") == ["a", "b"]


def test_make_runs_only_when_an_input_changes(project):
    assert project.build() == ["a.c", "b.c", "make"]
    assert project.build() == []
    project.write("tools/config/default.config", "CONFIG_SMP=y\nCONFIG_NET=y\n")
    assert project.build() == ["make"]
    project.set_version("rustc", "rustc 2.0")
    assert project.build() == ["make"]


def test_a_changed_patch_rebuilds_only_its_files(project):
    project.build()
    project.set_patch("b.c", "b", "inspected", "inspect-hooks.patch")
    assert project.build() == ["b.c", "make"]
    (project.root / "inspect-hooks.patch").unlink()
    assert project.build() == ["b.c", "make"]
    assert project.image() == ["hooked", "b"]


def test_trees_without_stamps_are_adopted(project):
    project.build()
    for pattern in ("source/*.*", "kernel/*/*.stamp"):
        for stamp in project.cache.glob(pattern):
            stamp.unlink()
    assert project.build() == ["make"]


def test_a_new_tarball_is_unpacked(project, tmp_path):
    tarball = tmp_path / "linux.tar"
    project.env["FIRSTFETCH_SOURCE"] = str(tarball)
    subprocess.run(["tar", "-cf", tarball, "linux"], cwd=tmp_path, check=True)
    project.build()
    (project.linux / "b.c").write_text("newer\n")
    subprocess.run(["tar", "-cf", tarball, "linux"], cwd=tmp_path, check=True)
    assert project.build() == ["b.c", "make"]
    assert project.image() == ["hooked", "newer"]


def test_a_patch_that_does_not_apply_changes_nothing(project):
    project.build()
    project.set_patch("a.c", "something else", "broken")
    assert "core-hooks.patch does not apply" in project.error("kernel")
    assert (project.cache / "source/hooked/a.c").read_text() == "hooked\n"


def test_a_dropped_option_is_an_error(project):
    project.write("tools/config/default.config", "CONFIG_UNKNOWN=y\n")
    assert "CONFIG_UNKNOWN=y (it is not available)" in project.error("kernel")


def test_a_warning_fails_every_time(project):
    project.set_patch("a.c", "a", "warn call with UACCESS enabled")
    for _ in range(2):
        assert "built with warnings" in project.error("kernel")


def test_another_kernel_version_is_refused(project):
    (project.linux / "Makefile").write_text("VERSION = 6\nPATCHLEVEL = 1\n")
    assert "is Linux 6.1; the patches need 6.12" in project.error("kernel")


def test_no_kernel_build_touches_nothing(project):
    assert "is not built" in project.error("kernel", FIRSTFETCH_NO_KERNEL_BUILD="1")
    assert not (project.cache / "source").exists()
    project.build()
    project.set_patch("a.c", "a", "changed")
    project.ok("kernel", FIRSTFETCH_NO_KERNEL_BUILD="1")
    assert project.image() == ["hooked", "b"]


def test_the_users_configuration_gains_the_hooks(project):
    assert "needs FIRSTFETCH_CONFIG" in project.error("kernel", "own")
    own = project.write("own.config", 'CONFIG_LOCALVERSION="-x"\n# CONFIG_RUST is not set\n')
    project.ok("kernel", "own", FIRSTFETCH_CONFIG=str(own))
    config = (project.cache / "kernel/own/.config").read_text().splitlines()
    assert {'CONFIG_LOCALVERSION="-x-firstfetch"', "CONFIG_RUST=y", "CONFIG_FIRSTFETCH=y"} <= set(
        config
    )
