# SPDX-License-Identifier: GPL-2.0
"""Every row, and the choice of some."""

from fnmatch import fnmatchcase

from harness import port
from harness.host import Error

from ..model import Method, Row
from . import calls, fetch, lmbench, lockstep, servers, settings, sweeps, system

ALIASES = {
    "lmbench": ("latency", "io"),
    "fetch": ("pages", "ranges", "threads"),
    "settings": tuple(settings.GROUPS),
    "sweeps": ("index", "zero-copy", "pin-limit"),
}


def all_rows(method: Method, *, full_length: bool = False) -> list[Row]:
    """The rows in the order that they run. `full_length` leaves LMBench's clock alone."""
    if port.IS_ARM64:
        # Its root has none of the other rows' programs.
        return lmbench.rows(method, full_length=full_length)
    plain = [
        *lmbench.rows(method, full_length=full_length),
        *system.rows(),
        *servers.rows(method),
        *calls.rows(),
        *fetch.rows(),
    ]
    by_id = {row.id: row for row in plain}
    return plain + settings.rows(by_id) + sweeps.rows(by_id) + lockstep.rows(method)


def select(rows: list[Row], patterns: list[str]) -> list[Row]:
    """The rows whose id or group matches a shell pattern, and their baselines."""
    chosen: set[str] = set()
    for pattern in patterns:
        names = ALIASES.get(pattern, (pattern,))
        matches = [
            row
            for row in rows
            if any(fnmatchcase(row.id, name) or row.group == name for name in names)
        ]
        if not matches:
            raise Error(f"no row or group matches {pattern!r}; --list shows them")
        chosen.update(row.id for row in matches)
        chosen.update(row.baseline for row in matches if row.baseline)
    return [row for row in rows if row.id in chosen]
