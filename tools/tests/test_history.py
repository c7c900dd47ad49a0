# SPDX-License-Identifier: GPL-2.0
"""docs/history.md agrees with the README's totals, and with the races that exist."""

import re
from collections import Counter

from harness.paths import ROOT

PAGE = (ROOT / "docs/history.md").read_text()
README = (ROOT / "README.md").read_text()


def bugs(text):
    return re.findall(
        r"^\| (\d{4})\?? \| (.+?) \| .+? \| (\w+) \| (run|read) \|", text, re.MULTILINE
    )


def test_the_readme_has_the_totals():
    assert f"Of [{len(bugs(PAGE))} double fetches" in README
    assert f"results, {sum(basis == 'run' for *_, basis in bugs(PAGE))} come from running" in README
    for title, since in (("All years", 0), ("Since 2022", 2022)):
        count = Counter(result for year, _, result, _ in bugs(PAGE) if int(year) >= since)
        assert f"| {title} | {count['stopped']} | {count['found']} | {count['neither']} |" in README


def test_a_bug_of_a_user_address_was_run_only_if_it_has_a_race():
    sources = "".join(path.read_text() for path in (ROOT / "selftests/history").glob("*.c"))
    races = re.findall(r'(?:\.name = |CMSG_BUG\()"(.+?)"', sources)
    rows = bugs(PAGE.partition("### Racing them")[0])
    assert races
    assert sorted(races) == sorted(name.strip("`") for _, name, _, basis in rows if basis == "run")
