# SPDX-License-Identifier: GPL-2.0
"""tools/kernel rebuilds what changed, and nothing else."""

import gzip
import lzma
import os
import subprocess
from pathlib import Path

import pytest
from conftest import TOOLS

from harness import host, port
from harness.building import distribution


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


def test_a_tree_that_is_not_linux_is_refused(project):
    (project.linux / "Makefile").write_text("all:\n")
    assert "is not a Linux source tree" in project.error("kernel")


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


DISTRIBUTION = """\
CONFIG_MODVERSIONS=y
CONFIG_RANDSTRUCT_FULL=y
CONFIG_MODULE_SIG=y
CONFIG_MODULE_SIG_KEY="debian/key.pem"
CONFIG_SYSTEM_TRUSTED_KEYS="debian/certs.pem"
CONFIG_UNKNOWN=y
CONFIG_NET=y
"""


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("config", DISTRIBUTION.encode()),
        ("config", DISTRIBUTION.replace("\n", " \r\n").encode("utf-8-sig")),
        ("config.gz", gzip.compress(DISTRIBUTION.encode())),
        ("config.xz", lzma.compress(DISTRIBUTION.encode())),
    ],
    ids=["plain", "from Windows", "gzip", "xz"],
)
def test_each_change_to_a_configuration_has_a_reason(project, tmp_path, name, saved):
    (tmp_path / name).write_bytes(saved)
    project.ok("kernel", "own", FIRSTFETCH_CONFIG=str(tmp_path / name))
    changes = (project.cache / "kernel/own/firstfetch.changes").read_text()
    for line in (
        "CONFIG_MODVERSIONS: y -> n (Linux 6.12 has no Rust with versioned",
        "CONFIG_RANDSTRUCT_FULL: y -> n (Linux 6.12 has no Rust with randomised",
        'CONFIG_SYSTEM_TRUSTED_KEYS: "debian/certs.pem" -> "" (it names a file',
        '-> "certs/signing_key.pem" (that key is not here',
        "CONFIG_UNKNOWN: y -> n (Kconfig decides so",
        "CONFIG_RUST: n -> y (firstfetch needs it)",
    ):
        assert line in changes
    assert "CONFIG_NET" not in changes


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("config", DISTRIBUTION.encode("utf-16"), "in ASCII or UTF-8"),
        ("config", b"CONFIG_ARM64=y\n", "another architecture"),
        ("config.gz", b"CONFIG_NET=y\n", "cannot unpack"),
    ],
    ids=["UTF-16", "arm64", "not gzip"],
)
def test_an_unusable_configuration_is_named(project, tmp_path, name, saved, message):
    (tmp_path / name).write_bytes(saved)
    assert message in project.error("kernel", "own", FIRSTFETCH_CONFIG=str(tmp_path / name))


def test_btf_is_not_lost_for_want_of_pahole(project):
    own = project.write("own.config", "CONFIG_DEBUG_INFO_BTF=y\n")
    project.set_version("pahole", "")
    assert "needs pahole" in project.error("kernel", "own", FIRSTFETCH_CONFIG=str(own))
    project.set_version("pahole", "v1.24")
    project.ok("kernel", "own", FIRSTFETCH_CONFIG=str(own))


@pytest.mark.parametrize("option", ["CONFIG_CFI_CLANG", "CONFIG_CFI"])
def test_arm64_keeps_kcfi_and_refuses_software_pan(monkeypatch, option):
    monkeypatch.setattr(port, "IS_ARM64", True)
    assert all(option not in step.options for step in distribution.steps({option: "y"}, {}))
    with pytest.raises(host.Error, match="cannot work with CONFIG_ARM64_SW_TTBR0_PAN$"):
        list(distribution.steps({option: "y", "CONFIG_ARM64_SW_TTBR0_PAN": "y"}, {}))


@pytest.mark.parametrize("name", ["64k", "cfi"])
def test_some_kernels_are_only_for_arm64(project, name):
    assert f"there is no kernel `{name}` for x86_64" in project.error("kernel", name)


