# SPDX-License-Identifier: GPL-2.0
"""The results of a run, and their JSON form. Every table and chart is made from these alone."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from harness import port
from harness.host import Error

from .model import Config, Method

#: Raised whenever a reader of the previous format would misread the file.
FORMAT = 1
#: Fields of Results that the first files of this format lack.
_LATER_FIELDS = ("arch", "plugin_refusal")

#: The groups that are not compared with stock. The fixture loads only into the hooked kernel.
_BASES = {
    **dict.fromkeys(("calls", "pages", "ranges", "threads", "index"), Config.HOOKED),
    **dict.fromkeys(("exempt", "cgroup", "report", "tracers", "lockstep"), Config.ENFORCING),
}


@dataclass(frozen=True)
class Memory:
    """Bytes of cache used by the calls that fetched. `p99` is an upper bound."""

    calls: int
    mean: float
    p99: int
    peak: int


@dataclass(frozen=True)
class Rates:
    """How many system calls a workload made, and how many of them fetched, and fetched twice."""

    calls: int
    fetching: int
    doubling: int
    doubling_execve: int


@dataclass(frozen=True)
class Events:
    """What the kernel does in one call that a count of instructions does not show."""

    stac: float
    fences: float
    returns: float
    strings: float
    code_lines: float
    data_lines: float


@dataclass(frozen=True)
class Figure:
    """One row on one configuration."""

    value: float
    spread: float
    samples: list[float]
    memory: Memory | None = None
    rates: Rates | None = None


@dataclass
class RowResult:
    """One row on every configuration that ran it. A row that failed has an error, no figure."""

    group: str
    per: str
    baseline: str | None = None
    cell: tuple[str, str] | None = None
    figures: dict[Config, Figure] = field(default_factory=dict)
    errors: dict[Config, str] = field(default_factory=dict)
    events: dict[Config, Events] = field(default_factory=dict)


@dataclass
class Results:
    """A whole run."""

    method: Method
    #: The machine, the versions of things and the module's knobs.
    setting: dict[str, str] = field(default_factory=dict)
    rows: dict[str, RowResult] = field(default_factory=dict)
    #: Nanoseconds per fetch of the engine alone, on the host.
    engine: dict[str, float] = field(default_factory=dict)
    #: The guest's architecture. A file that names none is from x86-64.
    arch: str = port.HOST_ARCH
    #: What QEMU said, if it could not load the plugin that counts events.
    plugin_refusal: str | None = None

    def group(self, name: str) -> dict[str, RowResult]:
        """The rows of one group."""
        return {row_id: row for row_id, row in self.rows.items() if row.group == name}

    def value(self, row_id: str, config: Config) -> float | None:
        """A row's figure, if it was measured."""
        row = self.rows.get(row_id)
        return row.figures[config].value if row and config in row.figures else None

    def base(self, row_id: str) -> float | None:
        """What a row is compared with: its baseline or itself, as a rule on the stock kernel."""
        row = self.rows[row_id]
        return self.value(row.baseline or row_id, _BASES.get(row.group, Config.STOCK))

    def ratio(self, row_id: str, config: Config) -> float | None:
        """A row's cost over that of its base, if both were measured."""
        value = self.value(row_id, config)
        base = self.base(row_id) if value else None
        return value / base if value and base else None

    def added(self, row_id: str) -> float | None:
        """What a row costs when enforcing, less its base, if both were measured."""
        value = self.value(row_id, Config.ENFORCING)
        base = self.base(row_id) if value else None
        return value - base if value and base else None

    def save(self, path: Path, verdicts: list[dict[str, Any]]) -> None:
        """Write the file with a row to a line, which keeps its diffs readable."""
        document = {"format": FORMAT, "unit": self.method.unit, "verdicts": verdicts} | asdict(self)
        rows = ",\n".join(
            f"    {json.dumps(row_id)}: {json.dumps(row)}"
            for row_id, row in asdict(self)["rows"].items()
        )
        del document["rows"]
        head = json.dumps(document, indent=2).removesuffix("\n}")
        path.write_text(f'{head},\n  "rows": {{\n{rows}\n  }}\n}}\n')


def _figure(data: dict[str, Any]) -> Figure:
    memory = Memory(**data["memory"]) if data["memory"] else None
    rates = Rates(**data["rates"]) if data.get("rates") else None
    return Figure(data["value"], data["spread"], data["samples"], memory, rates)


def _row(data: dict[str, Any]) -> RowResult:
    return RowResult(
        group=data["group"],
        per=data["per"],
        baseline=data["baseline"],
        cell=data["cell"] and (data["cell"][0], data["cell"][1]),
        figures={Config(name): _figure(figure) for name, figure in data["figures"].items()},
        errors={Config(name): error for name, error in data["errors"].items()},
        events={Config(name): Events(**each) for name, each in data.get("events", {}).items()},
    )


def load(path: Path) -> Results:
    """Read a file that Results.save() wrote."""
    try:
        data = json.loads(path.read_text())
        if data["format"] != FORMAT:
            raise Error(f"{path} has format {data['format']}; this tool reads {FORMAT}")
        rows = {row_id: _row(row) for row_id, row in data["rows"].items()}
        later = {name: data[name] for name in _LATER_FIELDS if name in data}
        return Results(Method(data["method"]), data["setting"], rows, data["engine"], **later)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Error(f"{path} is not a results file: {error!r}") from error
