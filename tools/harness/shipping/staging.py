# SPDX-License-Identifier: GPL-2.0
"""Lay out the product's files under a directory, for `make install` and `make package`."""

import argparse
import gzip
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths, port
from harness.building import distribution, kconfig, kernel, module, toolchain

SETTINGS = "etc/modprobe.d/firstfetch.conf"

_COMPLETIONS = {
    "bash": "bash-completion/completions/firstfetch",
    "fish": "fish/vendor_completions.d/firstfetch.fish",
    "zsh": "zsh/vendor-completions/_firstfetch",
}


@dataclass(frozen=True)
class Product:
    """A kernel, with the module and the programs built for it."""

    target: module.Target
    release: str
    module_tree: Path
    command: Path
    #: The same command for the host, which writes the manual.
    own_command: Path
    #: There is none for arm64.
    lockstep: Path | None

    @property
    def config(self) -> kconfig.Config:
        return kconfig.read([self.target.kdir / ".config"])


def add_kernel_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--kernel", default="default", choices=kernel.HOOKED, help="from the cache")
    where.add_argument("--kdir", type=Path, help="the build directory of your own hooked kernel")


def build_program(name: str, triple: str = "") -> Path:
    env = toolchain.environment()
    env["CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER"] = str(toolchain.ARM64_CC)
    cargo = ["cargo", "build", "--release", "--locked", "--package", name]
    cargo += [f"--target={triple}"] if triple else []
    host.run(cargo, env, paths.ROOT)
    metadata = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    target = json.loads(host.output(metadata, env, paths.ROOT))["target_directory"]
    return Path(target, triple, "release", name)


def build(args: argparse.Namespace, may_provoke: bool = True) -> Product:
    kdir = args.kdir.resolve() if args.kdir else kernel.ensure(args.kernel)
    name = "custom" if args.kdir else args.kernel
    distribution.tell_changes(kdir)
    if may_provoke:
        module.build(kdir, name, ["firstfetch"])
    else:
        name = module.build_for_package(kdir, name)
    release = module.release(kdir)
    own = build_program("firstfetch")
    command = build_program("firstfetch", toolchain.ARM64_TARGET) if port.IS_ARM64 else own
    lockstep = None if port.IS_ARM64 else build_program("lockstep")
    target = module.inspect_kernel(kdir)
    product = Product(target, release, paths.BUILD / name, command, own, lockstep)
    os.umask(0o022)
    return product


def put(path: Path, content: bytes | str | Path, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(os.fsencode(content))
    path.chmod(mode)


def kbuild(target: module.Target, *arguments: str) -> None:
    command = ["make", f"-j{host.cpu_count()}", "-C", str(target.kdir), *target.variables]
    # Kbuild would configure the kernel again, for tools that may not be those that built it.
    host.output([*command, "may-sync-config=", "DEPMOD=true", *arguments], target.env)


def stage_module(product: Product, root: Path) -> None:
    """Kbuild strips, signs and compresses the module as the kernel's configuration says."""
    settings = (f"INSTALL_MOD_PATH={root}", "INSTALL_MOD_STRIP=1", f"M={product.module_tree}")
    kbuild(product.target, *settings, "modules_install")


def stage_command(product: Product, prefix: Path) -> None:
    put(prefix / "bin/firstfetch", product.command, 0o755)
    page = host.output([product.own_command, "man"]).encode()
    put(prefix / "share/man/man8/firstfetch.8.gz", gzip.compress(page, mtime=0))
    for shell, name in _COMPLETIONS.items():
        put(prefix / "share" / name, host.output([product.own_command, "completions", shell]))
    metrics = paths.PACKAGING / "metrics"
    for unit in metrics.glob("firstfetch-metrics.*"):
        put(prefix / "lib/systemd/system" / unit.name, unit)
    put(prefix / "share/doc/firstfetch/examples/alerts.yml", metrics / "alerts.yml")


def stage_lockstep(product: Product, prefix: Path) -> None:
    if not product.lockstep:
        return
    put(prefix / "bin/lockstep", product.lockstep, 0o755)
    put(prefix / "share/doc/firstfetch-lockstep/lockstep.md", paths.ROOT / "docs/lockstep.md")


def stage_boot_files(root: Path) -> None:
    put(root / SETTINGS, paths.PACKAGING / "modprobe.conf")
    put(root / "usr/lib/modules-load.d/firstfetch.conf", paths.PACKAGING / "modules-load.conf")
    hook = root / "usr/share/initramfs-tools/hooks/firstfetch"
    put(hook, paths.PACKAGING / "initramfs-hook", 0o755)
    hook = root / "usr/lib/dracut/modules.d/05firstfetch/module-setup.sh"
    put(hook, paths.PACKAGING / "dracut-module.sh", 0o755)
    put(root / "etc/default/grub.d/zz-firstfetch.cfg", paths.PACKAGING / "grub-default.sh")
