# SPDX-License-Identifier: GPL-2.0
"""Make the pages under docs/ from a results file."""

import re

from harness.host import Error

from .results import Results
from .tables import TABLES, report

_MARKED = re.compile(r"(<!-- bench:([\w-]+) -->\n).*?(<!-- /bench -->)", re.DOTALL)
#: A whole run has no failures, and one by an earlier version has none of the others.
_OPTIONAL = (
    *("failures", "calls", "events", "exempt", "cgroup"),
    *("report", "detect", "tracers", "lockstep", "rates"),
)
_PREFACE = """\
`make bench-docs` writes this page from [performance.json](performance.json), which holds every
sample. [performance.md](performance.md) has the summary, and [benchmarks.md](benchmarks.md) says
what each row does.

![Overhead of each row against the stock kernel](performance.svg)"""


def _table(name: str, results: Results) -> str:
    if name not in TABLES:
        raise Error(f"the page asks for an unknown table, {name!r}")
    text = TABLES[name][1](results)
    if not text:
        raise Error(f"the results have nothing for the table {name!r}; run every row")
    return text


def refresh(page: str, results: Results) -> str:
    """Replace what is between each `<!-- bench:NAME -->` and `<!-- /bench -->`."""
    if failed := [row_id for row_id, row in results.rows.items() if row.errors]:
        raise Error(f"these rows failed: {', '.join(failed)}")
    return _MARKED.sub(lambda mark: f"{mark[1]}\n{_table(mark[2], results)}\n\n{mark[3]}", page)


def long_page(results: Results) -> str:
    """Every table of a whole run."""
    for name in TABLES:
        if name not in _OPTIONAL:
            _table(name, results)
    title, _, rest = report(results, captions=True).partition("\n")
    return f"{title}\n\n{_PREFACE}\n{rest}"
