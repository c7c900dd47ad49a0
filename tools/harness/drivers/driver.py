# SPDX-License-Identifier: GPL-2.0
"""Build a copy of a driver against a kit, in the way that its own files describe."""

import argparse
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths
from harness.building import kbuild, toolchain

from .kit import Kit, install_module

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_BUILD_FILE = re.compile(r"(GNU)?[Mm]akefile.*|Kbuild.*|.*\.ma?k|dkms\.conf")
# Where build files look for a kernel.
_KERNEL_PLACES = re.compile(rb"(/usr)?(/lib/modules\b)|(/usr/src/(linux-headers-|kernels/))")
# Those that leave it to their caller take it from one of these.
_KERNEL_VARIABLES = ("KDIR", "KERNELDIR", "KERNEL_DIR", "KERNEL_SRC", "KERNEL_SOURCE", "KSRC")
_REMEDIES = (
    "--config gives the kernel an option, --make gives the build a variable, "
    "and --skip leaves one module out"
)
_UNAME = """#!/bin/sh
case $* in
-r | --kernel-release) echo {release} ;;
*) exec {uname} "$@" ;;
esac
"""


@dataclass(frozen=True)
class Workspace:
    """A directory in the cache that holds one check."""

    root: Path
    kit: Kit

    @property
    def source(self) -> Path:
        return self.root / "source"

    @property
    def results(self) -> Path:
        """The only directory of the host's that the guest can write to."""
        return self.root / "results"

    @property
    def system(self) -> Path:
        """The part of a machine's root that has its kernel's headers and modules."""
        return self.root / "system"

    @property
    def modules(self) -> Path:
        return self.system / "lib/modules" / self.kit.release


@dataclass(frozen=True)
class Driver:
    directory: Path
    #: Each is NAME=VALUE, as on make's command line.
    variables: Sequence[str] = ()
    #: The names of modules that are not to be built.
    skipped: Sequence[str] = ()
    #: Files that may lie in the directory, and are no part of the driver.
    strangers: Sequence[Path] = ()


def variable(text: str) -> str:
    """The type of a command-line argument for make."""
    if not re.fullmatch(r"[^\s=-][^\s=]*=.*", text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return text.strip()


def module_name(text: str) -> str:
    """The kernel's name for a module, given that or its file."""
    return Path(text.strip()).name.partition(".")[0].replace("-", "_")


def require_build_files(directory: Path) -> None:
    if not any((directory / name).is_file() for name in ("dkms.conf", "Kbuild", *_MAKEFILES)):
        raise host.Error(f"{directory} has no Kbuild file, Makefile or dkms.conf")


def _copy(directory: Path, place: Path, unwanted: Sequence[Path]) -> None:
    """A link that leads out of the directory is followed, so that nothing is written through it."""
    inside = [path for path in unwanted if directory in path.parents]
    names = (re.sub(r"[][*?\\]", r"[\g<0>]", str(it.relative_to(directory))) for it in inside)
    excludes = [f"--exclude={name}" for name in (".git", "*.ko", *(f"/{it}" for it in names))]
    options = ["-rlpt", "--chmod=u+w", "--copy-unsafe-links", "--info=nonreg0", *excludes]
    # Status 23 is for a link that leads nowhere, or a file that cannot be read. rsync names it.
    script = 'rsync "$@" || [ $? = 23 ]'
    host.run(["sh", "-c", script, "copy", *options, f"{directory}/", place])


def _pose_as_installed(work: Workspace) -> dict[str, str]:
    """Make the copy's build files find the kit's kernel where they look for the running one."""
    release, headers = work.kit.release, work.kit.headers
    shutil.copytree(work.kit.modules, work.modules, copy_function=os.symlink)
    sources = work.system / "usr/src"
    (sources / "kernels").mkdir(parents=True)
    links = (sources / f"linux-headers-{release}", sources / "kernels" / release)
    for link in (*links, work.modules / "build", work.modules / "source"):
        link.symlink_to(headers)

    prefix = os.fsencode(work.system)
    for file in work.source.rglob("*"):
        if _BUILD_FILE.fullmatch(file.name) and file.is_file() and not file.is_symlink():
            old, times = file.read_bytes(), file.stat()
            file.write_bytes(_KERNEL_PLACES.sub(lambda it: prefix + (it[2] or it[3]), old))
            os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))

    uname = work.system / "bin/uname"
    uname.parent.mkdir()
    real = shlex.quote(shutil.which("uname") or "/bin/uname")
    uname.write_text(_UNAME.format(release=shlex.quote(release), uname=real))
    uname.chmod(0o755)
    env = toolchain.environment() | dict.fromkeys(_KERNEL_VARIABLES, str(headers))
    env["PATH"] = f"{uname.parent}{os.pathsep}{env['PATH']}"
    return env | {"PWD": str(work.source)}


def _make_settings(driver: Driver) -> dict[str, str]:
    """They reach each make that the build runs, however it is started."""
    words = (re.sub(r"[\s\\]", r"\\\g<0>", it).replace("$", "$$") for it in driver.variables)
    return {
        "MAKEFLAGS": " ".join([f"-j{host.cpu_count()}", "--", *words]),
        "FIRSTFETCH_SKIP": " ".join(driver.skipped),
    }


def _has_rules(source: Path, env: host.Environment) -> bool:
    """A Makefile that only lists objects is for Kbuild to read."""
    script = "LC_ALL=C make --print-data-base --question .DEFAULT 2>&1 || true"
    listing = host.output(["sh", "-c", script], env, source)
    goal = re.search(r"^\.DEFAULT_GOAL :?= *(\S+)", listing, re.MULTILINE)
    return goal is not None and not goal[1].endswith("clean")


def _ways(work: Workspace, env: host.Environment) -> list[host.Command]:
    if (work.source / "dkms.conf").is_file():
        return [[Path(__file__).with_name("dkms.sh"), work.kit.release, work.root / "dkms"]]
    direct = ["make", "-C", str(work.kit.headers), f"M={work.source}", "modules"]
    return [["make"], direct] if _has_rules(work.source, env) else [direct]


def _compile(work: Workspace, env: host.Environment) -> dict[str, Path]:
    for command in _ways(work, env):
        try:
            in_copy: host.Command = ["env", f"--chdir={work.source}", *command]
            kbuild.run("the driver", in_copy, env, work.root.with_suffix(".log"))
        except kbuild.Warnings:
            pass
        except host.Error as error:
            raise host.Error(f"{error}\n{_REMEDIES}") from None
        if files := sorted(work.source.rglob("*.ko")):
            return {module_name(file.name): file for file in files}
    raise host.Error(f"the build made no module\n{_REMEDIES}")


def build(driver: Driver, work: Workspace) -> dict[str, Path]:
    """Return the file of each module by its name. They are in `work.modules` too."""
    _copy(driver.directory, work.source, [paths.ROOT, paths.CACHE, *driver.strangers])
    env = _pose_as_installed(work) | _make_settings(driver)
    host.say(f"building {driver.directory} for Linux {work.kit.release}")
    modules = _compile(work, env)
    for name, file in modules.items():
        if (place := work.modules / f"updates/{name}.ko").exists():
            raise host.Error(f"the driver must not have a module called {name}")
        install_module(file, place, env)
    host.output(["depmod", "--config=/dev/null", "-b", work.system, work.kit.release], env)
    # The tests may clean the copy, and the lines are looked up after them.
    kept = work.root / "debug"
    kept.mkdir()
    return {name: shutil.copyfile(file, kept / f"{name}.ko") for name, file in modules.items()}
