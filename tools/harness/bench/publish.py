# SPDX-License-Identifier: GPL-2.0
"""Write a run's files: the JSON, the tables and the chart."""

from dataclasses import asdict
from pathlib import Path

from harness.host import say

from . import docs, paths, tables, targets
from .results import Results


def _write_data(results: Results, json: Path, picture: Path) -> None:
    # Importing matplotlib takes a second, which --list and --help need not wait for.
    from . import chart

    verdicts = [asdict(verdict) | {"met": verdict.met} for verdict in targets.verdicts(results)]
    results.save(json, verdicts)
    if not chart.draw(results, picture):
        picture.unlink(missing_ok=True)


def to_directory(results: Results, directory: Path) -> None:
    """Print the tables, and leave results.{json,md,svg} in the directory."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "results.md").write_text(tables.report(results, captions=True))
    print(tables.report(results), flush=True)
    _write_data(results, directory / "results.json", directory / "results.svg")
    say(f"the results are in {directory}/results.*")


def to_docs(results: Results) -> None:
    """Update docs/performance.md, and beside it the long tables, the chart and the results file."""
    page = docs.refresh(paths.PAGE.read_text(), results)
    paths.LONG_PAGE.write_text(docs.long_page(results))
    _write_data(results, paths.PAGE.with_suffix(".json"), paths.PAGE.with_suffix(".svg"))
    paths.PAGE.write_text(page)
    say(f"updated {paths.PAGE.with_suffix('.*')} and {paths.LONG_PAGE}")
