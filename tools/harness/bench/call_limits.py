# SPDX-License-Identifier: GPL-2.0
"""How many instructions the module may add to each ordinary call."""

from .model import Config
from .results import Results
from .rows import calls

#: An ordinary call may cost this much more, or SLACK instructions if that is more.
ORDINARY_PERCENT = 15
SLACK = 60
ARGUMENTS_PERCENT = 35
#: Unmarked bulk data may cost this much more, beyond one copy of its bytes.
BULK_PERCENT = 10
#: Two writes that take the same path within one page, and so differ only in the bytes copied.
_SHORT_COPY, _LONG_COPY = "call-pwrite-1K", "call-pwrite-3K"


def copy_cost(results: Results, row_id: str) -> float | None:
    """What the kernel spends to copy a row's bytes once, at the rate that this run measured."""
    short, long = (results.value(write, Config.HOOKED) for write in (_SHORT_COPY, _LONG_COPY))
    if not short or not long:
        return None
    rate = (long - short) / (calls.BYTES[_LONG_COPY] - calls.BYTES[_SHORT_COPY])
    return rate * calls.BYTES[row_id]


def allowance(results: Results, row_id: str) -> float | None:
    """The most that the module may add to a row, if the rows that this rests on were measured."""
    base = results.base(row_id)
    if not base:
        return None
    if row_id in calls.MANY_ARGUMENTS:
        return base * ARGUMENTS_PERCENT / 100
    if row_id in calls.UNMARKED_BULK:
        copy = copy_cost(results, row_id)
        return None if copy is None else copy + base * BULK_PERCENT / 100
    return max(SLACK, base * ORDINARY_PERCENT / 100)
