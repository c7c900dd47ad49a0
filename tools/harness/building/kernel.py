# SPDX-License-Identifier: GPL-2.0
"""Build a test kernel in the cache, unless it is up to date, and print its directory."""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from harness import host, paths, port

from . import distribution, kbuild, kconfig, series, source, toolchain

# The fragments in tools/config. The last two start from a complete configuration.
FRAGMENTS = {
    "default": ("default", "hooks"),
    "debug": ("default", "kasan", "debug", "hooks", "provoke"),
    "rt": ("default", "rt", "hooks"),
    "btf": ("default", "kasan", "btf", "survey", "drivers", "rings", "hooks", "provoke", "mapped"),
    "marks": ("default", "marks", "hooks"),
    "64k": ("default", "64k", "hooks"),
    "cfi": ("default", "cfi", "hooks"),
    "stock": ("default",),
    "own": ("hooks",),
    "debian": ("debian", "hooks"),
}
NAMES = tuple(FRAGMENTS)
HOOKED = tuple(name for name in NAMES if "hooks" in FRAGMENTS[name])
DISTRIBUTED = ("own", "debian")
FOR_DRIVERS = "btf"

_ONLY_ON_ARM64 = ("64k", "cfi")
_ON_ARM64 = ("default", "stock", "own", *_ONLY_ON_ARM64)
_MODULE_NEEDS = {"CONFIG_MODULES": "y", "CONFIG_RUST": "y"}
_SWITCHES = paths.ROOT / "tools/marks/include"


def is_hooked(name: str) -> bool:
    return name in HOOKED


def _required(name: str) -> kconfig.Config:
    if name not in _ON_ARM64 if port.IS_ARM64 else name in _ONLY_ON_ARM64:
        raise host.Error(f"there is no kernel `{name}` for {port.ARCH}")
    fragments = [it for it in FRAGMENTS[name] if it != "mapped" or it in series.names()]
    if name not in DISTRIBUTED and port.IS_ARM64:
        fragments.insert(1, port.ARCH)
    if name not in DISTRIBUTED and not port.IS_DEFAULT:
        fragments.append(f"linux-{port.LINUX}")
        fragments += [f"linux-{port.LINUX}-{port.ARCH}"] if port.IS_ARM64 else []
        fragments += [f"linux-{port.LINUX}-{name}"] if name == "cfi" else []
    return kconfig.fragments(fragments) | _MODULE_NEEDS


def _given(name: str) -> kconfig.Config | None:
    """The complete configuration that a kernel starts from, unless it is one of the project's."""
    if name == "debian":
        if not port.IS_DEFAULT:
            raise host.Error(f"the kernel `debian` is Linux {port.DEFAULT}; use `own` for another")
        if not distribution.DEBIAN_CLOUD.exists():
            raise host.Error("Debian's configuration is missing; run `tools/setup distribution`")
        return distribution.read(distribution.DEBIAN_CLOUD)
    if name != "own":
        return None
    if not (own := os.environ.get("FIRSTFETCH_CONFIG")):
        raise host.Error("the kernel `own` needs FIRSTFETCH_CONFIG, the path of your .config")
    return distribution.read(Path(own).expanduser())


def _requested(name: str) -> kconfig.Config:
    if (given := _given(name)) is None:
        return _required(name)
    steps = distribution.steps(given, _required(name))
    return given | {option: value for step in steps for option, value in step.options.items()}


def _revision() -> list[str]:
    """What gives a second build of one Linux version a release of its own."""
    if not (number := os.environ.get("FIRSTFETCH_REVISION", "").strip()):
        return []
    if not re.fullmatch("[0-9]{1,9}", number):
        raise host.Error(f"FIRSTFETCH_REVISION must be a whole number, not {number!r}")
    return [f"LOCALVERSION=+{int(number)}"]


def _own_headers(name: str) -> list[Path]:
    return sorted(_SWITCHES.rglob("*.h")) if name == "marks" else []


