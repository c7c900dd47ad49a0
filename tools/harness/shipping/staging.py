# SPDX-License-Identifier: GPL-2.0
"""Lay out the product's files under a directory, for `make install` and `make package`."""

import argparse
import gzip
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths
from harness.building import distribution, kernel, module, toolchain

SETTINGS = "etc/modprobe.d/firstfetch.conf"

_COMPLETIONS = {
    "bash": "bash-completion/completions/firstfetch",
    "fish": "fish/vendor_completions.d/firstfetch.fish",
    "zsh": "zsh/vendor-completions/_firstfetch",
}


@dataclass(frozen=True)
class Product:
    """A kernel, with the module and the command built for it."""

    target: module.Target
    release: str
    module_tree: Path
    command: Path


def add_kernel_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--kernel", default="default", choices=kernel.HOOKED, help="from the cache")
    where.add_argument("--kdir", type=Path, help="the build directory of your own hooked kernel")


def _build_command() -> Path:
    env = toolchain.environment()
    cargo = ["cargo", "build", "--release", "--locked", "--package", "firstfetch"]
    host.run(cargo, env, paths.ROOT)
    metadata = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    target = json.loads(host.output(metadata, env, paths.ROOT))["target_directory"]
    return Path(target, "release/firstfetch")


def build(args: argparse.Namespace) -> Product:
    kdir = args.kdir.resolve() if args.kdir else kernel.ensure(args.kernel)
    name = "custom" if args.kdir else args.kernel
    distribution.tell_changes(kdir)
    module.build(kdir, name, ["firstfetch"])
    release = (kdir / "include/config/kernel.release").read_text().strip()
    product = Product(module.inspect_kernel(kdir), release, paths.BUILD / name, _build_command())
    os.umask(0o022)
    return product


def put(path: Path, content: bytes | str | Path, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(os.fsencode(content))
    path.chmod(mode)


def _modules_install(product: Product, root: Path, *variables: str) -> None:
    """Kbuild strips, signs and compresses modules as the kernel's configuration says."""
    target = product.target
    settings = (f"INSTALL_MOD_PATH={root}", "INSTALL_MOD_STRIP=1", "DEPMOD=true", *variables)
    command = ["make", "-C", str(target.kdir), *target.variables, *settings, "modules_install"]
    host.output(command, target.env)


def stage_kernel(product: Product, root: Path) -> None:
    files = {"vmlinuz": "arch/x86/boot/bzImage", "config": ".config", "System.map": "System.map"}
    for name, file in files.items():
        put(root / f"boot/{name}-{product.release}", product.target.kdir / file)
    _modules_install(product, root)
    (root / "lib/modules" / product.release / "build").unlink(missing_ok=True)


def stage_module(product: Product, root: Path) -> None:
    _modules_install(product, root, f"M={product.module_tree}")


def stage_command(product: Product, prefix: Path) -> None:
    put(prefix / "bin/firstfetch", product.command, 0o755)
    page = host.output([product.command, "man"]).encode()
    put(prefix / "share/man/man8/firstfetch.8.gz", gzip.compress(page, mtime=0))
    for shell, name in _COMPLETIONS.items():
        put(prefix / "share" / name, host.output([product.command, "completions", shell]))
    metrics = paths.PACKAGING / "metrics"
    for unit in metrics.glob("firstfetch-metrics.*"):
        put(prefix / "lib/systemd/system" / unit.name, unit)
    put(prefix / "share/doc/firstfetch/examples/alerts.yml", metrics / "alerts.yml")


def stage_boot_files(root: Path) -> None:
    put(root / SETTINGS, paths.PACKAGING / "modprobe.conf")
    put(root / "usr/lib/modules-load.d/firstfetch.conf", paths.PACKAGING / "modules-load.conf")
    hook = root / "usr/share/initramfs-tools/hooks/firstfetch"
    put(hook, paths.PACKAGING / "initramfs-hook", 0o755)
