# SPDX-License-Identifier: GPL-2.0
"""Test the last commit as its users meet it: packages from a clone, on a fresh Debian machine."""

import argparse
import os
import platform
import re
import shlex
import tempfile
from pathlib import Path

from harness import host, paths
from harness.booting import console, machine
from harness.building import kernel, toolchain
from harness.setup import apt, qemu

from . import archives

_GENERATORS = ("initramfs-tools", "dracut")
# One boot each. packaging/trial/step has what they do.
_STEPS = ("install", "first_boot", "trial", "enforce", "upgraded", "rescue", "purged")
_BOOT_SECONDS = 3600
_PACKAGES = ("apt", "dbus", "dkms", "grub-pc", "jq", "kmod", "prometheus", "systemd-sysv", "udev")
_EVERY_BOOT = (
    "console=ttyS0 loglevel=5 panic=-1 "
    # A busy host can hold the guest up for half a minute, which is no hang.
    "no_timer_check watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120"
)


def _debian_kernel(offers: str, suite: str, linux: str) -> str:
    """Choose from `apt-cache madison` the newest of Debian's kernels that is not newer than ours.

    GRUB would list a build of the same Linux before ours. A newer one would take the place of our
    previous kernel among the two that `apt autoremove` keeps.
    """
    ours = tuple(map(int, linux.split(".")))
    offer = rf"^ *(\S+) \| +(\d+)\.(\d+)\.(\d+)-.* ({suite}(?:-security)?)/main "
    found = [
        (release, f"{name}/{origin}")
        for name, *numbers, origin in re.findall(offer, offers, re.MULTILINE)
        if (release := tuple(map(int, numbers))) <= ours
    ]
    if not found:
        raise host.Error(f"apt knows no cloud kernel in {suite} that is as old as Linux {linux}")
    return max(found)[1]


def _packages(archive: Path, suite: str) -> list[str]:
    """The machine has no network, so it starts with all that our headers depend on."""
    [headers] = archive.glob("linux-headers-[0-9]*.deb")
    depends = host.output(["dpkg-deb", "--field", headers, "Depends"]).split(",")
    linux = host.output(["dpkg-deb", "--field", headers, "Version"]).partition("+")[0]
    names = host.output(["apt-cache", "pkgnames", "linux-image-"])
    kernels = re.findall(r"^linux-image-\d+\.\d+\.\d.*-cloud-amd64$", names, re.MULTILINE)
    debians = _debian_kernel(host.output(["apt-cache", "madison", *kernels]), suite, linux)
    return [*_PACKAGES, debians, *(package.split()[0] for package in depends)]


def _make_machine(clone: Path, generator: str, work: Path) -> None:
    """A disk for GRUB, and one for the root file system."""
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    clone_, work_, root = shlex.quote(str(clone)), shlex.quote(str(work)), work / "root.ext2"
    hooks = (
        f"copy-in {work_}/0 {work_}/1 {work_}/2 {clone_}/packaging/trial /srv",
        f'printf "%s\\n" {" ".join(_STEPS)} >"$1/srv/steps"',
        'chroot "$1" systemctl disable prometheus',
        f'chroot "$1" /srv/trial/customize {generator} "{_EVERY_BOOT}"',
        f"download /srv/vmlinuz {work_}/vmlinuz",
        f"download /srv/initrd {work_}/initrd",
    )
    root.unlink(missing_ok=True)
    command = [
        "mmdebstrap",
        "--variant=essential",
        f"--include={','.join([generator, *_packages(work / '1', suite)])}",
        *(f"--customize-hook={hook}" for hook in hooks),
        suite,
        str(root),
        apt.mirror(),
        f"deb {apt.mirror('Debian-Security')} {suite}-security main",
    ]
    env = toolchain.environment()
    host.output(command, env)
    os.truncate(root, root.stat().st_size + (8 << 30))
    host.output(["resize2fs", "-f", root], env)
    # With extents it counts as ext4, which every kernel here can mount.
    host.output(["tune2fs", "-U", "random", "-O", "extents", root], env)
    (work / "grub.img").write_bytes(bytes(8 << 20))
    host.output(["sfdisk", work / "grub.img"], env, stdin="2048,,L,*\n")


def _boot(work: Path, step: str) -> None:
    log, report = work / "console", work / "report"
    report.unlink(missing_ok=True)
    kvm = qemu.kvm_works()
    # Emulated CPUs that run while the devices are probed can make QEMU abort.
    cpus = 2 if kvm else 1
    program, _ = qemu.choose(cpus, kvm)
    command = [
        program,
        *(["-accel", "kvm"] if kvm else []),
        *("-nodefaults", "-display", "none", "-no-reboot", "-m", "2G", "-smp", str(cpus)),
        *("-machine", "q35", "-cpu", "max", "-vga", "std"),
        *("-serial", f"file:{log}", "-serial", f"file:{report}"),
    ]
    for index, disk in enumerate(("grub.img", "root.ext2")):
        file = machine.option_value(work / disk)
        command += ["-drive", f"if=none,id=d{index},format=raw,cache=unsafe,file={file}"]
        command += ["-device", f"virtio-blk-pci,drive=d{index},bootindex={index + 1}"]
    if step == _STEPS[0]:
        command += ["-kernel", f"{work}/vmlinuz", "-initrd", f"{work}/initrd"]
        command += ["-append", f"root=/dev/vdb rw {_EVERY_BOOT}"]
    finished = machine.run(command, work / "qemu.log", {}, _BOOT_SECONDS)
    if not report.exists():
        raise host.Error(f"QEMU did not start:\n{(work / 'qemu.log').read_text()}")
    text, kernel_log = report.read_text(errors="replace"), log.read_text(errors="replace")
    print(text, flush=True)
    problems = console.trouble(kernel_log) + ([] if finished else ["timed out"])
    if problems or f"passed: {step}" not in text.splitlines():
        file = console.keep(kernel_log, paths.BUILD / "console")
        kept = f"the step {step} failed; the console is in {file}"
        raise host.Error("\n  ".join([kept, *problems]))


def _cargo_install(clone: Path, work: Path) -> None:
    command = ["cargo", "install", "--quiet", "--locked", "--git", clone.as_uri(), "firstfetch"]
    command += ["--root", str(work / "cargo"), "--target-dir", str(clone / "target")]
    host.run(command, toolchain.environment(), work)
    print(host.output([work / "cargo/bin/firstfetch", "--version"]), end="")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", default="default", choices=kernel.HOOKED)
    parser.add_argument("generators", nargs="*", metavar="GENERATOR", help=", ".join(_GENERATORS))
    args = parser.parse_args()
    if unknown := set(args.generators) - set(_GENERATORS):
        parser.error(f"no generator {unknown.pop()!r}; choose from {', '.join(_GENERATORS)}")
    # The machine takes gigabytes, and Debian 13 keeps /tmp in memory.
    os.environ.setdefault("TMPDIR", "/var/tmp")
    with tempfile.TemporaryDirectory(prefix="firstfetch-trial-") as name:
        work = Path(name)
        clone = work / "clone"
        host.say("making the packages in a clone")
        host.run(["git", "clone", "--quiet", paths.ROOT, clone])
        archives.released(clone, work / "0")
        archives.current(clone, args.kernel, "", work / "1")
        archives.current(clone, args.kernel, "2", work / "2")
        for generator in args.generators or _GENERATORS:
            host.say(f"making a Debian machine with {generator}")
            _make_machine(clone, generator, work)
            for step in _STEPS:
                _boot(work, step)
        host.say("installing the command with cargo")
        _cargo_install(clone, work)
    host.say("passed")
    return 0
