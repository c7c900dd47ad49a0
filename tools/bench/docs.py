# SPDX-License-Identifier: GPL-2.0
"""Rewrite the tables of a page from a results file."""

import re

from harness.host import Error

from .results import Results
from .tables import TABLES

_MARKED = re.compile(r"(<!-- bench:([\w-]+) -->\n).*?(<!-- /bench -->)", re.DOTALL)


def refresh(page: str, results: Results) -> str:
    """Replace what is between each `<!-- bench:NAME -->` and `<!-- /bench -->`."""
    if failed := [row_id for row_id, row in results.rows.items() if row.errors]:
        raise Error(f"these rows failed: {', '.join(failed)}")

    def table(match: re.Match[str]) -> str:
        opening, name, closing = match.groups()
        if name not in TABLES:
            raise Error(f"the page asks for an unknown table, {name!r}")
        text = TABLES[name][1](results)
        if not text:
            raise Error(f"the results have nothing for the table {name!r}; run every row")
        return f"{opening}\n{text}\n\n{closing}"

    return _MARKED.sub(table, page)
