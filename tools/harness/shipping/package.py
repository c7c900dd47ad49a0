# SPDX-License-Identifier: GPL-2.0
"""Make Debian packages of a hooked kernel, the module and the command, in build/packages."""

import argparse
import getpass
import os
import shutil
import string
import tempfile
import time
import tomllib
from pathlib import Path

from harness import host, paths

from . import staging

OUTPUT = paths.BUILD / "packages"


class _Template(string.Template):
    """Shell scripts have their own use for `$`."""

    delimiter = "%%"


def _libraries(program: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        staging.put(Path(scratch, "debian/control"), "")
        found = host.output(["dpkg-shlibdeps", "-O", program], cwd=Path(scratch))
    return found.strip().removeprefix("shlibs:Depends=")


def _variables(product: staging.Product) -> dict[str, str]:
    manifest = tomllib.loads((paths.ROOT / "Cargo.toml").read_text())
    version = manifest["workspace"]["package"]["version"]
    # A module fits one build of its kernel, so each build gets a version of its own.
    built = time.gmtime((product.target.kdir / "arch/x86/boot/bzImage").stat().st_mtime)
    flavour = product.release.lower().replace("_", "-").removesuffix("-firstfetch")
    name = os.environ.get("DEBFULLNAME") or getpass.getuser()
    address = os.environ.get("DEBEMAIL") or f"{getpass.getuser()}@localhost"
    return {
        "version": version,
        "kernel_version": f"{version}+{time.strftime('%Y%m%d%H%M%S', built)}",
        "release": product.release,
        "flavour": flavour,
        "maintainer": f"{name} <{address}>",
        "libraries": _libraries(product.command),
    }


def _pack(root: Path, templates: Path, variables: dict[str, str], output: Path) -> None:
    files = sorted(path for path in root.rglob("*") if path.is_file())
    size = sum(file.stat().st_size for file in files) // 1024 + 1
    for template in templates.iterdir():
        text = _Template(template.read_text()).substitute(variables, size=size)
        staging.put(root / "DEBIAN" / template.name, text, 0o755 if text[:2] == "#!" else 0o644)
    name = (root / "DEBIAN/control").read_text().split()[1]
    staging.put(root / "usr/share/doc" / name / "copyright", paths.PACKAGING / "copyright")
    sums = host.output(["md5sum", *(file.relative_to(root) for file in files)], cwd=root)
    staging.put(root / "DEBIAN/md5sums", sums)
    host.output(["dpkg-deb", "--root-owner-group", "--build", root, output])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    staging.add_kernel_options(parser)
    product = staging.build(parser.parse_args())
    variables = _variables(product)
    with tempfile.TemporaryDirectory(dir=paths.BUILD) as name:
        scratch = Path(name)
        staging.stage_kernel(product, scratch / "kernel")
        staging.stage_module(product, scratch / "module")
        staging.stage_command(product, scratch / "command/usr")
        staging.stage_boot_files(scratch / "command")
        (scratch / "output").mkdir()
        for part in ("kernel", "module", "command"):
            _pack(scratch / part, paths.PACKAGING / part, variables, scratch / "output")
        shutil.rmtree(OUTPUT, ignore_errors=True)
        (scratch / "output").rename(OUTPUT)
    print(*sorted(OUTPUT.iterdir()), sep="\n")
    return 0
