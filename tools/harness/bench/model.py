# SPDX-License-Identifier: GPL-2.0
"""What is measured (a row), on what (a configuration) and how (a method)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path


class Method(StrEnum):
    """Both methods read the guest's clock; they differ in what drives it."""

    INSTRUCTIONS = "instructions"
    WALL_TIME = "wall-time"

    @property
    def unit(self) -> str:
        """What one nanosecond of the guest's clock stands for."""
        return "instructions" if self is Method.INSTRUCTIONS else "nanoseconds"


class Config(StrEnum):
    """A kernel and what is loaded into it. Each gets a boot of its own."""

    STOCK = "stock"
    CONTROL = "control"
    HOOKED = "hooked"
    ENFORCING = "enforcing"

    @property
    def kernel(self) -> str:
        """The name that tools/vm knows the kernel by."""
        return "stock" if self in (Config.STOCK, Config.CONTROL) else "default"


WALL_TIME_RUNS = 11


@dataclass(frozen=True)
class Row:
    """One figure: a script for the guest, and how to read its output."""

    id: str
    group: str
    #: What the cost is per: "call", "request", "KiB".
    per: str
    #: Shell commands, which can call the functions in guest/row.sh.
    script: str
    #: Returns one cost per run, or raises Error if the work was not done.
    parse: Callable[[str], list[float]]
    #: Files of the host that the script needs; their libraries come with them.
    needs: tuple[str, ...] = ()
    #: Finds more of them, by their path in the guest, once the row is to run.
    find_inputs: Callable[[], Mapping[str, Path]] = dict
    configs: tuple[Config, ...] = tuple(Config)
    runs: int = 3
    #: Whether every run does exactly the same, so that only a timer tick can add to its count.
    exact: bool = False
    knobs: Mapping[str, int | str] = field(default_factory=dict)
    #: The row that this one is compared with; Results.base() says on which configuration.
    baseline: str | None = None
    #: Counters of the module that must rise, or the row missed what it is for.
    raises: tuple[str, ...] = ("fetches",)
    #: Counters that must not rise, besides `refused`.
    steady: tuple[str, ...] = ()
    fixture: bool = False
    profile: bool = False
    #: Whether it may use every processor, where the guest has several.
    parallel: bool = False
    #: Whether it runs under SCHED_BATCH, in which a wake-up never preempts.
    batch: bool = False
    #: The rows whose events it has QEMU's plugin count. It then has no figure of its own.
    events_of: tuple[str, ...] = ()
    #: Its place in the grid of a sweep: (line, column).
    cell: tuple[str, str] | None = None
