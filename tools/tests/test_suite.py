# SPDX-License-Identifier: GPL-2.0
"""A suite passes only if its guests ended well, and every test that was due ran and passed."""

import contextlib
import subprocess

import pytest

from harness.suites import suite

PASS = "echo 1..1; echo ok 1 a"


class OnTheHost:
    """Stands in for a guest, and for the exit status of tools/vm."""

    def __init__(self, command):
        self.command = ["sh", "-c", command] if isinstance(command, str) else command

    @contextlib.contextmanager
    def reading(self):
        with subprocess.Popen(self.command, stdout=subprocess.PIPE, text=True) as process:
            yield process


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, *arguments, **options):
        tests = suite.Suite(tmp_path / "log")
        tests.boot(OnTheHost(command), *arguments, **options)
        return tests.finish(), capsys.readouterr().out

    return run


def test_a_pass_is_counted_and_its_output_only_logged(run, tmp_path):
    status, printed = run(f"echo chatter; {PASS}")
    assert (status, printed.splitlines()[-1]) == (0, "1 passed, 0 failed")
    assert "chatter" not in printed
    assert "chatter" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 125", "status 125"),
        (f"{PASS}; exit 125", "status 125"),
        ("true", "0 results for a plan of 0"),
        ("echo '1..0 # SKIP not root'", "0 results for a plan of 0"),
        ("echo ok 1 a", "1 results for a plan of 0"),
        (f"{PASS}; echo 1..1", "1 results for a plan of 2"),
        (f"{PASS}; echo 1..1; echo why; echo not ok 1 b", "why\n"),
        (f"{PASS}; echo 1..1; echo 'ok 1 b # SKIP'", "did not run"),
        (f"{PASS}; echo cut off; exit 124", "cut off\n"),
    ],
)
def test_anything_else_fails(run, script, message):
    status, printed = run(script)
    assert status == 1
    assert message in printed


def test_a_reader_must_find_results_and_those_expected(run):
    assert "no results" in run(PASS, lambda lines: [it for it in lines if not it])[1]
    assert "no result for b" in run(PASS, expected=["a", "b"])[1]


def test_excuses_alone_are_no_pass(run):
    status, printed = run("echo 1..1; echo not ok 1 a", lambda it: suite.read_tap(it, bool))
    assert (status, "no test passed" in printed) == (1, True)


@pytest.mark.parametrize(("program", "status"), [("true", 0), ("false", 1), ("/nonexistent", 1)])
def test_a_program_can_judge_itself(run, program, status):
    assert run(suite.one_test("it", [program]))[0] == status


@pytest.fixture
def shell(tmp_path):
    file = tmp_path / "tests.sh"
    file.write_text(
        "tests=(good early piped compared)\n"
        'module() { :; }\nrun_test() { "test_$1"; }\n'
        'test_good() { [ "$word" = "a b" ]; printf "not ok 9 only output"; }\n'
        "test_early() { false; true; }\ntest_piped() { false | true; }\n"
        'differs() { [ "$state" = off ]; true; }\ntest_compared() { off_and_on differs; }\n'
    )
    return lambda *tests: suite.shell_tests(file, tests, word="a b")


def test_a_shell_test_ends_at_its_first_failing_command(run, shell):
    status, printed = run(shell())
    assert (status, printed.splitlines()[-1]) == (1, "1 passed, 3 failed")
    assert "failed with the module on" in printed


def test_shell_tests_are_chosen_by_name(run, shell):
    assert run(shell("good"))[0] == 0
    assert run(shell("good", "goo"))[0] == 1
