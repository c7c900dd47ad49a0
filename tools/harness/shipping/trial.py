# SPDX-License-Identifier: GPL-2.0
"""Test the last commit as its users meet it: packages from a clone, booted in a fresh root."""

import argparse
import platform
import shlex
import tempfile
from pathlib import Path

from harness import host, paths
from harness.booting import console, machine
from harness.building import toolchain
from harness.setup import apt, qemu

_BOOT_SECONDS = 1200
# The settings that packaging/trial/customize writes show up in the report.
_PROTECTED = (
    "This machine is protected",
    "check: 0\n",
    "loaded in the initramfs: yes\n",
    "tree_threshold: 17\n",
    "modules-load.d: loads it\n",
)
_RESCUED = ("This machine is NOT protected", "check: 3\n")


def _make_root(clone: Path, work: Path) -> None:
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    clone_, work_ = shlex.quote(str(clone)), shlex.quote(str(work))
    hooks = (
        f"copy-in {clone_}/build/packages {clone_}/packaging/trial /srv",
        'chroot "$1" /srv/trial/customize',
        f"download /srv/vmlinuz {work_}/vmlinuz",
        f"download /srv/initrd {work_}/initrd",
    )
    command = [
        "mmdebstrap",
        "--variant=essential",
        "--include=systemd-sysv,udev,kmod,initramfs-tools",
        *(f"--customize-hook={hook}" for hook in hooks),
        suite,
        str(work / "root.ext2"),
        apt.mirror(),
    ]
    host.output(command, toolchain.environment())


def _boot(work: Path, arguments: str, expected: tuple[str, ...]) -> None:
    log, report = work / "console", work / "report"
    drive = f"if=virtio,format=raw,snapshot=on,file={machine.option_value(work / 'root.ext2')}"
    cmdline = "root=/dev/vda rootfstype=ext4 rw console=ttyS0 loglevel=5 no_timer_check panic=-1"
    kvm = qemu.kvm_works()
    program, safety = qemu.choose(2, kvm)
    command = [
        program,
        *(["-accel", "kvm"] if kvm else safety),
        *("-nodefaults", "-display", "none", "-no-reboot", "-m", "1G", "-smp", "2"),
        *("-machine", "q35", "-cpu", "max"),
        *("-kernel", f"{work}/vmlinuz", "-initrd", f"{work}/initrd", "-drive", drive),
        *("-append", f"{cmdline} {arguments}"),
        *("-serial", f"file:{log}", "-serial", f"file:{report}"),
    ]
    finished = machine.run(command, work / "qemu.log", {}, _BOOT_SECONDS)
    if not report.exists():
        raise host.Error(f"QEMU did not start:\n{(work / 'qemu.log').read_text()}")
    text, kernel_log = report.read_text(errors="replace"), log.read_text(errors="replace")
    print(text, flush=True)
    problems = [f"missing: {line.strip()}" for line in expected if line not in text]
    problems += console.trouble(kernel_log) + ([] if finished else ["timed out"])
    if problems:
        kept = f"the boot failed; the console is in {console.keep(kernel_log)}"
        raise host.Error("\n  ".join([kept, *problems]))


def _cargo_install(clone: Path, work: Path) -> None:
    command = ["cargo", "install", "--quiet", "--locked", "--git", clone.as_uri(), "firstfetch"]
    command += ["--root", str(work / "cargo"), "--target-dir", str(clone / "target")]
    host.run(command, toolchain.environment(), work)
    print(host.output([work / "cargo/bin/firstfetch", "--version"]), end="")


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory(prefix="firstfetch-trial-") as name:
        work = Path(name)
        clone = work / "clone"
        host.say("making the packages in a clone")
        host.run(["git", "clone", "--quiet", paths.ROOT, clone])
        host.run(["make", "-C", clone, "package"], toolchain.environment())
        host.say("installing them into a fresh root")
        _make_root(clone, work)
        host.say("booting it")
        _boot(work, "", _PROTECTED)
        host.say("booting it with firstfetch=off")
        _boot(work, "firstfetch=off", _RESCUED)
        host.say("installing the command with cargo")
        _cargo_install(clone, work)
    host.say("passed")
    return 0
