# SPDX-License-Identifier: GPL-2.0
"""Build firstfetch.ko and the tests' modules in build/KERNEL, from a copy of their sources."""

import argparse
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths, port

from . import kbuild, kconfig, kernel, toolchain


@dataclass(frozen=True)
class Module:
    name: str
    directory: str
    sources: tuple[str, ...]


MODULES = {
    "firstfetch": Module(
        "firstfetch.ko", ".", ("Kbuild", "Cargo.toml", "module", "rust/src", "rust/settings/src")
    ),
    "fixture": Module("firstfetch_fixture.ko", "selftests/fixture", ("selftests/fixture",)),
    "example": Module("twice.ko", "examples/driver", ("examples/driver",)),
    "readers": Module("readers.ko", "selftests/readers", ("selftests/readers",)),
    "rebuilt": Module("twice.ko", "selftests/rebuilt", ("selftests/rebuilt", "examples/driver")),
}
if not port.IS_ARM64:
    MODULES["stale-int3"] = Module("stale_int3.ko", "tools/stale-int3", ("tools/stale-int3",))

#: The files of a kernel's build that depmod reads beside its modules.
INDEXES = ("modules.order", "modules.builtin", "modules.builtin.modinfo")

# Kbuild writes these next to the copied sources.
_OUTPUTS = (
    *("*.o", "*.ko", "*.mod", "*.mod.c", ".*", "modules.order", "Module.symvers"),
    *("*_generated.rs", "*_generated.h"),
)


@dataclass(frozen=True)
class Target:
    """A kernel build tree, and how to compile for it."""

    kdir: Path
    variables: Sequence[str]
    env: host.Environment


