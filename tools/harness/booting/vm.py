# SPDX-License-Identifier: GPL-2.0
"""Run a command as root on a test kernel, under virtme-ng, and exit with its status.

The host's files are visible and read-only. What is written to /tmp, /etc and /var stays in
the guest. The only network is loopback. Exit status 124 means a timeout, and 125 that the
guest did not start, or that its kernel warned or crashed.

An arm64 guest has a Debian of its own. Of the host it sees the checkout, the cache and the
current directory.
"""

import argparse
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from harness import host, paths, port
from harness.building import kernel, module
from harness.setup import groups, qemu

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


def _size(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d*[MG]?", text.upper()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M or 2G")
    return text.upper()


def _directory(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is not a directory")
    return Path(text).resolve()


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text!r} is not a file")
    return Path(text).resolve()


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        usage="%(prog)s [OPTION...] -- COMMAND [ARGUMENT...]",
        description=__doc__,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--kernel", default="default", choices=kernel.NAMES)
    add("--linux", default=port.LINUX, choices=port.KNOWN, help=f"default: {port.DEFAULT}")
    add("--arch", default=port.ARCH, type=port.arch_named, choices=port.ARCHES)
    add("--mte", action="store_true", help="on arm64, tag and check every program's heap")
    add("--load", nargs="?", const=[], type=_words, metavar="PARAMS", help="insert the module")
    add("--cpus", type=host.positive, metavar="N", help="default: 2")
    add("--memory", type=_size, default="2G", metavar="SIZE", help="default: 2G")
    add("--icount", action="store_true", help="one CPU; a guest nanosecond is one instruction")
    add("--timeout", type=host.positive, default=600, metavar="SECONDS", help="default: 600")
    add("--rw", type=_directory, action="append", default=[], metavar="DIR", help="make writable")
    add("--disk", type=_file, action="append", default=[], metavar="FILE", help="/dev/vda, ...")
    add("--qemu", type=_words, action="extend", default=[], metavar="ARGS", help="more devices")
    add("--append", type=_words, action="extend", default=[], metavar="ARGS", help="for the kernel")
    add("--console", type=Path, metavar="FILE", help="save the kernel's console")

    split = argv.index("--") if "--" in argv else len(argv)
    args = parser.parse_args(argv[:split])
    args.command = argv[split + 1 :]
    if not args.command:
        parser.error("give a command after --")
    if args.icount and args.cpus not in (None, 1):
        parser.error("--icount needs exactly one CPU")
    if args.load is not None and not kernel.is_hooked(args.kernel):
        parser.error("the stock kernel has no hooks, so it cannot load the module")
    args.mte |= os.environ.get("FIRSTFETCH_MTE") == "1"
    if args.mte and args.arch != "arm64":
        parser.error("only arm64 has MTE")
    args.cpus = args.cpus or (1 if args.icount else 2)
    return args


def _prepare(args: argparse.Namespace) -> None:
    if host.builds_allowed():
        groups.ensure()
    kdir = kernel.ensure(args.kernel)
    if host.builds_allowed() and kernel.is_hooked(args.kernel):
        module.build(kdir, args.kernel, list(module.MODULES))
    if args.load is not None and not paths.module_file(args.kernel).exists():
        raise host.Error(f"the module is not built; run tools/module --kernel {args.kernel}")
    if not (paths.VENV / "bin/virtme-run").exists():
        raise host.Error("virtme-ng is not installed; run tools/setup")
    if port.IS_ARM64:
        # The guest cannot make mount points, as its root is read-only.
        for path in (*_visible(), *args.rw):
            (paths.GUEST_ROOT / path.relative_to("/")).mkdir(parents=True, exist_ok=True)


def _late_cpus(args: argparse.Namespace) -> range:
    """The CPUs that guest.sh starts. Emulated ones must sit still while devices are probed."""
    limited = re.search(r"\b(maxcpus|nr_cpus|nosmp)\b", " ".join(args.append))
    return range(0) if qemu.kvm_works() or limited or port.IS_ARM64 else range(1, args.cpus)


def _workarounds(args: argparse.Namespace) -> list[Path]:
    """The modules that a guest needs if emulated CPUs patch code under one another."""
    module_file = paths.stale_int3_file(args.kernel)
    return [module_file] if args.cpus > 1 and not qemu.kvm_works() and module_file.exists() else []


