# SPDX-License-Identifier: GPL-2.0
"""Make Debian packages of a hooked kernel, the module and the command, in build/packages."""

import argparse
import email.utils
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
from harness.building import source, toolchain
from harness.setup import root as guest_root

from . import linux, notices, staging

OUTPUT = paths.BUILD / "packages"
_ARCHITECTURE = "arm64" if port.IS_ARM64 else "amd64"


class _Template(string.Template):
    """Shell scripts have their own use for `$`."""

    delimiter = "%%"


def _programs(root: Path) -> list[Path]:
    return [
        file
        for file in root.rglob("*")
        if file.is_file() and os.access(file, os.X_OK) and file.read_bytes()[:4] == b"\x7fELF"
    ]


def _libraries(root: Path) -> str:
    """The packages that the programs under `root` need."""
    programs = _programs(root)
    if port.IS_ARM64:
        return guest_root.packages_needed_by(programs)
    with tempfile.TemporaryDirectory() as scratch:
        staging.put(Path(scratch, "debian/control"), "")
        found = host.output(["dpkg-shlibdeps", "-O", *programs], cwd=Path(scratch))
    return found.strip().removeprefix("shlibs:Depends=")


def _maintainer() -> str:
    """As for Debian's own tools, DEBEMAIL may have the form `Name <address>`."""
    typed = os.environ.get("DEBEMAIL", "").strip() or "firstfetch@example.invalid"
    name, address = email.utils.parseaddr(typed)
    name = os.environ.get("DEBFULLNAME", "").strip() or name or "The firstfetch authors"
    if not typed.isprintable() or not re.fullmatch(r"[^\s@<>]+@[^\s@<>]+", address):
        raise host.Error(f"DEBEMAIL must be an e-mail address, not {typed!r}")
    if not name.isprintable() or {"<", ">"} & set(name):
        raise host.Error(f"DEBFULLNAME must be a name on one line, not {name!r}")
    # A comma would part two maintainers.
    return f'"{name.strip(chr(34))}" <{address}>' if "," in name else f"{name} <{address}>"


def _commit() -> str:
    """The source that the packages are built from, as far as git can tell."""
    git = ["git", f"--git-dir={paths.ROOT / '.git'}", f"--work-tree={paths.ROOT}"]
    found = host.probe([*git, "describe", "--always", "--exclude=*", "--dirty=, with changes"])
    return f"at commit {found}" if found else "outside version control"


def _variables(product: staging.Product, scratch: Path, maintainer: str) -> dict[str, str]:
    manifest = tomllib.loads((paths.ROOT / "Cargo.toml").read_text())

    def version(base: str, moment: float) -> str:
        return f"{base}+{time.strftime('%Y%m%d%H%M%S', time.gmtime(moment))}"

    release = product.release.lower().replace("_", "-")
    base, plus, revision = re.split(r"(\+|$)(?=\d*$)", release, maxsplit=1)
    upstream = re.split(r"[^\d.]", release)[0]
    built = (product.target.kdir / paths.IMAGE).stat().st_mtime
    return {
        # apt takes a package only if its version has risen, so each run gets one of its own.
        "version": version(manifest["workspace"]["package"]["version"], time.time()),
        # A module fits one build of its kernel. `apt autoremove` keeps the kernels whose packages
        # have the highest versions, so these must rank among Debian's own.
        "kernel_version": version(upstream, built),
        "architecture": _ARCHITECTURE,
        "release": product.release,
        "flavour": base.removesuffix("-firstfetch") + plus + revision,
        "kernel": f"{base.removesuffix('-firstfetch')}-firstfetch{plus}{revision}",
        "maintainer": maintainer,
        "commit": _commit(),
        "date": email.utils.formatdate(localtime=True),
        "libraries": _libraries(scratch / "command"),
        "lockstep_libraries": _libraries(scratch / "lockstep"),
        "header_libraries": _libraries(scratch / "headers"),
        "compilers": ", ".join(linux.compiler_packages(product.config)),
    }


