# SPDX-License-Identifier: GPL-2.0
"""The guest's root file system: the rows' scripts and only the programs that they need."""

import io
import tarfile
from pathlib import Path

from harness.host import Error
from harness.paths import fixture_file, module_file

from . import paths, programs
from .model import WALL_TIME_RUNS, Config, Method, Row
from .rows.lmbench import HELLO

_DIRECTORIES = ("bench", "bin", "dev", "proc", "sys", "tmp", "var/tmp")
_TEXT_FILES = {
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "etc/passwd": "root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
}
#: Wall time needs runs long enough to average out the machine's noise.
_WALL_TIME_SCALE = 100


def runs(row: Row, method: Method) -> int:
    """How many figures the row yields."""
    return WALL_TIME_RUNS if method is Method.WALL_TIME and row.group != "memory" else row.runs


def row_script(row: Row, method: Method) -> str:
    """Everything the guest does for one row."""
    scale = _WALL_TIME_SCALE if method is Method.WALL_TIME else 1
    lines = [". /bench/row.sh", f"export RUNS={runs(row, method)} SCALE={scale}"]
    if method is Method.WALL_TIME and not row.parallel:
        lines.append("taskset -p 1 $$ >/dev/null")
    if row.batch:
        lines.append("chrt --batch --pid 0 $$")
    lines += [f"set_knob {knob} {value}" for knob, value in row.knobs.items()]
    lines += ["start_profile", row.script, "print_profile"] if row.profile else [row.script]
    return "\n".join(lines) + "\n"


def _place(source: Path) -> str:
    if source.parent not in (paths.LMBENCH, paths.OUTPUT):
        return str(source)
    return HELLO if source.name == "hello" else f"/bench/{source.name}"


def files(row: Row) -> dict[str, Path]:
    """The host's files that the row needs, by their path in the guest."""
    needed = {
        "/bin/sh": programs.find("dash"),
        "/bench/busybox": programs.find("busybox"),
        "/bench/chrt": programs.find("chrt"),
        "/bench/workload": paths.OUTPUT / "workload",
        "/bench/fastclock.so": paths.OUTPUT / "fastclock.so",
        **{_place(Path(need)): Path(need) for need in row.needs},
        **row.find_inputs(),
    }
    for source in needed.values():
        if not source.exists():
            raise Error(f"{source} is missing; `make bench` installs and builds it")
    libraries: dict[str, Path] = {}
    for source in needed.values():
        libraries |= programs.libraries(source)
    support = {f"/bench/{path.name}": path for path in sorted(paths.GUEST.iterdir())}
    return needed | libraries | support


def modules(config: Config, rows: list[Row]) -> list[Path]:
    """The modules to insert, in order."""
    wanted = [module_file(config.kernel)] if config is Config.ENFORCING else []
    return [*wanted, fixture_file(config.kernel)] if any(row.fixture for row in rows) else wanted


def _main_script(rows: list[Row], insert: list[Path]) -> str:
    lines = [
        ". /bench/driver.sh",
        " ".join(["prepare", *(f"/bench/{module.name}" for module in insert)]),
        *(f"run_row {row.id} /bench/rows/{number}.sh" for number, row in enumerate(rows)),
    ]
    return "\n".join(lines) + "\n"


def write(archive: Path, config: Config, rows: list[Row], method: Method) -> None:
    """Write the tar archive that guest/enter.sh unpacks."""
    insert = modules(config, rows)
    sources = {guest: host for row in rows for guest, host in files(row).items()}
    sources |= {f"/bench/{module.name}": module for module in insert}
    texts = _TEXT_FILES | {"bench/rows.sh": _main_script(rows, insert)}
    texts |= {f"bench/rows/{n}.sh": row_script(row, method) for n, row in enumerate(rows)}
    contents = {guest.lstrip("/"): host.read_bytes() for guest, host in sources.items()}
    contents |= {name: text.encode() for name, text in texts.items()}

    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as tar:
        for name in _DIRECTORIES:
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(entry)
        for name, data in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            tar.addfile(entry, io.BytesIO(data))