def _visible() -> list[Path]:
    return sorted({paths.ROOT, paths.CACHE, Path.cwd()})


def _job(args: argparse.Namespace) -> str:
    """The variables that guest.sh reads."""
    env = {name: value for name, value in os.environ.items() if name.startswith("FIRSTFETCH_")}
    system = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"]
    env["PATH"] = ":".join(dict.fromkeys([*system, *os.get_exec_path()]))
    env["FIRSTFETCH_CACHE"] = str(paths.CACHE)
    env["FIRSTFETCH_SHARED_DIR"] = _SESSION
    env["FIRSTFETCH_KERNEL"] = args.kernel
    if args.mte:
        env |= {"FIRSTFETCH_MTE": "1", "GLIBC_TUNABLES": _TAGGED_HEAP}
    if kernel.is_hooked(args.kernel):
        env["FIRSTFETCH_KO"] = str(paths.module_file(args.kernel))
        env["FIRSTFETCH_FIXTURE_KO"] = str(paths.fixture_file(args.kernel))
    arrays = {
        "command": args.command,
        "drivers": modular.DRIVERS,
        "environment": [f"{name}={value}" for name, value in env.items()],
        "insmod": [] if args.load is None else [env["FIRSTFETCH_KO"], *args.load],
        "late_cpus": _late_cpus(args),
        "visible": _visible(),
        "workarounds": _workarounds(args),
        "writable": args.rw,
    }
    scalars = {"directory": Path.cwd(), "mount_options": _9P, "settle": 20 if args.icount else 0}
    scalars["foreign"] = int(port.IS_ARM64)
    distributed = args.kernel in kernel.DISTRIBUTED
    scalars["module_root"] = modular.image(args.kernel).parent if distributed else ""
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


def _virtme(args: argparse.Namespace, session: Path) -> host.Command:
    start = (
        f"mkdir {_SESSION} && mount -t 9p -o {_9P} session {_SESSION} && "
        f"exec bash {_SESSION}/guest.sh"
    )
    kvm = qemu.kvm_works() and not args.icount
    program, safety = qemu.choose(args.cpus, kvm)
    distributed = args.kernel in kernel.DISTRIBUTED
    return [
        paths.VENV / "bin/virtme-run",
        f"--qemu-bin={program}",
        f"--kimg={modular.image(args.kernel) if distributed else paths.kernel_image(args.kernel)}",
        f"--mods={'use' if distributed else 'none'}",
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


def _verdict(args: argparse.Namespace, session: Path, finished: bool) -> int:
    text = _read(session / "console")
    if args.console:
        args.console.write_text(text)
    status = _read(session / "status").strip()
    trouble = console.trouble(text)
    if finished and status == "0" and not trouble:
        return 0

    text += _read(session / "log")
    kept = f"the console is in {console.keep(text)}"
    if trouble:
        lines = "\n  ".join(["the kernel reported trouble:", *trouble[:10]])
        raise host.Error(f"{lines}\n{kept}", FAILED)
    if not finished:
        raise host.Error(f"timed out after {args.timeout} s; {kept}", TIMED_OUT)
    if not status.isdecimal():
        lines = "\n  ".join(["the command did not start or finish:", *text.splitlines()[-5:]])
        raise host.Error(f"{lines}\n{kept}", FAILED)
    return int(status)


def main() -> int:
    args = parse(sys.argv[1:])
    port.switch(args.linux, args.arch)
    try:
        _prepare(args)
    except host.Error as error:
        raise host.Error(str(error), FAILED) from None
    with tempfile.TemporaryDirectory(prefix="firstfetch-vm-") as name:
        session = Path(name)
        shutil.copy(Path(__file__).with_name("guest.sh"), session)
        (session / "job").write_bytes(os.fsencode(_job(args)))
        # virtme-ng's own temporary files must not outlive a run that is killed.
        os.environ["TMPDIR"] = name
        relay = {session / "stdout": sys.stdout.buffer, session / "stderr": sys.stderr.buffer}
        finished = machine.run(_virtme(args, session), session / "log", relay, args.timeout)
        return _verdict(args, session, finished)
