# SPDX-License-Identifier: GPL-2.0
"""tools/package: what the packages carry and ask, and how the tool ends."""

import gzip
import hashlib
import os
import re
import select
import signal
import subprocess
import sys

import pytest
from conftest import TOOLS, TOY_MAKEFILE

from harness import host, paths
from harness.shipping import notices, package, staging, trial

# As in Kbuild, the recipe's shell traps the signal, so it first waits for its compiler.
SLOW_STEP = """\
bzImage: slow
slow:
\t@trap '{trap}' TERM; sh -c 'echo compiling; exec sleep 60' >{fifo}; true
"""


@pytest.mark.parametrize(
    ("number", "trap"),
    [(signal.SIGTERM, "exit 1"), (signal.SIGINT, "exit 1"), (signal.SIGTERM, "")],
    ids=["terminated", "interrupted", "the compiler ignores it"],
)
def test_a_signal_ends_the_whole_build(project, tmp_path, number, trap):
    fifo = tmp_path / "compiler"
    os.mkfifo(fifo)
    (project.linux / "Makefile").write_text(TOY_MAKEFILE + SLOW_STEP.format(trap=trap, fifo=fifo))
    with (
        open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as compiler,
        subprocess.Popen(
            ["env", "--default-signal", project.root / "tools/package"], env=project.env
        ) as tool,
    ):

        def read():
            assert select.select([compiler], [], [], 30)[0]
            return compiler.read(100)

        assert read() == b"compiling\n"
        tool.send_signal(number)
        assert tool.wait(timeout=20) == 128 + number
        assert read() == b""


def test_the_settings_file_is_as_first_released():
    """If it changed, dpkg would stop each upgrade to ask about the operator's edited copy."""
    shipped = (TOOLS.parent / "packaging/modprobe.conf").read_bytes()
    released = "6b132c9e53dbdaf329e4eb319c664e7e26b9190a617eaf26fccc5cb1475ec135"
    assert hashlib.sha256(shipped).hexdigest() == released


VARIABLES = {
    "version": "0.1.0+1",
    "kernel_version": "6.12.1+1",
    "architecture": "amd64",
    "release": "6.12.1-toy",
    "flavour": "6.12.1",
    "kernel": "6.12.1-firstfetch",
    "maintainer": "A Packager <packager@example.org>",
    "commit": "at commit abc1234",
    "date": "Thu, 01 Jan 2026 00:00:00 +0000",
    "libraries": "libc6",
    "lockstep_libraries": "libc6",
}


def pack(directory, part, contents):
    """Make a package that has none of the product's files, and unpack it."""
    root, unpacked = directory / "root", directory / "unpacked"
    root.mkdir(exist_ok=True)
    package._pack(root, paths.PACKAGING / part, VARIABLES, contents, directory / "one.deb")
    host.output(["dpkg-deb", "--raw-extract", directory / "one.deb", unpacked])
    return unpacked


def unzipped(path):
    return gzip.decompress(path.read_bytes()).decode()


def test_a_program_carries_the_notice_of_each_crate_that_it_links(tmp_path):
    unpacked = pack(tmp_path, "lockstep", notices.Contents(program="lockstep"))
    documents = unpacked / "usr/share/doc/firstfetch-lockstep"
    ours, *sections = (
        (documents / "copyright").read_text().split("This package contains the crate ")
    )
    assert "common-licenses/GPL-2" in ours
    crates = {section.split()[0]: section for section in sections}
    assert "Copyright (c) 2015 Carl Lerche" in crates["nix"]
    assert "Redistributions in binary form" in crates["syscalls"]
    assert "Permission is hereby granted" in crates["memchr"], "which it links through another"
    assert not {"cc", "clap_derive", "firstfetch-inspect", "addr2line"} & set(crates)
    assert any("Rust Project" in unzipped(file) for file in (documents / "rust").iterdir())
    assert "at commit abc1234" in unzipped(documents / "changelog.gz")


def test_a_kernel_carries_the_licences_of_linux(tmp_path):
    (tmp_path / "linux/LICENSES/preferred").mkdir(parents=True)
    (tmp_path / "linux/COPYING").write_text("all of Linux")
    (tmp_path / "linux/LICENSES/preferred/MIT").write_text("some of Linux")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/source").symlink_to("../linux")
    unpacked = pack(tmp_path, "kernel", notices.Contents(kernel=tmp_path / "build"))
    documents = unpacked / "usr/share/doc/linux-image-6.12.1-firstfetch"
    assert "Linus Torvalds" in (documents / "copyright").read_text()
    assert re.search("all of Linux.*some of Linux", unzipped(documents / "linux-licences.gz"), re.S)
    first_line = "linux-image-6.12.1-firstfetch (6.12.1+1) "
    assert unzipped(documents / "changelog.gz").startswith(first_line)


@pytest.mark.parametrize("part", ["kernel", "module"])
def test_a_removal_asks_first_and_an_upgrade_does_not(tmp_path, part):
    """`make test-package` gives a real answer to the real question."""
    unpacked = pack(tmp_path, part, notices.Contents())
    assert "linux-base" in host.output(["dpkg-deb", "--field", tmp_path / "one.deb", "Depends"])
    programs = {"linux-check-removal": 'echo "asked about $*"; exit "$KEEP"', "run-parts": "true"}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def prerm(action, keep):
        env = {"PATH": str(tmp_path), "KEEP": keep}
        done = subprocess.run([unpacked / "DEBIAN/prerm", action], env=env, capture_output=True)
        return done.returncode, done.stdout

    assert prerm("remove", keep="1") == (1, b"asked about 6.12.1-toy\n")
    assert prerm("remove", keep="0") == (0, b"asked about 6.12.1-toy\n")
    assert prerm("upgrade", keep="1") == (0, b"")


