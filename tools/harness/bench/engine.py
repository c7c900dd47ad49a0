# SPDX-License-Identifier: GPL-2.0
"""The engine alone, on the host, under criterion."""

import json
import shutil
from pathlib import Path

from harness import host
from harness.building import toolchain

from . import paths


def read_estimates(home: Path) -> dict[str, float]:
    """The median nanoseconds per element of each benchmark that criterion has written up."""
    found = []
    for path in home.glob("**/new/benchmark.json"):
        about = json.loads(path.read_text())
        median = json.loads(path.with_name("estimates.json").read_text())["median"]
        cost = median["point_estimate"] / about["throughput"]["Elements"]
        order = (about["group_id"], about["function_id"], int(about["value_str"]))
        found.append((order, about["full_id"], round(cost, 2)))
    return {name: cost for _, name, cost in sorted(found)}


def measure() -> dict[str, float]:
    """Run every benchmark of rust/benches."""
    home = paths.OUTPUT / "criterion"
    shutil.rmtree(home, ignore_errors=True)
    environment = toolchain.environment() | {
        "CRITERION_HOME": str(home),
        "CARGO_TARGET_DIR": str(paths.OUTPUT / "target"),
    }
    host.say("timing the engine on the host")
    command = ["cargo", "bench", "--locked", "--", "--output-format=bencher"]
    host.run(command, environment, paths.ENGINE)
    estimates = read_estimates(home)
    if not estimates:
        raise host.Error("criterion measured nothing")
    return estimates
