# SPDX-License-Identifier: GPL-2.0
"""Find or install a Rust toolchain that the kernel accepts."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from harness import host, paths, port
from harness.building import source, toolchain

from . import apt

BINDGEN = "0.72.1"
CARGO_DENY = "0.19.0"

_OLDEST_RUSTC = (1, 85)
_OLDEST_BINDGEN = (0, 69) if port.IS_DEFAULT else (0, 72)
_DEBIAN_PACKAGES = ("rustc-web", "rust-web-src", "rust-web-clippy", "rustfmt-web", "cargo-web")
_PROGRAMS = ("rustc", "rustdoc", "rustfmt", "clippy-driver", "cargo", "cargo-clippy", "cargo-fmt")
_STAMP = paths.PORT_CACHE / "tools/rust.stamp"


def _at_least(tool: str, oldest: tuple[int, int]) -> bool:
    match = re.search(r"(\d+)\.(\d+)", toolchain.version(tool) or "")
    return match is not None and (int(match[1]), int(match[2])) >= oldest


def _missing_components() -> list[str]:
    sysroot = host.probe(["rustc", "--print", "sysroot"], toolchain.environment())
    library = os.environ.get("RUST_LIB_SRC") or f"{sysroot}/lib/rustlib/src/rust/library"
    present = {
        "rust-src": Path(library, "core/src/lib.rs").exists(),
        "cargo": toolchain.version("cargo"),
        "clippy": toolchain.version("clippy-driver"),
        "rustfmt": toolchain.version("rustfmt"),
    }
    return [component for component, found in present.items() if not found]


def _complete_own() -> bool:
    """Report whether the toolchain on PATH will do, after adding what rustup can add."""
    if not _at_least("rustc", _OLDEST_RUSTC):
        return False
    if (components := _missing_components()) and shutil.which("rustup"):
        host.say(f"adding rustup components: {' '.join(components)}")
        host.probe(["rustup", "component", "add", *components])
    return not _missing_components()


def _use_debians() -> None:
    advice = "install Rust {}.{} or later, with rust-src, clippy and rustfmt".format(*_OLDEST_RUSTC)
    if not apt.available():
        raise host.Error(advice)
    host.say("PATH has no Rust toolchain that can build the kernel; using Debian's")
    if packages := apt.missing(_DEBIAN_PACKAGES):
        try:
            apt.install(packages)
        except host.Error as error:
            raise host.Error(f"{error}\n{advice}, for instance with rustup") from None
    # These links come before the user's own toolchain on the build's PATH.
    (paths.TOOLS / "bin").mkdir(parents=True, exist_ok=True)
    for program in _PROGRAMS:
        link = paths.TOOLS / "bin" / program
        link.unlink(missing_ok=True)
        link.symlink_to(f"/usr/bin/{program}")


def _cargo_install(crate: str) -> None:
    host.say(f"installing {crate} into {paths.TOOLS}")
    install = ["cargo", "install", "--locked", "--root", str(paths.TOOLS)]
    host.run([*install, crate], toolchain.environment())


def _ensure_bindgen() -> None:
    if not _at_least("bindgen", _OLDEST_BINDGEN):
        _cargo_install(f"bindgen-cli@{BINDGEN}")


def ensure_cargo_deny() -> None:
    """Debian lacks it, and it takes minutes to compile, so conda-forge's build comes first."""
    program = paths.TOOLS / "bin/cargo-deny"
    if program.exists():
        return
    if not shutil.which("micromamba"):
        _cargo_install(f"cargo-deny@{CARGO_DENY}")
        return
    prefix = paths.TOOLS / "cargo-deny"
    host.say(f"installing cargo-deny {CARGO_DENY} into {prefix}")
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix)]
    host.run([*create, "--override-channels", "-c", "conda-forge", f"cargo-deny={CARGO_DENY}"])
    program.parent.mkdir(exist_ok=True)
    program.unlink(missing_ok=True)
    program.symlink_to(prefix / "bin/cargo-deny")


def _ask_kernel() -> None:
    if host.builds_allowed() and not source.stock_is_current():
        with source.lock():
            source.update_stock()
    if not paths.STOCK_SOURCE.is_dir():
        return
    with tempfile.TemporaryDirectory() as scratch:
        make = ["make", "-s", "-C", str(paths.STOCK_SOURCE), f"O={scratch}"]
        host.output([*make, *toolchain.MAKE_VARIABLES, "rustavailable"], toolchain.environment())


def ensure_target() -> None:
    """The standard library for the guest's programs. The kernel builds its own."""
    query = ["rustc", "--print", "target-libdir", "--target", toolchain.ARM64_TARGET]
    if Path(host.output(query, toolchain.environment()).strip()).is_dir():
        return
    if not shutil.which("rustup"):
        raise host.Error(f"install Rust's standard library for {toolchain.ARM64_TARGET}")
    host.run(["rustup", "target", "add", toolchain.ARM64_TARGET])


def ensure() -> None:
    if host.read_stamp(_STAMP) == toolchain.key() and not _missing_components():
        return
    own = _complete_own()
    if not own:
        _use_debians()
    _ensure_bindgen()
    try:
        _ask_kernel()
    except host.Error as error:
        if not own or "rustavailable" not in str(error):
            raise
        host.say(str(error))
        _use_debians()
        _ask_kernel()
    host.write_stamp(_STAMP, toolchain.key())
