# SPDX-License-Identifier: GPL-2.0
"""A new stable release breaks neither set-up nor `make test`, and does not go unnoticed."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import TOOLS
from toy_debian import Debian

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="only apt fetches releases")

HUNK = 'a.c: hunk 1 does not apply; in core-hooks.patch, commit 1 ("hooks")'


@pytest.fixture
def debian(project, tmp_path):
    debian = Debian(project, tmp_path / "debian")
    debian.amend("port", 'NEWEST_SUPPORTED = {"6.12": "6.12.100", "7.3": "7.3.10"}')
    yield debian
    debian.close()


def set_up(project, *arguments):
    """Return what set-up said."""
    done = project.run("setup", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stderr


def ask(project, expression):
    program = f"from harness.building import source; print({expression})"
    command = [sys.executable, "-c", program]
    tools = project.root / "tools"
    return subprocess.check_output(command, cwd=tools, env=project.env, text=True).strip()


def in_use(project):
    return ask(project, "source.version(source.stock())")


def behind(project):
    return ask(project, "source.behind()")


def test_the_installed_release_is_taken_without_a_download_or_a_rebuild(project, debian):
    debian.install("6.12.99-1~deb12u1")
    debian.offer("trixie", "6.12.100-1")
    project.build()
    set_up(project)
    assert project.build() == []
    project.set_patch("a.c", "a", "changed")
    assert set_up(project) == ""
    assert project.build() == ["a.c", "make"]
    assert debian.requests == []
    assert behind(project) == "None"


def test_a_fresh_machine_takes_the_newest_release_that_the_patches_fit(project, debian):
    debian.install("6.12.102-1~deb12u1", a="moved")
    debian.offer("bookworm-backports", "6.12.99-1~bpo12+1")
    debian.offer("trixie", "6.12.100-1")
    debian.offer("trixie-security", "6.12.103-1", a="moved")
    said = set_up(project)
    assert HUNK in said
    assert "taking Linux 6.12.100, the newest release to which the patches apply" in said
    assert debian.downloads() == ["6.12.103", "6.12.100"]
    project.build()
    assert project.image() == ["hooked", "6.12.100"]
    assert behind(project) == (
        "This kernel is behind on security fixes: it is built from Linux 6.12.100, "
        "and Debian offers 6.12.103."
    )

    debian.requests.clear()
    assert set_up(project) == ""
    assert project.build() == []
    assert debian.requests == []


def test_an_upgrade_that_the_patches_do_not_fit_rebuilds_nothing(project, debian):
    debian.install("6.12.99-1~deb12u1")
    set_up(project)
    project.build()
    debian.install("6.12.101-1~deb12u1", a="moved")
    debian.offer("trixie", "6.12.98-1")
    assert "it lacks the security fixes of 6.12.101" in set_up(project)
    assert project.build() == []
    assert "from Linux 6.12.99, and Debian offers 6.12.101" in behind(project)

    project.set_patch("a.c", "moved", "mended")
    assert "taking Linux 6.12.101" in set_up(project)
    project.build()
    assert project.image() == ["mended", "6.12.101"]
    assert behind(project) == "None"


def test_an_upgrade_that_the_patches_fit_is_taken(project, debian):
    for release in ("6.12.99", "6.12.100"):
        debian.install(f"{release}-1")
        set_up(project)
        assert in_use(project) == release


def test_a_release_that_needs_fuzz_is_passed_over(project, debian):
    patch = project.root / "core-hooks.patch"
    hunk = "@@ -1,3 +1,3 @@\n top\n-a\n+hooked\n end\n"
    patch.write_text(patch.read_text().replace("@@ -1 +1 @@\n-a\n+hooked\n", hunk))
    debian.install("6.12.101-1", a="other\na\nend")
    debian.offer("trixie", "6.12.100-1", a="top\na\nend")
    assert "a.c: hunk 1 applies only with fuzz 1" in set_up(project)
    assert in_use(project) == "6.12.100"


def test_arm64_chooses_for_its_own_patch_and_shares_the_downloads(project, debian):
    project.set_patch("a.c", "hooked", "inspected", "inspect-hooks.patch")
    project.set_patch("b.c", "6.12.99", "ported", "patches/arm64/arm64-hooks.patch")
    debian.install("6.12.100-1")
    debian.offer("trixie", "6.12.99-1")
    set_up(project)
    project.ok("patches", "releases")
    assert in_use(project) == "6.12.100"
    project.env["FIRSTFETCH_ARCH"] = "arm64"
    assert "b.c: hunk 1 does not apply; in arm64-hooks.patch" in set_up(project)
    assert in_use(project) == "6.12.99"
    assert debian.downloads() == ["6.12.99"]


def test_a_port_falls_back_and_moves_on(project, debian):
    project.env["FIRSTFETCH_LINUX"] = "7.3"
    patch = "patches/7.3/core-hooks.patch"
    project.set_patch("a.c", "a", "ported", patch)
    debian.offer("trixie-backports", "7.3.8-1~bpo13+1")
    debian.offer("trixie-backports", "7.3.11-1~bpo13+1", a="moved")
    assert "taking Linux 7.3.8" in set_up(project)
    assert "from Linux 7.3.8, and Debian offers 7.3.11" in behind(project)
    project.set_patch("a.c", "moved", "mended", patch)
    assert "taking Linux 7.3.11, the newest release on offer" in set_up(project)

    debian.offer("trixie-backports", "7.3.12-1~bpo13+1", a="moved")
    debian.requests.clear()
    project.set_patch("a.c", "moved", "edited", patch)
    set_up(project)
    assert (in_use(project), debian.requests) == ("7.3.11", [])
    set_up(project, "--update")
    assert in_use(project) == "7.3.12"


def test_a_new_port_gets_its_source_before_it_has_patches(project, debian):
    project.env["FIRSTFETCH_LINUX"] = "7.3"
    debian.down.append("/")
    assert "FIRSTFETCH_SOURCE can name your own" in project.error("setup")
    debian.down.clear()
    debian.offer("trixie-backports", "7.3.8-1")
    set_up(project)
    assert in_use(project) == "7.3.8"


def test_the_users_source_is_never_replaced(project, debian):
    debian.install("6.12.100-1")
    set_up(project)
    project.env["FIRSTFETCH_SOURCE"] = str(project.linux)
    (project.linux / "a.c").write_text("moved\n")
    assert set_up(project) == ""
    assert HUNK in project.error("kernel")
    assert debian.requests == []


def test_patches_that_fit_no_release_leave_the_source_alone(project, debian):
    debian.install("6.12.99-1")
    debian.offer("trixie", "6.12.100-1")
    set_up(project)
    project.set_patch("a.c", "nowhere", "broken")
    assert "the patches apply to no release that was found" in set_up(project)
    assert HUNK in project.error("kernel")
    assert in_use(project) == "6.12.99"


def test_set_up_offline_uses_the_cache_and_tries_again_if_that_fails(project, debian):
    debian.install("6.12.101-1", a="moved")
    debian.offer("trixie", "6.12.100-1")
    debian.down.append("/")
    assert "the patches apply to no release" in set_up(project)
    debian.down.clear()
    assert "taking Linux 6.12.100" in set_up(project)
    debian.down.append("/")
    debian.install("6.12.102-1", a="moved")
    said = set_up(project)
    assert "choosing among the cached releases" in said and "taking Linux 6.12.100" in said


def test_a_damaged_cache_is_mended_or_named(project, debian):
    debian.install("6.12.99-1")
    debian.offer("trixie", "6.12.100-1")
    set_up(project)
    project.build()
    (project.cache / "source/choice.json").write_text("[")
    set_up(project)
    shutil.rmtree(project.cache / "releases")
    set_up(project)
    assert project.build() == []
    (project.cache / "releases/6.12.100.tar.xz").write_text("damaged")
    assert "6.12.100.tar.xz; remove it" in project.error("patches", "releases")


def step(project):
    return project.run("patches", "releases", "--supported")


def test_the_check_is_a_step_of_make_test():
    env = {"PATH": os.environ["PATH"]}
    command = ["make", "-C", TOOLS.parent, "--eval=steps: ; @echo $(TEST_STEPS)", "steps"]
    assert "--beside=test-supported" in subprocess.check_output(command, env=env, text=True).split()


def test_a_new_release_warns_in_the_step_and_fails_the_strict_check(project, debian):
    debian.install("6.12.99-1")
    debian.offer("trixie", "6.12.100-1")
    debian.offer("trixie-security", "6.12.101-1", a="moved")
    done = step(project)
    assert done.returncode == 0
    assert "ok      6.12.100\n" in done.stdout
    assert "WARNING 6.12.101: " in done.stdout and HUNK in done.stdout
    assert "the patches need mending for Linux 6.12.101" in done.stderr
    assert "1 of 3 releases: 6.12.101" in project.error("patches", "releases")


@pytest.mark.parametrize(
    ("installed", "offered", "named"), [("a", "moved", "6.12.100"), ("moved", "a", "6.12.101")]
)
def test_a_supported_release_or_the_one_in_use_fails_the_step(
    project, debian, installed, offered, named
):
    debian.install("6.12.101-1", a=installed)
    debian.offer("trixie", "6.12.100-1", a=offered)
    done = step(project)
    assert done.returncode == 1
    assert f"FAILED  {named}" in done.stdout and HUNK in done.stdout


def test_the_step_asks_once_a_day_and_downloads_once(project, debian):
    debian.install("6.12.99-1")
    debian.offer("trixie", "6.12.100-1")
    step(project)
    debian.requests.clear()
    done = step(project)
    assert (done.returncode, done.stderr, debian.requests) == (0, "", [])

    project.set_patch("b.c", "6.12.99", "newly touched", "inspect-hooks.patch")
    assert "b.c: hunk 1 does not apply" in step(project).stdout
    assert debian.requests == []

    debian.withdraw("trixie")
    debian.offer("trixie", "6.12.101-1")
    os.utime(project.cache / "releases/offered", (0, 0))
    assert "FAILED  6.12.100" in step(project).stdout
    assert debian.downloads() == ["6.12.101"]


def test_the_step_offline_needs_a_cache(project, debian):
    debian.install("6.12.99-1")
    debian.offer("trixie", "6.12.100-1")
    set_up(project)
    debian.down.append("/")
    assert "no other release to check" in project.error("patches", "releases", "--supported")
    debian.down.clear()
    step(project)
    debian.down.append("/")
    os.utime(project.cache / "releases/offered", (0, 0))
    done = step(project)
    assert done.returncode == 0 and "ok      6.12.100\n" in done.stdout
    assert "only the releases in the cache are checked" in done.stderr
    assert "cannot read" in project.error("patches", "releases")


def test_a_retired_suite_fails_only_the_strict_check(project, debian):
    debian.install("6.12.99-1")
    debian.offer("trixie", "6.12.100-1")
    shutil.rmtree(debian.mirror / "dists/bookworm-backports")
    done = step(project)
    assert done.returncode == 0 and "ok      6.12.100\n" in done.stdout
    assert "bookworm-backports main: " in done.stderr
    assert "bookworm-backports main: " in project.error("patches", "releases")
