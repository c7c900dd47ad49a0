# SPDX-License-Identifier: GPL-2.0
"""What each mechanism buys: other rows again, with a knob turned or the profile on."""

from dataclasses import replace

from .. import parsers
from ..model import Config, Row
from .fetch import ranges_row

#: 0 is always a tree; the last is always a list at these numbers of ranges.
TREE_THRESHOLDS = (0, 16, 63, 128, 256, 512, 1024, 4096)
INDEX_RANGES = (8, 32, 100, 200, 400, 1000, 4000)
INDEX_PATTERNS = ("ascending", "descending", "random")
PIN_LIMITS = {"0": 0, "4K": 4 << 10, "8K": 8 << 10, "16K": 16 << 10, "64K": 64 << 10, "4M": 4 << 20}
PIPE_WRITES = {"4K": 4 << 10, "64K": 64 << 10, "4M": 4 << 20}
IO_ROWS = ("bw-tcp", "bw-unix", "bw-pipe", "bw-file")
#: The groups whose rows are whole workloads.
PROFILED = ("latency", "io", "system", "servers")
# A call with no more ranges than this can keep them all in its log, and sort none.
_LOG_RECORDS = 32


def _turned(row: Row, group: str, knob: str, value: int, cell: tuple[str, str]) -> Row:
    return replace(
        row,
        id=f"{row.id}:{knob}={value}",
        group=group,
        configs=(Config.ENFORCING,),
        knobs={knob: value},
        baseline=row.id,
        cell=cell,
    )


def _index_rows() -> list[Row]:
    found = []
    for pattern in INDEX_PATTERNS:
        for count in INDEX_RANGES:
            base = replace(
                ranges_row(pattern, count),
                id=f"index-{pattern}-{count}",
                group="index",
                configs=(Config.HOOKED,),
                cell=None,
            )
            found.append(base)
            for threshold in TREE_THRESHOLDS:
                cell = (f"{count} {pattern}", str(threshold))
                row = _turned(base, "index", "tree_threshold", threshold, cell)
                if 0 < threshold < count and count > _LOG_RECORDS:
                    row = replace(row, raises=("tree_conversions",))
                found.append(row)
    return found


def _pin_limit_rows() -> list[Row]:
    found = []
    for name, size in PIPE_WRITES.items():
        script = f"workload pipe {max(1, (2 << 20) // size)} {size}"
        base = Row(
            f"pipe-{name}",
            "pin-limit",
            "KiB",
            script,
            parsers.costs(),
            configs=(Config.STOCK,),
            batch=True,
        )
        found.append(base)
        for column, limit in PIN_LIMITS.items():
            row = _turned(base, "pin-limit", "pin_limit", limit, (name, column))
            found.append(replace(row, raises=("pins",) if limit else ("extents",)))
    return found


def _memory_rows(plain: dict[str, Row]) -> list[Row]:
    only = (Config.ENFORCING,)
    return [
        *(
            replace(row, id=f"memory-{name}", group="memory", configs=only, runs=1, profile=True)
            for name, row in plain.items()
            if row.group in PROFILED
        ),
        Row(
            "memory-idle-thread",
            "memory",
            "thread",
            "repeat workload idle-threads 64",
            parsers.costs(),
            configs=only,
            runs=1,
        ),
    ]


def rows(plain: dict[str, Row]) -> list[Row]:
    """The sweeps, built on the `plain` rows."""
    zero_copy = [
        _turned(plain[name], "zero-copy", "zero_copy", value, (name, str(value)))
        for name in IO_ROWS
        for value in (0, 1)
    ]
    return [*_index_rows(), *zero_copy, *_pin_limit_rows(), *_memory_rows(plain)]
