# SPDX-License-Identifier: GPL-2.0
"""The list of user-memory accesses that are known to have no hook."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harness import host, lists, paths, port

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
    """The list as this port amends it, and then unhooked-NAME.txt.

    An architecture's own list takes the place of unhooked.txt, which is that of x86-64.
    """
    own = FILE.with_stem(f"{FILE.stem}-{port.ARCH}")
    base = FILE if port.ARCH == port.HOST_ARCH else own
    files = (base, *(file for file in lists.amendments(FILE, name) if file != base))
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
