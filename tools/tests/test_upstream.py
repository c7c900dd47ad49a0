# SPDX-License-Identifier: GPL-2.0
"""The comparison of two runs fails whenever they differ, or prove nothing."""

import pytest

from harness.suites.upstream import results, verdict

TAP = "ok 1 first\nok 2 second pid 17\nok 3 third # SKIP no such thing\nnot ok 4 fourth\n"


def record(directory, log=TAP, status=1, mode="absent", fetches=0, refused=0, command="prog"):
    directory.mkdir()
    (directory / "1.log").write_text(log)
    fields = (1, "suite", command, status, 0, mode, fetches, refused)
    (directory / "index").write_text("\t".join(map(str, fields)) + "\n")
    return directory


def compare(tmp_path, both=None, off=None, on=None):
    runs = (
        record(tmp_path / "off", **{**(both or {}), **(off or {})}),
        record(tmp_path / "on", **{"mode": "enforce", "fetches": 9, **(both or {}), **(on or {})}),
    )
    return verdict.report(*runs)


def total(capsys):
    lines = capsys.readouterr().out.splitlines()
    return next(line.split()[1:] for line in lines if line[:5] == "total")


def fails_with(result, message):
    return not result.passed and any(message in failure for failure in result.failures)


def test_equal_runs_pass_and_are_counted(tmp_path, capsys):
    result = compare(tmp_path, on={"log": TAP.replace("17", "18")})
    assert (result.passed, result.failures) == (1, [])
    assert total(capsys) == ["4/4", "2/2", "1/1", "1/1"]


def test_userfaultfd_lines_are_tests(tmp_path, capsys):
    log = "Testing a on anon... done\nTesting b... skipped [reason: x]\nTesting c... failed [r]\n"
    compare(tmp_path, both={"log": log})
    assert total(capsys) == ["3/3", "1/1", "1/1", "1/1"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"on": {"log": TAP.replace("ok 1", "not ok 1")}}, "first: passed off, failed on"),
        ({"on": {"log": TAP.replace("not ok", "ok")}}, "fourth: failed off, passed on"),
        ({"on": {"log": TAP.replace("first", "first # SKIP")}}, "passed off, skipped on"),
        ({"on": {"log": "ok 1 first\n"}}, "passed off, missing on"),
        ({"on": {"status": 139}}, "exit status 1 off, 139 on"),
        ({"on": {"refused": 2}}, "refused 2 fetches"),
        ({"on": {"mode": "detect"}}, "module detect, not enforce"),
        ({"on": {"fetches": 0}}, "saw none of its fetches"),
        ({"off": {"mode": "enforce"}}, "module enforce, not absent"),
        ({"on": {"command": "other"}}, "did not run the same programs"),
        ({"both": {"status": 124}}, "timed out"),
        ({"both": {"status": 127}}, "could not be started"),
        ({"both": {"log": "", "status": 4}}, "no test passed"),
        ({"both": {"log": "[SKIP]\tno CPU support\n", "status": 0}}, "no test passed"),
        (
            {"both": {"status": 0}, "off": {"log": "[OK]\n[OK]\n"}, "on": {"log": "[OK]\n"}},
            "checks",
        ),
    ],
)
def test_fails(tmp_path, changes, message):
    assert fails_with(compare(tmp_path, **changes), message)


GOOD = {"log": "ok 1 first\nok 2 second\n", "status": 0}
FIRST_FAILS = {"log": "not ok 1 first\nok 2 second\n", "status": 1}
SECOND_FAILS = {"log": "ok 1 first\nnot ok 2 second\n", "status": 1}
CRASHES_LAST = GOOD | {"status": 139}


def record_repeats(tmp_path, off, on):
    for name, runs, state in (("off", off, {}), ("on", on, {"mode": "enforce", "fetches": 9})):
        for number, run in enumerate(runs):
            record(tmp_path / name / (f"again-{number}" if number else ""), **state | run)
    return tmp_path / "off", tmp_path / "on"


@pytest.mark.parametrize(
    ("off", "on"),
    [
        ([FIRST_FAILS, GOOD], [GOOD, GOOD]),
        ([GOOD, FIRST_FAILS], [FIRST_FAILS, GOOD]),
    ],
)
def test_a_program_may_vary_as_it_does_without_the_module(tmp_path, capsys, off, on):
    directories = record_repeats(tmp_path, off, on)
    assert verdict.worth_repeating(*map(results.read, directories)) == []
    assert verdict.report(*directories).failures == []
    assert "varies without the module: suite/prog: in 1 of 2 runs" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("off", "on", "message"),
    [
        ([GOOD] * 3, [FIRST_FAILS] * 3, "first: passed off, failed on"),
        ([GOOD] * 9, [FIRST_FAILS, *[GOOD] * 8], "first: passed off, failed on"),
        ([FIRST_FAILS, GOOD], [GOOD, SECOND_FAILS], "second: passed off, failed on"),
        ([GOOD, FIRST_FAILS], [FIRST_FAILS] * 2, "first: passed off, failed on"),
        ([GOOD, CRASHES_LAST], [CRASHES_LAST] * 2, "exit status 0 off, 139 on"),
        ([FIRST_FAILS] * 2, [GOOD] * 2, "first: failed off, passed on"),
        ([FIRST_FAILS, GOOD], [GOOD, GOOD | {"refused": 1}], "refused 1 fetches"),
        ([GOOD | {"status": 124}, GOOD], [GOOD] * 2, "timed out"),
    ],
)
def test_repeats_excuse_nothing_else(tmp_path, off, on, message):
    assert fails_with(verdict.report(*record_repeats(tmp_path, off, on)), message)


@pytest.mark.parametrize(("on", "count"), [(GOOD, 1), (GOOD | {"refused": 1}, 0), (FIRST_FAILS, 0)])
def test_only_a_difference_is_run_again(tmp_path, on, count):
    directories = record_repeats(tmp_path, [FIRST_FAILS], [on])
    assert len(verdict.worth_repeating(*map(results.read, directories))) == count