def test_the_kernels_own_maintainer_scripts_run_after_ours(tmp_path):
    for name in ("preinst", "postinst"):
        staging.put(tmp_path / "root/DEBIAN" / name, '#!/bin/sh\necho "hooks $1"\nexit 0\n')
    staging.put(tmp_path / "depmod", '#!/bin/sh\necho "depmod $1"\n', 0o755)
    scripts = pack(tmp_path, "kernel", notices.Contents()) / "DEBIAN"
    env = {"PATH": str(tmp_path)}
    assert host.output([scripts / "preinst", "install"], env) == "hooks install\n"
    printed = host.output([scripts / "postinst", "configure"], env)
    assert printed == "depmod 6.12.1-toy\nhooks configure\n"
    assert "DEBIAN" not in (scripts / "md5sums").read_text()


def test_modules_are_packed_under_usr(tmp_path):
    staging.put(tmp_path / "root/lib/modules/6.12.1-toy/updates/firstfetch.ko", "")
    unpacked = pack(tmp_path, "module", notices.Contents())
    assert (unpacked / "usr/lib/modules/6.12.1-toy/updates/firstfetch.ko").exists()
    assert not (unpacked / "lib").exists()


@pytest.mark.parametrize(
    ("name", "address", "expected"),
    [
        ("", "", "The firstfetch authors <firstfetch@example.invalid>"),
        ("Zoë Ode", " z@example.org\r\n", "Zoë Ode <z@example.org>"),
        ("", "Zoë Ode <z@example.org>", "Zoë Ode <z@example.org>"),
        ("Ode, Zoë", "Z <z@example.org>", '"Ode, Zoë" <z@example.org>'),
    ],
)
def test_the_maintainer(monkeypatch, name, address, expected):
    monkeypatch.setenv("DEBFULLNAME", name)
    monkeypatch.setenv("DEBEMAIL", address)
    assert package._maintainer() == expected


@pytest.mark.parametrize(
    ("variable", "value"),
    [("DEBEMAIL", "nobody"), ("DEBEMAIL", "a@b\nDepends: c"), ("DEBFULLNAME", "A\nDepends: c")],
)
def test_a_bad_maintainer_is_refused_before_the_build(project, variable, value):
    assert f"{variable} must be" in project.error("package", **{variable: value})
    assert not (project.cache / "kernel").exists()


@pytest.mark.parametrize(
    ("arguments", "behind", "warns"),
    [([], "It is behind.", True), ([], None, False), (["--kdir", "own"], "It is behind.", False)],
)
def test_the_last_word_is_that_the_kernel_is_behind(
    monkeypatch, tmp_path, capsys, arguments, behind, warns
):
    monkeypatch.setattr(sys, "argv", ["package", *arguments])
    monkeypatch.setattr(sys, "stderr", sys.stdout)
    monkeypatch.setattr(package, "OUTPUT", tmp_path)
    monkeypatch.setattr(package.staging, "build", lambda *_, **__: None)
    monkeypatch.setattr(package, "_make", lambda *_: (tmp_path / "one.deb").touch())
    monkeypatch.setattr(package.source, "behind", lambda: behind)
    assert package.main() == 0
    warning = ["package: WARNING: It is behind."] if warns else []
    assert capsys.readouterr().out.splitlines() == [f"{tmp_path}/one.deb", *warning]


OFFERS = """\
linux-image-6.12.95+deb13-cloud-amd64 |  6.12.95-1 | uri trixie/main amd64 Packages
linux-image-6.12.115+deb13.1-cloud-amd64 | 6.12.115-2 | uri trixie-security/main amd64 Packages
linux-image-7.3.1+deb13-cloud-amd64 | 7.3.1-1~bpo13+1 | uri trixie-backports/main amd64 Packages
"""


@pytest.mark.parametrize(
    ("linux", "expected"),
    [
        ("6.12.95", "linux-image-6.12.95+deb13-cloud-amd64/trixie"),
        ("6.12.107", "linux-image-6.12.95+deb13-cloud-amd64/trixie"),
        ("7.3.11", "linux-image-6.12.115+deb13.1-cloud-amd64/trixie-security"),
    ],
)
def test_a_trial_starts_from_a_kernel_that_debian_has(linux, expected):
    assert trial._debian_kernel(OFFERS, "trixie", linux) == expected


def test_a_trial_does_not_start_from_a_newer_kernel():
    with pytest.raises(host.Error, match="as old as"):
        trial._debian_kernel(OFFERS, "trixie", "6.12.1")


def test_the_recipe_switches_on_what_the_packages_do():
    """A patch that is applied does nothing until its option is set."""
    page = (paths.ROOT / "docs/install.md").read_text()
    [switched_on] = re.findall(r"^scripts/config (.*)", page, re.M)
    [verified] = re.findall(r"^grep -E '(.*)' .config", page, re.M)
    options = re.findall(
        r"^CONFIG_(FIRSTFETCH\w*)=y", (paths.CONFIGS / "hooks.config").read_text(), re.M
    )
    assert "FIRSTFETCH_INSPECT" in options
    for option in options:
        assert f"-e {option} " in f"{switched_on} "
        assert re.match(verified, f"CONFIG_{option}=y")
