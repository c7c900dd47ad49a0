# SPDX-License-Identifier: GPL-2.0
"""What instruction counts hide: the row that runs the calls under the plugin, and its output."""

import re
from dataclasses import fields, replace

from harness.host import Error

from .model import Row
from .results import Events

#: A timer tick can only add to a count, so each count is the least of this many batches.
BATCHES = 3
NAMES = [field.name for field in fields(Events)]


def row(chosen: list[Row]) -> Row | None:
    """One row that makes all the chosen ordinary calls again, if there are any.

    It must run last, since the plugin slows the guest from then on.
    """
    calls = [row for row in chosen if row.group == "calls"]
    if not calls:
        return None
    # As in its own row, each call starts in an empty directory.
    scripts = (f"mkdir {call.id}; cd {call.id}; {call.script}; cd .." for call in calls)
    return replace(
        calls[0],
        id="events",
        group="events",
        script="\n".join(["export EVENTS=1", *scripts]),
        needs=tuple(dict.fromkeys(need for call in calls for need in call.needs)),
        runs=BATCHES,
        events_of=tuple(call.id for call in calls),
    )


def _per_call(line: str) -> dict[str, float]:
    sums = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}
    # No system call gets by without these.
    if not all(sums.get(name) for name in ("calls", "returns", "code_lines", "data_lines")):
        raise Error(f"the plugin did not see the kernel: {line}")
    return {name: round(sums[name] / sums["calls"], 2) for name in NAMES}


def parse(output: str, row_ids: tuple[str, ...]) -> dict[str, Events]:
    """The events of one call of each row, from the plugin's line for each batch."""
    batches = [_per_call(line) for line in re.findall(r"^events: (.*)$", output, re.MULTILINE)]
    if len(batches) != BATCHES * len(row_ids):
        raise Error(f"the plugin reported {len(batches)} of {BATCHES * len(row_ids)} batches")
    found = {}
    for number, row_id in enumerate(row_ids):
        own = batches[number * BATCHES :][:BATCHES]
        found[row_id] = Events(**{name: min(batch[name] for batch in own) for name in NAMES})
    return found
