# SPDX-License-Identifier: GPL-2.0
"""The runner must never call a run a success that was not one."""

import pytest

from harness import host
from harness.suites.selftests import plan, results

END = "1 selftests: firstfetch: a_test"
ENTRIES = [
    "firstfetch:a_test",
    "firstfetch:b_test.sh",
    "firstfetch/debug:leak_test",
    "firstfetch/last:lock_test.sh",
    "firstfetch/last:other_test",
]


def read(*lines, excuse=None):
    lines = ("TAP version 13", "1..1", "# selftests: firstfetch: a_test", *lines)
    return list(results.read(lines, excuse or results.skips_for({"CONFIG_ABSENT"})))


def test_counts_the_tests_of_a_program():
    [program] = read("# 1..2", "# ok 1 x", "# # ok 7 only a remark", "# ok 2 y", f"ok {END}")
    assert (program.name, program.passed, program.failures) == ("firstfetch:a_test", 2, [])


@pytest.mark.parametrize(
    "lines",
    [
        ("# 1..1", "# not ok 1 x", f"not ok {END} # exit=1"),
        ("# 1..1", "# not ok 1 x", f"ok {END}"),
        ("# 1..1", "# ok 1 x # SKIP no KVM", f"ok {END}"),
        ("# 1..1", "# ok 1 x # SKIP needs CONFIG_PRESENT", f"ok {END}"),
        ("# 1..1", "# not ok 1 x # SKIP needs CONFIG_ABSENT", f"ok {END}"),
        ("# 1..1", "# ok 1 # XFAIL x", f"ok {END}"),
        ("# 1..2", "# ok 1 x", f"ok {END}"),
        ("# 1..1", "# ok 1 x", f"not ok {END} # TIMEOUT 300 seconds"),
        ("# 1..1", "# ok 1 x", f"ok {END} # SKIP"),
        ("# 1..1", "# ok 1 x", f"not ok {END} # exit=1"),
        ("# 1..0 # SKIP not root", f"ok {END}"),
        (f"ok {END}",),
    ],
)
def test_anything_short_of_a_pass_fails(lines):
    [program] = read(*lines)
    assert len(program.failures) == 1


def test_a_skip_for_an_absent_option_is_neither_pass_nor_failure():
    [program] = read("# 1..2", "# ok 1 x # SKIP needs CONFIG_ABSENT", "# ok 2 y", f"ok {END}")
    assert (program.passed, program.failures) == (1, [])
    assert program.excused == ["x # SKIP needs CONFIG_ABSENT"]


@pytest.mark.parametrize(("end", "failures"), [("exit=1", []), ("exit=139", ["exit=139"])])
def test_an_excused_failure_explains_only_its_own_status(end, failures):
    lines = ("# 1..2", "# not ok 1 x", "# ok 2 y", f"not ok {END} # {end}")
    [program] = read(*lines, excuse=lambda test: test.title == "x")
    assert (program.passed, program.failures, program.excused) == (1, failures, ["x"])


def test_a_program_that_never_ends_has_no_result():
    assert read("# 1..1", "# ok 1 x") == []


def test_debug_tests_run_on_the_debug_kernel_only():
    assert plan.select(ENTRIES, [], "debug") == ENTRIES
    assert "firstfetch/debug:leak_test" not in plan.select(ENTRIES, [], "default")
    with pytest.raises(host.Error, match="no test 'debug/leak'"):
        plan.select(ENTRIES, ["debug/leak"], "default")


def test_kcfi_is_looked_for_on_its_own_kernel_only():
    entries = [ENTRIES[0], "firstfetch/cfi:enabled_test"]
    assert plan.select(entries, [], "cfi") == entries
    assert plan.select(entries, [], "default") == entries[:1]


def test_names_may_be_short():
    assert plan.select(ENTRIES, ["b", "last/lock_test"], "default") == [ENTRIES[1], ENTRIES[3]]


def test_each_locking_test_gets_a_boot():
    assert plan.boots(ENTRIES) == [ENTRIES[:3], [ENTRIES[3]], [ENTRIES[4]]]
    assert plan.boots(ENTRIES[4:]) == [[ENTRIES[4]]]
