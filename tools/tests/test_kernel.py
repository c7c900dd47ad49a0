# SPDX-License-Identifier: GPL-2.0
"""tools/kernel rebuilds what changed, and nothing else."""

import gzip
import lzma
import shutil
import subprocess
from pathlib import Path

import pytest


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


def test_a_revision_is_a_number(project):
    project.build()
    project.ok("kernel", FIRSTFETCH_REVISION=" 02\n")
    assert project.build() == ["make"]
    assert "whole number" in project.error("kernel", FIRSTFETCH_REVISION="2; true")


def test_a_port_has_its_own_patches_and_kernels(project):
    assert project.build() != []
    newer = project.linux.with_name("newer")
    shutil.copytree(project.linux, newer)
    makefile = newer / "Makefile"
    makefile.write_text(
        makefile.read_text().replace("VERSION = 6", "VERSION = 7").replace("= 12", "= 3")
    )
    project.set_patch("a.c", "a", "ported", "patches/7.3/core-hooks.patch")
    project.write("tools/config/linux-7.3.config", "")

    built = project.ok("kernel", FIRSTFETCH_LINUX=" 7.3\n", FIRSTFETCH_SOURCE=str(newer))
    assert built == f"{project.cache}/linux-7.3/kernel/default\n"
    assert "ported" in Path(built.strip(), "arch/x86/boot/bzImage").read_text()
    assert project.build() == []


def test_a_port_must_exist_and_fit_the_source(project):
    assert "choose from 6.12, 7.3" in project.error("kernel", FIRSTFETCH_LINUX="7.4")
    project.set_patch("a.c", "a", "ported", "patches/7.3/core-hooks.patch")
    project.write("tools/config/linux-7.3.config", "")
    assert "the patches need 7.3" in project.error("kernel", FIRSTFETCH_LINUX="7.3")
