# SPDX-License-Identifier: GPL-2.0
"""The copyright notices that go with a package: ours, and those of the code that it takes in."""

import gzip
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths
from harness.building import toolchain

from . import staging

_NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
# deny.toml sees to it that every crate offers another licence, which is the one that we take.
_NOT_TAKEN = re.compile("apache", re.IGNORECASE)
_RULE = f"\n{'-' * 78}\n"


@dataclass(frozen=True)
class Contents:
    """Whose code a package holds, besides ours."""

    #: The build directory of the kernel that it has a part of.
    kernel: Path | None = None
    #: The cargo package of its program, and the target if that is not the host.
    program: str | None = None
    triple: str = ""


def _cargo(workspace: Path, *arguments: str) -> str:
    return host.output(["cargo", *arguments, "--locked"], toolchain.environment(), workspace)


def crates(workspace: Path, program: str, triple: str = "") -> list[str]:
    """The notice of each crate that is linked into a program, other than the workspace's own."""
    tree = ["tree", f"--package={program}", "--edges=normal,no-proc-macro", "--prefix=none"]
    listing = _cargo(workspace, *tree, *([f"--target={triple}"] if triple else []))
    linked = {tuple(line.split()[:2]) for line in listing.splitlines()}
    metadata = json.loads(_cargo(workspace, "metadata", "--format-version=1"))
    notices = []
    for crate in sorted(metadata["packages"], key=lambda crate: (crate["name"], crate["version"])):
        name, version = crate["name"], crate["version"]
        if (name, f"v{version}") not in linked or crate["id"] in metadata["workspace_members"]:
            continue
        top = Path(crate["manifest_path"]).parent
        # A crate that links C code carries that code's notice beside it.
        files = top.rglob("*") if crate["links"] else top.iterdir()
        texts = [
            file.read_text(encoding="utf-8-sig", errors="replace").strip()
            for file in sorted(files)
            if file.is_file() and _NOTICE.match(file.name) and not _NOT_TAKEN.search(file.name)
        ]
        if not texts:
            raise host.Error(f"the crate {name} {version} has no licence file to pass on")
        heading = f"This package contains the crate {name} {version} ({crate['license']})."
        authors = [f"Its authors: {', '.join(crate['authors'])}"] if crate["authors"] else []
        notices.append("\n\n".join([heading, *authors, *texts]) + "\n")
    return notices


def _rust_files() -> list[Path]:
    """Where rustup's toolchains, its older ones, and Debian's keep their notices."""
    env = toolchain.environment()
    sysroot = Path(host.output(["rustc", "--print", "sysroot"], env, paths.ROOT).strip())
    for names in (
        ("rust/COPYRIGHT-library.html", "rust/licenses/MIT.txt", "rust/licenses/Unicode-3.0.txt"),
        ("rust/COPYRIGHT", "rust/LICENSE-MIT"),
        ("rustc-web/copyright",),
        ("rustc/copyright",),
    ):
        files = [sysroot / "share/doc" / name for name in names]
        if files[0].is_file():
            return [file for file in files if file.is_file()]
    raise host.Error(f"the packages need Rust's copyright notices, which {sysroot}/share/doc lacks")


def _linux_licences(kdir: Path) -> bytes:
    # A build in a separate directory has a link to its source.
    source = kdir / "source" if (kdir / "source").is_dir() else kdir
    files = [source / "COPYING", *sorted(source.glob("LICENSES/*/*"))]
    return b"".join(
        f"{_RULE}{file.relative_to(source)}{_RULE}".encode() + file.read_bytes() for file in files
    )


def _put_compressed(path: Path, content: bytes) -> None:
    staging.put(path.with_name(f"{path.name}.gz"), gzip.compress(content, mtime=0))


def _own_text(names: Sequence[str]) -> str:
    return "\n".join((paths.PACKAGING / name).read_text() for name in names)


def stage(directory: Path, contents: Contents, changelog: str) -> None:
    """Fill a package's directory under /usr/share/doc."""
    _put_compressed(directory / "changelog", changelog.encode())
    names = ["copyright"]
    if contents.kernel:
        names.append("copyright-linux")
        _put_compressed(directory / "linux-licences", _linux_licences(contents.kernel))
    if contents.kernel or contents.program:
        names.append("copyright-rust")
        for file in _rust_files():
            _put_compressed(directory / "rust" / file.name, file.read_bytes())
    linked = crates(paths.ROOT, contents.program, contents.triple) if contents.program else []
    staging.put(directory / "copyright", f"{_RULE}\n".join([_own_text(names), *linked]))
