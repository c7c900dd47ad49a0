# SPDX-License-Identifier: GPL-2.0
"""Lay out a kernel and its modules, so that virtme-ng can boot it."""

import shutil
from pathlib import Path

from harness import host, paths
from harness.building import kbuild, kconfig, module

#: Drivers that the test kernel has built in. Loaded on demand, they would disturb the counters.
DRIVERS = ("virtio_blk", "loop", "dm_crypt", "kvm_amd", "algif_hash", "algif_skcipher", "xts")

# The guest's root file system. Debian's cloud configuration leaves it out.
_NINE_P = ("CONFIG_NET_9P", "CONFIG_NET_9P_VIRTIO", "CONFIG_9P_FS")


def _nine_p(kdir: Path, tree: Path) -> list[Path]:
    """Build the parts of 9p that the kernel lacks. They are for the guest, and never packaged."""
    config = kconfig.read([kdir / ".config"])
    missing = [option for option in _NINE_P if config.get(option, "n") == "n"]
    if not missing:
        return []
    if config.get("CONFIG_NETFS_SUPPORT", "n") == "n":
        raise host.Error("the guest's root is on 9p, so this kernel needs CONFIG_9P_FS")
    for part in ("net", "fs"):
        shutil.copytree(paths.HOOKED_SOURCE / part / "9p", tree / part)
    (tree / "Kbuild").write_text("obj-m := net/ fs/\n")
    target = module.inspect_kernel(kdir)
    options = [f"{option}={'m' if option in missing else ''}" for option in _NINE_P]
    arguments = ["-C", str(kdir), *target.variables, *options, f"M={tree}", "modules"]
    kbuild.make("9p", arguments, target.env, tree / "log")
    return sorted(tree.rglob("*.ko"))


def _lay_out(name: str, root: Path) -> None:
    kdir = paths.kernel_dir(name)
    release = module.release(kdir)
    installed = root / "lib/modules" / release
    installed.mkdir(parents=True)
    for index in module.INDEXES:
        shutil.copy(kdir / index, installed)
    for file in (*module.in_tree(kdir), *_nine_p(kdir, root / "9p")):
        (installed / file.name).symlink_to(file)
    host.output(["depmod", "--basedir", root, release], module.inspect_kernel(kdir).env)
    (root / "vmlinuz").symlink_to(paths.kernel_image(name))


def image(name: str) -> Path:
    """The kernel's image, beside a lib/modules in which virtme-ng finds its drivers."""
    root = paths.BUILD / name / "guest"
    key = str((paths.kernel_dir(name) / "Module.symvers").stat().st_mtime_ns)
    key = host.digest(key, str(paths.CACHE), str(paths.kernel_image(name).stat().st_mtime_ns))
    with host.locked(root.with_suffix(".lock"), "another guest's modules"):
        if host.read_stamp(root / "stamp") != key:
            shutil.rmtree(root, ignore_errors=True)
            _lay_out(name, root)
            host.write_stamp(root / "stamp", key)
    return root / "vmlinuz"
