# SPDX-License-Identifier: GPL-2.0
"""Get a figure for each row on each configuration, from the store or from a boot."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness.host import Error, say

from . import boot, checks, paths
from .model import Config, Method, Row
from .results import Results, RowResult
from .store import Store
from .transcript import Block

_KNOBS = ("tree_threshold", "buffer_size", "zero_copy", "pin_threshold", "pin_limit", "max_bytes")


class Run:
    """Collects the results, and shows progress while it does."""

    def __init__(self, rows: list[Row], method: Method, store: Store | None) -> None:
        self._rows = rows
        self._store = store
        self._keys: dict[tuple[str, Config], str] = {}
        self._lock = threading.Lock()
        self._done = 0
        self._total = 0
        self.results = Results(method)
        for row in rows:
            self.results.rows[row.id] = RowResult(row.group, row.per, row.baseline, row.cell)

    def _record(self, row: Row, config: Config, booted: Block, block: Block) -> str:
        """Check a row and enter it. Returns a few words for the progress line."""
        settings = booted.settings()
        self.results.setting["Kernel"] = settings["release"]
        if config is Config.ENFORCING:
            self.results.setting["Knobs"] = ", ".join(f"{k}={settings[k]}" for k in _KNOBS)
        result = self.results.rows[row.id]
        try:
            figure = checks.figure(row, block, config, self.results.method)
        except Error as error:
            result.errors[config] = str(error)
            return f"FAILED: {error}"
        result.figures[config] = figure
        return f"{figure.value:,.1f} per {row.per}, spread {figure.spread:.2%}"

    def _reuse(self, config: Config, *, fresh: bool) -> list[Row]:
        """Enter the saved rows, and return the rest."""
        missing = []
        rows = [row for row in self._rows if config in row.configs]
        for row in rows:
            saved = None
            if self._store:
                key = self._keys[row.id, config] = self._store.key(row, config)
                saved = None if fresh else self._store.get(key)
            if saved:
                self._record(row, config, *saved)
            else:
                missing.append(row)
        if len(missing) < len(rows):
            say(f"{config}: reusing {len(rows) - len(missing)} saved rows")
        return missing

    def _boot(self, config: Config, rows: list[Row]) -> None:
        say(f"{config}: booting for {len(rows)} rows")
        started = time.monotonic()
        by_id = {row.id: row for row in rows}
        passed = []
        booted = None
        with (
            (paths.OUTPUT / f"{config}.log").open("w", buffering=1) as log,
            closing(boot.run(config, rows, self.results.method)) as blocks,
        ):
            for block in blocks:
                log.write(f"== {block.name}: status {block.status}\n{block.output}\n")
                if booted is None:
                    checks.check_boot(booted := block, config)
                    continue
                row = by_id[block.name]
                with self._lock:
                    outcome = self._record(row, config, booted, block)
                    self._done += 1
                    place = f"{self._done}/{self._total}, {time.monotonic() - started:.0f} s"
                    say(f"[{place}] {config} {row.id}: {outcome}")
                if config in self.results.rows[row.id].figures:
                    passed.append((row, block))
        # Only now is it known that the kernel did not warn.
        if self._store and booted:
            for row, block in passed:
                key = self._keys[row.id, config]
                if self._store.key(row, config) != key:
                    raise Error(f"the {config} kernel, a module or a program changed meanwhile")
                self._store.put(key, booted, block)

    def measure(self, configs: list[Config], jobs: int, *, fresh: bool) -> None:
        """Boot each configuration that lacks a row, `jobs` at a time."""
        missing = {config: self._reuse(config, fresh=fresh) for config in configs}
        self._total = sum(map(len, missing.values()))
        # The longest boot goes first.
        order = sorted(filter(missing.get, configs), key=lambda config: -len(missing[config]))
        if jobs == 1:
            for config in order:
                self._boot(config, missing[config])
        else:
            with ThreadPoolExecutor(jobs) as pool:
                list(pool.map(self._boot, order, [missing[config] for config in order]))
        checks.check_order(self.results)