def test_a_revision_is_a_number(project):
    project.build()
    project.ok("kernel", FIRSTFETCH_REVISION=" 02\n")
    assert project.build() == ["make"]
    assert "whole number" in project.error("kernel", FIRSTFETCH_REVISION="2; true")


def test_a_port_has_its_own_patches_and_kernels(project):
    assert project.build() != []
    newer = project.other_linux("7.3")
    project.set_patch("a.c", "a", "ported", "patches/7.3/core-hooks.patch")

    built = project.ok("kernel", FIRSTFETCH_LINUX=" 7.3\n", FIRSTFETCH_SOURCE=newer)
    assert built == f"{project.cache}/linux-7.3/kernel/default\n"
    assert "ported" in Path(built.strip(), "arch/x86/boot/bzImage").read_text()
    assert project.build() == []


def test_a_port_must_exist(project):
    assert "choose from 6.12, 7.3" in project.error("kernel", FIRSTFETCH_LINUX="7.4")


def test_a_nearby_linux_is_told_each_commit_that_does_not_apply(project):
    project.set_patch("b.c", "b", "inspected", "inspect-hooks.patch")
    project.set_patch("a.c", "moved", "ported", "patches/7.3/core-hooks.patch")
    project.set_patch("b.c", "b", "inspected", "patches/7.3/inspect-hooks.patch")
    project.env["FIRSTFETCH_SOURCE"] = project.other_linux("7.2", a="moved\n", b="gone\n")
    said = project.error("kernel")
    assert "is Linux 7.2, and these are the patches for 6.12" in said
    assert 'a.c: hunk 1 does not apply; in core-hooks.patch, commit 1 ("hooks")' in said
    assert 'b.c: hunk 1 does not apply; in inspect-hooks.patch, commit 1 ("hooks")' in said
    assert "LINUX=7.3" in said
    said = project.error("kernel", FIRSTFETCH_LINUX="7.3")
    assert "b.c: hunk 1" in said and "a.c" not in said and "make patch-tree" in said


def test_a_nearby_linux_that_takes_the_patches_is_built_with_a_warning(project):
    done = project.run("kernel", FIRSTFETCH_SOURCE=project.other_linux("6.18"))
    assert "is Linux 6.18, and these are the patches for 6.12" in done.stderr
    assert (done.returncode, project.image()) == (0, ["hooked", "b"])


FOREIGN = (
    *("KBUILD_OUTPUT", "KBUILD_EXTMOD", "ARCH", "CROSS_COMPILE", "KCFLAGS", "KCONFIG_CONFIG"),
    *("LOCALVERSION", "HOSTCFLAGS", "INSTALL_MOD_PATH", "CPATH", "RUSTFLAGS", "CONFIG_KASAN"),
)


def test_kbuild_inherits_nothing_that_was_exported_for_other_work(project):
    makefile = project.linux / "Makefile"
    makefile.write_text(makefile.read_text() + "\tenv >$(O)/environment\n")
    project.ok("kernel", **dict.fromkeys(FOREIGN, "theirs"), KBUILD_SIGN_PIN="1234")
    seen = (project.cache / "kernel/default/environment").read_text()
    assert "theirs" not in seen and "KBUILD_SIGN_PIN=1234" in seen


@pytest.mark.parametrize("name", ["KDIR", "KERNEL", "LINUX", "CROSS_COMPILE", "CC", "RUSTFLAGS"])
def test_make_takes_a_variable_only_from_its_command_line(name):
    def shown(*arguments, **exported):
        env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]} | exported
        recipe = f"--eval=show: ; @echo '$({name})'; env"
        command = ["make", "-C", TOOLS.parent, recipe, "show", *arguments]
        return subprocess.check_output(command, env=env, text=True)

    assert "theirs" not in shown(**{name: "theirs"})
    assert "theirs" in shown(f"{name}=theirs")