def _compiler(config: kconfig.Config) -> tuple[Sequence[str], host.Environment]:
    """Choose the compiler that a kernel was configured with."""
    if config.get("CONFIG_CC_IS_CLANG") == "y":
        env = toolchain.environment(int(config["CONFIG_CLANG_VERSION"]) // 10000)
        return (["LLVM=1"] if config.get("CONFIG_LD_IS_LLD") == "y" else ["CC=clang"]), env
    env = toolchain.environment()
    major = int(config.get("CONFIG_GCC_VERSION", "0")) // 10000
    versioned = f"gcc-{major}"
    same = toolchain.version("gcc", env) == config.get("CONFIG_CC_VERSION_TEXT", "").strip('"')
    if same or not shutil.which(versioned, path=env["PATH"]):
        return [], env
    return [f"CC={versioned}"], env


def inspect_kernel(kdir: Path) -> Target:
    """Say in one line what Kbuild would say in a page of compiler errors."""
    if not (kdir / ".config").is_file():
        raise host.Error(f"{kdir} is not a kernel build directory: it has no .config")
    config = kconfig.read([kdir / ".config"])
    if config.get("CONFIG_FIRSTFETCH") != "y":
        raise host.Error(
            f"the kernel in {kdir} has no firstfetch hooks: apply core-hooks.patch, "
            "set CONFIG_FIRSTFETCH=y and rebuild it (see docs/install.md)"
        )
    if config.get("CONFIG_RUST") != "y":
        raise host.Error(f"the kernel in {kdir} lacks Rust support: rebuild it with CONFIG_RUST=y")
    if not all((kdir / name).exists() for name in ("Module.symvers", "rust/libkernel.rmeta")):
        raise host.Error(
            f"{kdir} is not a complete kernel build: a Rust module needs the tree in which "
            f"`make {paths.IMAGE.name} modules` ran, and headers are not enough"
        )
    if (config.get("CONFIG_ARM64") == "y") != port.IS_ARM64:
        raise host.Error(f"the kernel in {kdir} is not for {port.ARCH}; name its own with ARCH=")
    variables, env = _compiler(config)
    if port.IS_ARM64:
        variables = [*variables, "ARCH=arm64"]
    wanted = config.get("CONFIG_RUSTC_VERSION_TEXT", "").strip('"')
    found = toolchain.version("rustc", env)
    if wanted and found != wanted:
        raise host.Error(
            f"the kernel in {kdir} was built with {wanted}, but PATH has {found or 'no rustc'}: "
            "a module needs the same compiler as its kernel"
        )
    return Target(kdir, variables, env)


def release(kdir: Path) -> str:
    return (kdir / "include/config/kernel.release").read_text().strip()


def in_tree(kdir: Path) -> list[Path]:
    """The kernel's own modules."""
    names = (kdir / "modules.order").read_text().split()
    return [(kdir / name).with_suffix(".ko") for name in names]


def _key(module: Module, target: Target) -> str:
    symbols = (target.kdir / "Module.symvers").stat().st_mtime_ns
    return host.digest(
        f"{target.kdir} {symbols}",
        (target.kdir / ".config").read_bytes(),
        host.read_stamp(target.kdir / "firstfetch.stamp") or "",
        str(paths.ROOT),
        host.digest_files(paths.ROOT / name for name in module.sources),
    )


def _build(module: Module, target: Target, tree: Path, variables: Sequence[str]) -> None:
    for name in module.sources:
        if not (paths.ROOT / name).exists():
            raise host.Error(f"cannot build {module.name}: {paths.ROOT / name} is missing")
    directory = tree / module.directory
    stamp = directory / f".{module.name}.stamp"
    key = _key(module, target)
    if host.read_stamp(stamp) == key and (directory / module.name).exists():
        return
    host.say(f"building {directory / module.name}")
    stamp.unlink(missing_ok=True)
    excludes = [f"--exclude={pattern}" for pattern in _OUTPUTS]
    copy = ["rsync", "-rlptR", "--checksum", "--delete", *excludes, *module.sources, f"{tree}/"]
    host.output(copy, cwd=paths.ROOT)
    arguments = ["-C", str(target.kdir), *target.variables, *variables, f"M={directory}", "modules"]
    try:
        kbuild.make(module.name, arguments, target.env, tree / f"{module.name}.log")
    except kbuild.Warnings:
        # Otherwise the next build would find nothing to do, and pass.
        for stale in directory.rglob("*.o"):
            stale.unlink()
        raise
    host.write_stamp(stamp, key)


def build(kdir: Path, name: str, modules: Sequence[str], variables: Sequence[str] = ()) -> None:
    """Build modules against `kdir`, in build/`name`."""
    target = inspect_kernel(kdir)
    tree = paths.BUILD / name
    kbuild.require_plain(tree, "use")
    with host.locked(tree / ".lock", "another module build"):
        for module in modules:
            _build(MODULES[module], target, tree, variables)


def build_for_package(kdir: Path, name: str) -> str:
    """Build firstfetch.ko without fault injection, and return its directory's name."""
    inspect_kernel(kdir)
    config = kconfig.read([kdir / ".config"])
    if config.get("CONFIG_FIRSTFETCH_MAPPED") == "y":
        raise host.Error("CONFIG_FIRSTFETCH_MAPPED is for debug kernels, and is never packaged")
    if config.get("CONFIG_FIRSTFETCH_PROVOKE") != "y":
        build(kdir, name, ["firstfetch"])
        return name
    host.say("leaving out the provoke file: fault injection is never packaged")
    build(kdir, f"{name}-packaged", ["firstfetch"], ["PROVOKE=n"])
    return f"{name}-packaged"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--kernel", default="default", choices=kernel.HOOKED, help="a test kernel")
    where.add_argument("--kdir", type=Path, help="your own hooked kernel; builds in build/custom")
    parser.add_argument("--only", choices=list(MODULES), help="build one of the modules")
    parser.add_argument("--clippy", action="store_true", help="lint, in a directory of its own")
    parser.add_argument("--packaged", action="store_true", help="as for a package; prints its path")
    args = parser.parse_args()

    kdir = args.kdir.resolve() if args.kdir else kernel.ensure(args.kernel)
    name = "custom" if args.kdir else args.kernel
    if args.clippy:
        build(kdir, f"{name}-clippy", ["firstfetch"], ["CLIPPY=1"])
    elif args.packaged:
        print(paths.module_file(build_for_package(kdir, name)))
    else:
        build(kdir, name, [args.only] if args.only else list(MODULES))
    return 0
