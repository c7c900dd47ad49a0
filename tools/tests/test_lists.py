# SPDX-License-Identifier: GPL-2.0
"""A port of another Linux to another architecture gets the amendments of both."""

import pytest

from harness import lists, port
from harness.audit import exceptions
from harness.suites.selftests import plan
from harness.suites.upstream import build


@pytest.fixture(autouse=True)
def both(monkeypatch):
    monkeypatch.setattr(port, "LINUX", "7.3")
    monkeypatch.setattr(port, "ARCH", "arm64")


def test_the_most_specific_amendment_comes_last(tmp_path):
    for part in ("7.3-arm64", "arm64", "7.3", "6.12", "7.3-x86_64", "debian"):
        (tmp_path / f"list-{part}.txt").touch()
    found = [file.stem for file in lists.amendments(tmp_path / "list.txt", "debian")]
    assert found == ["list-7.3", "list-arm64", "list-7.3-arm64", "list-debian"]


def test_unhooked_reads():
    allowed = exceptions.for_kernel("default")
    assert allowed["mte_copy_tags_from_user", "load"] == 1
    assert allowed["fault_in_readable", "load"] == 1
    assert not [function for function, kind in allowed if kind == "cmpxchg"]


def test_upstream_programs():
    suites = {suite for suite, _ in build.programs()}
    assert {"signal", "arm64/mte", "seccomp"} <= suites
    assert not {"sigaltstack", "x86"} & suites


def test_selftests():
    entries = ["firstfetch/7.3:a_test", "firstfetch/arm64:b_test", "firstfetch/6.12:c_test"]
    assert plan.select(entries, [], "default") == entries[:2]
