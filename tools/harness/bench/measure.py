# SPDX-License-Identifier: GPL-2.0
"""Get a figure for each row on each configuration, from the store or from a boot."""

import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness import port
from harness.booting.guest import Guest
from harness.host import Error, cpu_count, say
from harness.suites.suite import Result, Suite

from . import checks, image, paths, qemu_plugin, transcript
from .model import Config, Method, Row
from .results import Results, RowResult
from .store import Store
from .transcript import Block

_KNOBS = ("tree_threshold", "buffer_size", "zero_copy", "pin_threshold", "pin_limit", "max_bytes")
_MAX_CPUS = 4
_BOOT_SECONDS = 300
#: Far more than any row takes, since it only has to end a guest that hangs.
_ROW_SECONDS = 120


class Run:
    """Collects the results, and shows progress while it does."""

    def __init__(self, rows: list[Row], method: Method, store: Store | None) -> None:
        self._rows = rows
        self._store = store
        self._keys: dict[tuple[str, Config], str] = {}
        self._lock = threading.Lock()
        self._done = 0
        self._total = 0
        self.results = Results(method, arch=port.ARCH)
        for row in rows:
            self.results.rows[row.id] = RowResult(row.group, row.per, row.baseline, row.cell)

    def _enter(self, row: Row, config: Config, block: Block) -> str:
        """Enter what a row measured, and return a summary of it."""
        if row.events_of:
            for row_id, events in checks.counted_events(row, block, config).items():
                self.results.rows[row_id].events[config] = events
            return f"of {len(row.events_of)} calls"
        figure = checks.figure(row, block, config, self.results.method)
        self.results.rows[row.id].figures[config] = figure
        return f"{figure.value:,.1f} per {row.per}, spread {figure.spread:.2%}"

    def _record(self, row: Row, config: Config, booted: Block, block: Block) -> Result:
        """Check a row and enter it."""
        settings = booted.settings()
        self.results.setting["Kernel"] = settings["release"]
        if config is Config.ENFORCING:
            self.results.setting["Knobs"] = ", ".join(f"{k}={settings[k]}" for k in _KNOBS)
        try:
            note = self._enter(row, config, block)
        except Error as error:
            self.results.rows[row.id].errors[config] = str(error)
            return Result(f"{config} {row.id}", failures=[str(error)], note=str(error))
        return Result(f"{config} {row.id}", passed=1, note=note)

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
        by_id = {row.id: row for row in rows}
        passed = []
        plugin_output = paths.OUTPUT / f"{config}.events"

        def read(lines: Iterable[str]) -> Iterator[Result]:
            booted = None
            for block in transcript.blocks(lines):
                if booted is None:
                    checks.check_boot(booted := block, config)
                    continue
                row = by_id[block.name]
                whole = block.followed_by(plugin_output.read_text()) if row.events_of else block
                with self._lock:
                    result = self._record(row, config, booted, whole)
                    self._done += 1
                    result = replace(result, note=f"[{self._done}/{self._total}] {result.note}")
                if result.passed:
                    passed.append((row, booted, whole))
                yield result

        suite = Suite(paths.OUTPUT / f"{config}.log", report=sys.stderr)
        counted = self.results.method is Method.INSTRUCTIONS
        options = ["--icount" if counted else f"--cpus={min(cpu_count(), _MAX_CPUS)}"]
        if any(row.events_of for row in rows):
            options.append(qemu_plugin.vm_option(plugin_output))
        seconds = _BOOT_SECONDS + _ROW_SECONDS * len(rows)
        with tempfile.TemporaryDirectory(dir=paths.OUTPUT) as directory:
            image.write(archive := Path(directory) / "root.tar", config, rows, self.results.method)
            command = ["sh", str(paths.GUEST / "enter.sh"), str(archive)]
            # Everything is built by now. A boot must not rebuild it under another that is running.
            guest = Guest(command, seconds, config.kernel, options, build=False)
            if not suite.boot(guest, read, [f"{config} {row.id}" for row in rows]):
                raise Error(f"the {config} guest failed", suite.finish())
        # Only now is it known that the kernel did not warn.
        if self._store:
            for row, booted, block in passed:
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
