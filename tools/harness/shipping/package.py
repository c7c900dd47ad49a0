# SPDX-License-Identifier: GPL-2.0
"""Make Debian packages of a hooked kernel, the module and the command, in build/packages."""

import argparse
import getpass
import hashlib
import os
import re
import shutil
import string
import tempfile
import time
import tomllib
from pathlib import Path

from harness import host, paths, port
from harness.setup import root as guest_root

from . import staging

OUTPUT = paths.BUILD / "packages"
_ARCHITECTURE = "arm64" if port.IS_ARM64 else "amd64"


class _Template(string.Template):
    """Shell scripts have their own use for `$`."""

    delimiter = "%%"


def _libraries(root: Path) -> str:
    """The packages that the programs under `root` need."""
    programs = [
        file
        for file in root.rglob("*")
        if file.is_file() and os.access(file, os.X_OK) and file.read_bytes()[:4] == b"\x7fELF"
    ]
    if port.IS_ARM64:
        return guest_root.packages_needed_by(programs)
    with tempfile.TemporaryDirectory() as scratch:
        staging.put(Path(scratch, "debian/control"), "")
        found = host.output(["dpkg-shlibdeps", "-O", *programs], cwd=Path(scratch))
    return found.strip().removeprefix("shlibs:Depends=")


def _variables(product: staging.Product, scratch: Path) -> dict[str, str]:
    manifest = tomllib.loads((paths.ROOT / "Cargo.toml").read_text())

    def version(base: str, moment: float) -> str:
        return f"{base}+{time.strftime('%Y%m%d%H%M%S', time.gmtime(moment))}"

    release = product.release.lower().replace("_", "-")
    base, plus, revision = re.split(r"(\+|$)(?=\d*$)", release, maxsplit=1)
    linux = re.split(r"[^\d.]", release)[0]
    built = (product.target.kdir / paths.IMAGE).stat().st_mtime
    name = os.environ.get("DEBFULLNAME") or getpass.getuser()
    address = os.environ.get("DEBEMAIL") or f"{getpass.getuser()}@localhost"
    return {
        # apt takes a package only if its version has risen, so each run gets one of its own.
        "version": version(manifest["workspace"]["package"]["version"], time.time()),
        # A module fits one build of its kernel. `apt autoremove` keeps the kernels whose packages
        # have the highest versions, so these must rank among Debian's own.
        "kernel_version": version(linux, built),
        "architecture": _ARCHITECTURE,
        "release": product.release,
        "flavour": base.removesuffix("-firstfetch") + plus + revision,
        "kernel": f"{base.removesuffix('-firstfetch')}-firstfetch{plus}{revision}",
        "maintainer": f"{name} <{address}>",
        "libraries": _libraries(scratch / "command"),
        "lockstep_libraries": _libraries(scratch / "lockstep"),
        "header_libraries": _libraries(scratch / "headers"),
        "compilers": ", ".join(staging.compiler_packages(product.config)),
    }


def _pack(root: Path, templates: Path, variables: dict[str, str], output: Path) -> None:
    size = sum(file.lstat().st_size for file in root.rglob("*")) // 1024 + 1
    texts = {
        template.name: _Template(template.read_text()).substitute(variables, size=size)
        for template in templates.iterdir()
    }
    name = texts["control"].split()[1]
    staging.put(root / "usr/share/doc" / name / "copyright", paths.PACKAGING / "copyright")
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    texts["md5sums"] = "".join(
        f"{hashlib.md5(file.read_bytes()).hexdigest()}  {file.relative_to(root)}\n"
        for file in sorted(files)
    )
    for control, text in texts.items():
        staging.put(root / "DEBIAN" / control, text, 0o755 if text[:2] == "#!" else 0o644)
    # With xz, a gigabyte of debug information would take ten minutes.
    host.output(["dpkg-deb", "--root-owner-group", "-Zzstd", "--build", root, output])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    staging.add_kernel_options(parser)
    product = staging.build(parser.parse_args(), may_provoke=False)
    with tempfile.TemporaryDirectory(dir=paths.BUILD) as name:
        scratch = Path(name)
        parts = ["kernel", "module", "command", "headers", "kernel-meta", "headers-meta"]
        staging.stage_kernel(product, scratch / "kernel")
        staging.stage_module(product, scratch / "module")
        staging.stage_command(product, scratch / "command/usr")
        staging.stage_boot_files(scratch / "command")
        staging.stage_lockstep(product, scratch / "lockstep/usr")
        parts += ["lockstep"] if product.lockstep else []
        staging.stage_headers(product, scratch / "headers")
        if product.config.get("CONFIG_DEBUG_INFO") == "y":
            staging.stage_debug(product, scratch / "debug")
            parts += ["debug", "debug-meta"]
        else:
            host.say("the kernel has no debug information, so there is no debug package")
        variables = _variables(product, scratch)
        (scratch / "output").mkdir()
        for part in parts:
            _pack(scratch / part, paths.PACKAGING / part, variables, scratch / "output")
        shutil.rmtree(OUTPUT, ignore_errors=True)
        (scratch / "output").rename(OUTPUT)
    print(*sorted(OUTPUT.iterdir()), sep="\n")
    return 0