def _contents(product: staging.Product, part: str) -> notices.Contents:
    if part == "command":
        triple = toolchain.ARM64_TARGET if port.IS_ARM64 else ""
        return notices.Contents(program="firstfetch", triple=triple)
    if part == "lockstep":
        return notices.Contents(program="lockstep")
    return notices.Contents(kernel=None if part.endswith("-meta") else product.target.kdir)


def _pack(
    root: Path, templates: Path, variables: dict[str, str], contents: notices.Contents, output: Path
) -> None:
    def fill(template: Path, **more: object) -> str:
        return _Template(template.read_text()).substitute(variables, **more)

    fields = email.message_from_string(fill(templates / "control", size=0))
    name, version = fields["Package"], fields["Version"]
    changelog = fill(paths.PACKAGING / "changelog", name=name, version=version)
    notices.stage(root / "usr/share/doc" / name, contents, changelog)
    # Kbuild installs to /lib, which is a link that Debian 13 allows no package to write through.
    if (root / "lib/modules").exists():
        os.renames(root / "lib/modules", root / "usr/lib/modules")

    size = sum(file.lstat().st_size for file in root.rglob("*")) // 1024 + 1
    texts = {template.name: fill(template, size=size) for template in templates.iterdir()}
    # The kernel's own maintainer scripts run after ours.
    for script in root.glob("DEBIAN/*"):
        texts[script.name] = texts.get(script.name, "") + script.read_text()
        script.unlink()
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    texts["md5sums"] = "".join(
        f"{hashlib.md5(file.read_bytes()).hexdigest()}  {file.relative_to(root)}\n"
        for file in sorted(files)
    )
    for control, text in texts.items():
        staging.put(root / "DEBIAN" / control, text, 0o755 if text[:2] == "#!" else 0o644)
    # Debian allows no zstd. At xz's usual level, a gigabyte of debug information takes ten minutes.
    host.output(["dpkg-deb", "--root-owner-group", "-Zxz", "-z1", "--build", root, output])


def _make(product: staging.Product, maintainer: str) -> None:
    with tempfile.TemporaryDirectory(dir=paths.BUILD) as name:
        scratch = Path(name)
        parts = ["kernel", "module", "command", "headers", "kernel-meta", "headers-meta"]
        linux.stage_image(product, scratch / "kernel")
        staging.stage_module(product, scratch / "module")
        staging.stage_command(product, scratch / "command/usr")
        staging.stage_boot_files(scratch / "command")
        staging.stage_lockstep(product, scratch / "lockstep/usr")
        parts += ["lockstep"] if product.lockstep else []
        linux.stage_headers(product, scratch / "headers")
        strip = "llvm-strip" if port.IS_ARM64 else "strip"
        host.output([strip, *_programs(scratch)], product.target.env)
        if product.config.get("CONFIG_DEBUG_INFO") == "y":
            linux.stage_debug(product, scratch / "debug")
            parts += ["debug", "debug-meta"]
        else:
            host.say("the kernel has no debug information, so there is no debug package")
        variables = _variables(product, scratch, maintainer)
        (scratch / "output").mkdir()
        for part in parts:
            contents = _contents(product, part)
            _pack(scratch / part, paths.PACKAGING / part, variables, contents, scratch / "output")
        shutil.rmtree(OUTPUT, ignore_errors=True)
        (scratch / "output").rename(OUTPUT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    staging.add_kernel_options(parser)
    args = parser.parse_args()
    maintainer = _maintainer()
    _make(staging.build(args, may_provoke=False), maintainer)
    print(*sorted(OUTPUT.iterdir()), sep="\n", flush=True)
    # A kernel in KDIR is not built from the source that set-up chose.
    if not args.kdir and (behind := source.behind()):
        host.say(f"WARNING: {behind}")
    return 0