def _include_first(name: str) -> list[str]:
    """Put a kernel's own headers in its directory, whose path is the same for every checkout."""
    if not _own_headers(name):
        return []
    copy = paths.kernel_dir(name) / "own-headers"
    host.output(["rsync", "-r", "--checksum", "--delete", f"{_SWITCHES}/", copy])
    return [f"NOSTDINC_FLAGS=-nostdinc -I{copy}"]


def _stamp(name: str) -> Path:
    return paths.kernel_dir(name) / "firstfetch.stamp"


def _key(name: str, options: kconfig.Config) -> str:
    tree = source.hooked_key() if is_hooked(name) else source.stock_key()
    wanted = _requested(name) | dict(sorted(options.items()))
    config, headers = kconfig.text(wanted), map(Path.read_bytes, _own_headers(name))
    return host.digest(tree, config, toolchain.key(), *_revision(), *headers)


def _is_current(name: str, options: kconfig.Config) -> bool:
    return (
        paths.kernel_image(name).exists()
        and host.read_stamp(_stamp(name)) == _key(name, options)
        and (source.hooked_is_current() if is_hooked(name) else source.stock_is_current())
    )


def _configure(name: str, make_arguments: host.Command) -> None:
    directory = paths.kernel_dir(name)
    if (given := _given(name)) is None:
        kconfig.generate(directory, make_arguments, "allnoconfig", _required(name))
        kconfig.verify(_required(name), directory / ".config")
    else:
        distribution.configure(directory, make_arguments, given, _required(name))
        distribution.tell_changes(directory)


def _discard_objects(warnings: list[str], tree: Path, directory: Path) -> None:
    """Make the next build repeat these warnings, where it would find nothing to do."""
    for line in warnings:
        if match := re.match(r"([^\s:]+)\.[coS]:", line.removeprefix(f"{tree}/")):
            stem = Path(match[1])
            if not stem.is_absolute():
                (directory / f"{stem}.o").unlink(missing_ok=True)
        elif "modpost" in line:
            (directory / "Module.symvers").unlink(missing_ok=True)


def _build(name: str, options: kconfig.Config) -> None:
    key = _key(name, options)
    tree = source.update_hooked() if is_hooked(name) else source.update_stock()
    directory = paths.kernel_dir(name)
    directory.mkdir(parents=True, exist_ok=True)
    arguments = ["-C", str(tree), *toolchain.MAKE_VARIABLES, f"O={directory}"]
    host.say(f"building the {name} kernel in {directory}")
    if options and _stamp(name).exists():
        # A mistake in them must not cost the kernel that is there.
        with tempfile.TemporaryDirectory() as trial:
            kconfig.extend(Path(shutil.copy(directory / ".config", trial)), arguments, options)
    _stamp(name).unlink(missing_ok=True)
    _configure(name, arguments)
    if options:
        kconfig.extend(directory / ".config", arguments, options)
    try:
        kbuild.make(
            f"the {name} kernel",
            [*arguments, *_revision(), *_include_first(name), paths.IMAGE.name, "modules"],
            toolchain.environment(),
            directory / "firstfetch.log",
        )
    except kbuild.Warnings as warnings:
        # Only the project's own configurations are known to build cleanly.
        if _given(name) is None and not options:
            _discard_objects(warnings.lines, tree, directory)
            raise
    host.write_stamp(_stamp(name), key)


def ensure(name: str, options: kconfig.Config | None = None) -> Path:
    """Return the build directory of a kernel that is ready to boot, with these further options.

    A kernel has one directory whatever they are, so that a change compiles only what it touches.
    """
    options = options or {}
    if not host.builds_allowed():
        if not paths.kernel_image(name).exists():
            raise host.Error(
                f"the {name} kernel is not built, and FIRSTFETCH_NO_KERNEL_BUILD is set"
            )
    elif not _is_current(name, options):
        kbuild.require_plain(paths.CACHE, "set FIRSTFETCH_CACHE to")
        with source.lock():
            if not _is_current(name, options):
                _build(name, options)
    return paths.kernel_dir(name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="default", choices=NAMES)
    print(ensure(parser.parse_args().name))
    return 0
