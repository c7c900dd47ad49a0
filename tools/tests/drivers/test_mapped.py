# SPDX-License-Identifier: GPL-2.0
"""The one command, on drivers that share pages with user space."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from checking import check, edit, line_of
from sarif import check_beyond_the_schema

from harness import paths

PAGES = Path(__file__).with_name("pages")
(_MEMBERS,) = re.findall(r"struct reported \{(.*?)\}", (PAGES / "pages.c").read_text(), re.S)
FIELDS = sorted(f"reported.{name}" for name in re.findall(r"(\w+)[,;]", _MEMBERS))


@pytest.fixture
def example(tmp_path):
    """The example, with nothing in its build that asks for the detector."""
    copy = shutil.copytree(paths.ROOT / "examples/mapped", tmp_path / "mapped")
    edit(copy / "Kbuild", "ccflags-y := -g\nFIRSTFETCH_MAPPED := y\n", "")
    return copy


@pytest.fixture
def pages(tmp_path):
    copy = shutil.copytree(PAGES, tmp_path / "pages")
    subprocess.run(["gcc", "-Wall", "-Werror", "exercise.c", "-oexercise"], cwd=copy, check=True)
    return copy


def test_a_check_before_the_copy_fails_with_both_lines(example, tmp_path):
    baseline, sarif = tmp_path / "known.json", tmp_path / "pairs.sarif"
    output = check(3, example, "./test.py", options=["--save", baseline, "--sarif", sarif])
    first = line_of(example / "mailbox.c", "if (shared->len > MAX_TEXT)")
    second = line_of(example / "mailbox.c", "letter = *shared;")
    assert re.search(
        rf"of letter.len in mapped memory\n.*{first} +plain read\n.*{second} +copy\n"
        r".*the kernel complained",
        output,
    )
    assert "reached 3 of the 3 places" in output

    log = json.loads(sarif.read_text())
    check_beyond_the_schema(log)
    assert [it["ruleId"] for it in log["runs"][0]["results"]] == ["mapped-double-fetch"]

    edit(example / "mailbox.c", "#define MAX_TEXT 16", "\n#define MAX_TEXT 32")
    check(0, example, "./test.py", options=["--baseline", baseline])


def test_a_copy_before_the_check_passes(example):
    assert "reached 1 of the 1 place " in check(0, example, "./test.py", "careful")


def test_each_kind_of_page_read_and_context(pages):
    output = check(3, pages, "./exercise", options=["--seeds=1"])
    reports = {
        field: body for field, body in re.findall(r"of (\S+) in mapped.*\n((?: .*\n)+)", output)
    }
    assert sorted(reports) == FIELDS
    assert f"{len(FIELDS)} new pairs" in output
    assert line_of(pages / "pages.c", "thrice * 3") in reports["reported.thrice"]
    for field, body in reports.items():
        assert ("the kernel complained" in body) == (field == "reported.work")


def test_the_log_has_one_report_for_a_field(pages):
    # The pauses let the rate limit pass. Runs that provoke find the directory, and do nothing.
    script = (
        "mkdir /tmp/once || exit 0; firstfetch set report=all;"
        "for turn in 1 2 3; do ./exercise; sleep 6; done; dmesg | grep -B1 'The field is'"
    )
    output = check(3, pages, "sh", "-c", script, options=["--seeds=1"])
    reports = re.findall(r"\] (.*) read 4 bytes of mapped .*\n.*field is (\S+),", output)
    assert sorted(field for _, field in reports) == FIELDS
    assert {field: who for who, field in reports if who != "System call x86_64:16"} == {
        "reported.work": "A kernel thread",
        "reported.timer": "A softirq",
        "reported.interrupt": "An interrupt handler",
    }
