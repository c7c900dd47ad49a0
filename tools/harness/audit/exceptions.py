# SPDX-License-Identifier: GPL-2.0
"""The list of user-memory accesses that are known to have no hook."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harness import host, paths, port

from .flow import Read

FILE = paths.ROOT / "tools/audit/unhooked.txt"

Allowed = dict[tuple[str, str], int]


def load(file: Path = FILE) -> Allowed:
    """Return how many sites of each kind each function may have."""
    allowed: Allowed = {}
    has_reason = False
    for number, line in enumerate(file.read_text().splitlines(), 1):
        fields = line.split()
        if not fields or line.startswith("#"):
            has_reason = bool(fields)
        elif len(fields) != 3 or not fields[2].isdecimal():
            raise host.Error(f"{file}:{number}: expected FUNCTION KIND COUNT")
        elif not has_reason:
            raise host.Error(f"{file}:{number}: give the reason in a comment above")
        elif (fields[0], fields[1]) in allowed:
            raise host.Error(f"{file}:{number}: listed twice")
        else:
            allowed[fields[0], fields[1]] = int(fields[2])
    return allowed


def for_kernel(name: str) -> Allowed:
    """The test kernel's list, as amended by unhooked-LINUX.txt and then unhooked-NAME.txt.

    arm64 has a list of its own.
    """
    if port.IS_ARM64:
        return load(FILE.with_name(f"{FILE.stem}-{port.ARCH}.txt"))
    amendments = (FILE.with_name(f"{FILE.stem}-{part}.txt") for part in (port.LINUX, name))
    files = (FILE, *filter(Path.exists, amendments))
    return {entry: count for file in files for entry, count in load(file).items()}


def problems(reads: Iterable[Read], allowed: Allowed) -> list[str]:
    unhooked: dict[tuple[str, str], list[Read]] = defaultdict(list)
    for read in reads:
        if not read.hooked:
            unhooked[read.function.name, read.kind].append(read)
    found = []
    for entry in sorted(unhooked.keys() | allowed.keys()):
        sites, listed = unhooked[entry], allowed.get(entry, 0)
        if len(sites) > listed:
            excused = f"; {FILE.name} lists only {listed}" if listed else ""
            found.append(f"no hook: {', '.join(map(str, sites))}{excused}")
        elif len(sites) < listed:
            found.append(f"stale in {FILE.name}: {' '.join(entry)} {listed}; found {len(sites)}")
    return found
