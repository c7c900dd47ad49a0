# SPDX-License-Identifier: GPL-2.0
"""Accept a row's output as a figure only if the row did its work."""

import re

from harness.host import Error

from . import events, image, profile
from .model import Config, Method, Row
from .results import Events, Figure, Results
from .stats import summarise
from .transcript import Block

#: The share of a timed command that may be idle before its time is no longer a count.
_MAX_IDLE = 0.001
#: (cheaper, dearer): the second row does all that the first does, and more.
_ORDERED = (
    ("null", "read"),
    ("fstat", "stat"),
    ("fork", "exec"),
    ("exec", "shell"),
    ("select-file-10", "select-file-500"),
    ("select-tcp-10", "select-tcp-500"),
)


def check_boot(boot: Block, config: Config) -> None:
    """The guest must be in the state that its configuration names."""
    mode = boot.settings().get("mode")
    if config is Config.ENFORCING and "[enforce]" not in (mode or ""):
        raise Error(f"the module is not enforcing (mode: {mode})")
    if config is not Config.ENFORCING and mode:
        raise Error(f"the module is loaded on the {config} kernel")


def _check_counters(row: Row, counters: dict[str, int]) -> None:
    if counters.get("refused"):
        raise Error(f"the module refused {counters['refused']} fetches")
    for name in row.raises:
        if counters.get(name, 0) <= 0:
            raise Error(f"stats/{name} did not rise")
    for name in row.steady:
        if counters.get(name):
            raise Error(f"stats/{name} rose by {counters[name]}")


def _check_idle(output: str) -> None:
    for elapsed, idle in re.findall(r"^elapsed=(\d+) idle=(\d+)$", output, re.MULTILINE):
        if int(idle) > int(elapsed) * _MAX_IDLE:
            raise Error(f"the guest was idle for {idle} of {elapsed} ns")


def _check_status(block: Block) -> None:
    if block.status:
        lines = block.output.splitlines()
        said = [line for line in lines if not line.startswith(("counter:", "events:"))]
        raise Error(f"exit status {block.status}: {' | '.join(said[-3:])}")


def counted_events(row: Row, block: Block, config: Config) -> dict[str, Events]:
    """The events of each row that this one repeats. Raises Error as figure() does."""
    _check_status(block)
    found = events.parse(block.output, row.events_of)
    if config is Config.ENFORCING:
        _check_counters(row, block.counters())
    return found


def figure(row: Row, block: Block, config: Config, method: Method) -> Figure:
    """The row's figure. Raises Error, with the reason, if there is no honest one."""
    _check_status(block)
    samples = row.parse(block.output)
    if len(samples) != image.runs(row, method):
        raise Error(f"{len(samples)} of {image.runs(row, method)} runs printed a figure")
    if config is Config.ENFORCING:
        _check_counters(row, block.counters())
    if method is Method.INSTRUCTIONS:
        _check_idle(block.output)
    samples = [round(sample, 2) for sample in samples]
    value, spread = summarise(samples, method, exact=row.exact)
    profiled = (profile.memory(block.output), profile.rates(block.output)) if row.profile else ()
    return Figure(value, round(spread, 5), samples, *profiled)


def check_order(results: Results) -> None:
    """Withdraw a figure that is no dearer than a row that does only part of its work."""
    for cheaper, dearer in _ORDERED:
        for config in Config:
            low, high = results.value(cheaper, config), results.value(dearer, config)
            if low and high and high <= low:
                del results.rows[dearer].figures[config]
                results.rows[dearer].errors[config] = f"costs no more than {cheaper}"
