# SPDX-License-Identifier: GPL-2.0
"""Processes, threads, programs, files and memory, as workloads/system.c makes them."""

from dataclasses import replace

from .. import parsers
from ..model import Row


def _row(name: str, per: str, command: str) -> Row:
    return Row(name, "system", per, f"workload {command}", parsers.costs(), batch=True, raises=())


def rows() -> list[Row]:
    """One row for each service."""
    return [
        _row("create-process", "process", "process 100"),
        # Runs differ by a percent or so, in what they leave to RCU, and this row has a target.
        replace(_row("create-thread", "thread", "thread 600"), runs=15),
        _row("launch-program", "launch", "launch 25"),
        _row("create-file", "file", "file 1000"),
        _row("allocate", "block", "alloc 1"),
    ]
