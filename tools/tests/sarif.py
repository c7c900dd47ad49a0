# SPDX-License-Identifier: GPL-2.0
"""The rules for SARIF that its schema cannot express: the standard's, and GitHub's."""

import re
from urllib.parse import urlsplit


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def check_beyond_the_schema(log):
    (run,) = log["runs"]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    assert "columnKind" in run
    for rule in rules:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    for key in ("suppressions", "baselineState"):
        assert len({key in result for result in results}) <= 1
    for result in results:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        locations = result["locations"] + result["relatedLocations"]
        ids = [location.get("id") for location in locations]
        links = re.findall(r"(?<!\\)\]\((\d+)\)", result["message"]["text"])
        assert links and all(ids.count(int(link)) == 1 for link in links)
        for uri, line in map(place, locations):
            assert uri and line > 0 and re.fullmatch(r"[\w%/:.-]+", uri, re.ASCII)
            assert urlsplit(uri).scheme == ("file" if urlsplit(uri).path[0] == "/" else "")
            assert not {".", ".."} & set(uri.split("/"))
