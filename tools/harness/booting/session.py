# SPDX-License-Identifier: GPL-2.0
"""One boot under virtme-ng, with the options of tools/vm."""

import argparse
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness import host, paths, port
from harness.setup import qemu

from . import console, machine, modular

TIMED_OUT = 124
FAILED = 125

_SESSION = "/run/firstfetch"
_9P = "version=9p2000.L,trans=virtio,access=any,msize=524288"
_KERNEL_ARGUMENTS = (
    # Warnings must reach the console, and chatter would slow the boot.
    "loglevel=5",
    # The host's files are read-only, so the guest may cache them.
    f"rootflags={_9P},cache=loose",
    # The second, because a busy host can delay the first timer interrupts.
    *(() if port.IS_ARM64 else ("syscall.x32=y", "no_timer_check")),
)
# Short vectors and no pointer authentication, since both are slow to emulate.
_ARM64_MACHINE = ("-M", "mte=on,gic-version=3", "-cpu", "max,pauth=off,sve-max-vq=1,sme=off")
# glibc's malloc tags what it hands out, and asks for synchronous checks.
_TAGGED_HEAP = "glibc.mem.tagging=3"


@dataclass(frozen=True)
class Kernel:
    """The files that a guest boots."""

    image: Path
    #: The module that an emulated guest with several CPUs needs, if the file is there.
    stale_int3: Path
    #: What becomes /lib/modules.
    modules: Path | None = None
    #: It cannot mount its root without modules, which virtme-ng finds beside the image.
    is_modular: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    #: A directory that comes first on the guest's PATH.
    programs: Path | None = None


@dataclass(frozen=True)
class Ending:
    #: The emulator ended by itself, in time.
    finished: bool
    #: The command's. `None` if it did not start or finish.
    status: int | None
    console: str
    #: What virtme-ng and the emulator printed.
    log: str


def _late_cpus(args: argparse.Namespace) -> range:
    """The CPUs that guest.sh starts. Emulated ones must sit still while devices are probed."""
    limited = re.search(r"\b(maxcpus|nr_cpus|nosmp)\b", " ".join(args.append))
    return range(0) if qemu.kvm_works() or limited or port.IS_ARM64 else range(1, args.cpus)


def _workarounds(args: argparse.Namespace, kernel: Kernel) -> list[Path]:
    """The modules that a guest needs if emulated CPUs patch code under one another."""
    is_needed = args.cpus > 1 and not qemu.kvm_works()
    return [kernel.stale_int3] if is_needed and kernel.stale_int3.exists() else []


def _visible(args: argparse.Namespace) -> list[Path]:
    return sorted({paths.ROOT, paths.CACHE, Path.cwd(), *args.scratch})


def _job(args: argparse.Namespace, kernel: Kernel) -> str:
    """The variables that guest.sh reads."""
    env = {name: value for name, value in os.environ.items() if name.startswith("FIRSTFETCH_")}
    system = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"]
    first = [str(kernel.programs)] if kernel.programs else []
    env["PATH"] = ":".join(dict.fromkeys([*first, *system, *os.get_exec_path()]))
    env["FIRSTFETCH_CACHE"] = str(paths.CACHE)
    env["FIRSTFETCH_SHARED_DIR"] = _SESSION
    env["FIRSTFETCH_KERNEL"] = args.kernel
    if args.mte:
        env |= {"FIRSTFETCH_MTE": "1", "GLIBC_TUNABLES": _TAGGED_HEAP}
    env |= kernel.environment
    arrays = {
        "command": args.command,
        "drivers": modular.DRIVERS if kernel.is_modular else (),
        "environment": [f"{name}={value}" for name, value in env.items()],
        "insmod": [] if args.load is None else [env["FIRSTFETCH_KO"], *args.load],
        "late_cpus": _late_cpus(args),
        "scratch": args.scratch,
        "visible": _visible(args),
        "workarounds": _workarounds(args, kernel),
        "writable": args.rw,
    }
    scalars = {"directory": Path.cwd(), "mount_options": _9P, "settle": 20 if args.icount else 0}
    scalars["foreign"] = int(port.IS_ARM64)
    scalars["modules"] = kernel.modules or ""
    lines = [f"{name}=({shlex.join(map(str, values))})" for name, values in arrays.items()]
    lines += [f"{name}={shlex.quote(str(value))}" for name, value in scalars.items()]
    return "\n".join(lines) + "\n"


def _qemu_options(args: argparse.Namespace, session: Path, kvm: bool) -> list[str]:
    options = []
    for device in ("console", "stdout", "stderr"):
        options += ["-set", f"chardev.{device}.path={session / device}"]
    exports = {"session": session} | {f"rw{index}": path for index, path in enumerate(args.rw)}
    if port.IS_ARM64:
        exports["host"] = Path("/")
    for tag, path in exports.items():
        share = f"path={machine.option_value(path)},security_model=none,multidevs=remap"
        share += ",readonly=on" if tag == "host" else ""
        options += ["-fsdev", f"local,id={tag},{share}"]
        options += ["-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]
    for disk in args.disk:
        options += ["-drive", f"if=virtio,format=raw,file={machine.option_value(disk)}"]
    if args.icount:
        options += ["-icount", "shift=0,sleep=off"]
    if port.IS_ARM64:
        options += _ARM64_MACHINE
    elif args.icount:
        # With ERMS, `rep movsb` would count once for each byte.
        options += ["-cpu", "max,-erms"]
    elif args.kernel == "rt" and not kvm:
        # KVM on PREEMPT_RT needs a constant TSC, which the emulator has but does not announce.
        options += ["-cpu", "max,+invtsc,x-force-features=on"]
    return options


def _virtme(args: argparse.Namespace, kernel: Kernel, session: Path) -> host.Command:
    start = (
        f"mkdir {_SESSION} && mount -t 9p -o {_9P} session {_SESSION} && "
        f"exec bash {_SESSION}/guest.sh"
    )
    kvm = qemu.kvm_works() and not args.icount
    program, safety = qemu.choose(args.cpus, kvm)
    return [
        paths.VENV / "bin/virtme-run",
        f"--qemu-bin={program}",
        f"--kimg={kernel.image}",
        f"--mods={'use' if kernel.is_modular else 'none'}",
        *([f"--arch={qemu.MACHINE}", f"--root={paths.GUEST_ROOT}"] if port.IS_ARM64 else []),
        "--name=firstfetch",
        f"--cpus={args.cpus}",
        f"--memory={args.memory}",
        "--force-9p",
        *([] if kvm else ["--disable-kvm"]),
        *(f"--overlay-rwdir={directory}" for directory in ("/tmp", "/etc", "/var")),
        *(f"--kopt={argument}" for argument in (*_KERNEL_ARGUMENTS, *args.append)),
        *(["--kopt=maxcpus=1", "--kopt=noreplace-smp"] if _late_cpus(args) else []),
        f"--script-sh={start}",
        "--qemu-opts",
        *safety,
        *_qemu_options(args, session, kvm),
        *args.qemu,
    ]


def _read(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def run(args: argparse.Namespace, kernel: Kernel, progress: Path | None = None) -> Ending:
    """The timeout starts again whenever the guest changes the file `progress`."""
    if not (paths.VENV / "bin/virtme-run").exists():
        raise host.Error("virtme-ng is not installed; run tools/setup", FAILED)
    if port.IS_ARM64:
        # The guest cannot make mount points, as its root is read-only.
        for path in (*_visible(args), *args.rw):
            (paths.GUEST_ROOT / path.relative_to("/")).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="firstfetch-vm-") as name:
        session = Path(name)
        shutil.copy(Path(__file__).with_name("guest.sh"), session)
        (session / "job").write_bytes(os.fsencode(_job(args, kernel)))
        # virtme-ng's own temporary files must not outlive a run that is killed.
        command = ["env", f"TMPDIR={name}", *_virtme(args, kernel, session)]
        relay = {session / "stdout": sys.stdout.buffer, session / "stderr": sys.stderr.buffer}
        finished = machine.run(command, session / "log", relay, args.timeout, progress)
        status, text, log = (_read(session / file) for file in ("status", "console", "log"))
    return Ending(finished, int(status) if status.strip().isdecimal() else None, text, log)


def verdict(ending: Ending, timeout: int, consoles: Path) -> int:
    """The command's status, unless the guest was not well. A failure's console is kept."""
    trouble = console.trouble(ending.console)
    if ending.finished and ending.status == 0 and not trouble:
        return 0

    text = ending.console + ending.log
    kept = f"the console is in {console.keep(text, consoles)}"
    if trouble:
        lines = "\n  ".join(["the kernel reported trouble:", *trouble[:10]])
        raise host.Error(f"{lines}\n{kept}", FAILED)
    if not ending.finished:
        raise host.Error(f"timed out after {timeout} s; {kept}", TIMED_OUT)
    if ending.status is None:
        lines = "\n  ".join(["the command did not start or finish:", *text.splitlines()[-5:]])
        raise host.Error(f"{lines}\n{kept}", FAILED)
    return ending.status
