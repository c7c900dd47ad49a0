# SPDX-License-Identifier: GPL-2.0
"""Bad arguments, the reading of a console, and the summary of `make test`."""

import os
import subprocess

import pytest
from conftest import TOOLS

from harness.booting import console


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], "give a command"),
        (["--cpus", "0", "--", "true"], "not a positive"),
        (["--memory", "lots", "--", "true"], "not a size"),
        (["--icount", "--cpus", "2", "--", "true"], "exactly one CPU"),
        (["--kernel", "stock", "--load", "--", "true"], "has no hooks"),
        (["--rw", "/nonexistent", "--", "true"], "not a directory"),
        (["--disk", "/nonexistent", "--", "true"], "not a file"),
        (["--load=mode='off", "--", "true"], "No closing quotation"),
        (["--", "true"], "is not built"),
    ],
)
def test_vm_refuses(project, arguments, expected):
    assert expected in project.error("vm", *arguments, FIRSTFETCH_NO_KERNEL_BUILD="1")


def test_setup_refuses_an_unknown_group(project):
    assert "no group 'tset'" in project.error("setup", "tset")


def test_setup_takes_subgroups_and_the_users_source(project):
    project.write("tools/packages/build.txt", "linux-source-6.12\n")
    project.write("tools/packages/test-more.pip", "# why\nmore==1  # pinned\n")
    listing = project.ok("setup", "--dry-run", "test").splitlines()
    assert "pip more==1" in listing
    assert "apt linux-source-6.12" not in listing
    assert "pip more==1" not in project.ok("setup", "--dry-run")


@pytest.mark.parametrize(
    "line",
    [
        "WARNING: CPU: 0 PID: 1 at mm/slub.c:10 kfree+0x1/0x2",
        "[    1.000000] BUG: KASAN: slab-use-after-free in f+0x1/0x2",
        "BUG: sleeping function called from invalid context at mm/slab.h:1",
        "WARNING: possible circular locking dependency detected",
        "Oops: 0000 [#1] PREEMPT SMP",
        "rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:",
        "rcu: INFO: rcu_preempt self-detected stall on CPU",
        "INFO: task a:1 blocked for more than 120 seconds.",
        "watchdog: BUG: soft lockup - CPU#0 stuck for 22s!",
        "UBSAN: shift-out-of-bounds in a.c:1:1",
        "Kernel panic - not syncing: Attempted to kill init!",
        "WARNING: The mand mount option has been BUG: KASAN: slab-use-after-free in f",
    ],
)
def test_console_trouble(line):
    assert console.trouble(f"fine\r\n{line}\r\nfine\r\n") == [line]


@pytest.mark.parametrize(
    "line",
    [
        "[    1.000000] BUG: firstfetch: double-fetch in a / b",
        '[    1.000000] Task: "BUG: Oops" pid 7',
        "RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable to RETBleed attacks",
        "WARNING: The mand mount option has been deprecated and",
    ],
)
def test_console_output_that_is_no_trouble(line):
    assert console.trouble(line) == []


def test_steps_go_on_after_a_failure(project):
    done = project.run("run-steps", "false", "true", MAKE="env")
    assert done.returncode == 1
    assert done.stdout.endswith("1 passed, 1 failed\n")


def test_a_step_beside_runs_with_the_later_ones_and_its_failure_counts(project, tmp_path):
    fifo, make = tmp_path / "fifo", tmp_path / "make"
    os.mkfifo(fifo)
    make.write_text('#!/bin/sh\nexec timeout 60 sh -c "$1"\n')
    make.chmod(0o755)
    steps = (f"--beside=cat {fifo}; false", f"echo met >{fifo}")
    done = project.run("run-steps", *steps, MAKE=str(make))
    assert done.returncode == 1
    assert "false\nmet\n" in done.stdout
    assert done.stdout.endswith("1 passed, 1 failed\n")


def launch(directory, program, *arguments):
    command = [TOOLS / program, *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def test_each_command_starts_from_any_directory(tmp_path):
    names = [line.split()[0] for line in launch(tmp_path, "run").stdout.splitlines()[2:]]
    assert "selftests" in names
    for name in names:
        done = launch(tmp_path, "run", name, "--help")
        assert done.returncode == 0, done.stderr
        assert done.stdout.startswith(f"usage: {name} ")


@pytest.mark.parametrize("link", ["vm", "setup", "kernel", "module", "variants", "audit/run"])
def test_the_commands_that_the_docs_show_are_links(link, tmp_path):
    assert not (TOOLS / link).readlink().is_absolute()
    assert launch(tmp_path, link, "--help").stdout.startswith(f"usage: {link.split('/')[0]} ")


def test_an_unknown_command_is_refused(tmp_path):
    done = launch(tmp_path, "run", "tset")
    assert (done.returncode, done.stderr.split(";")[0]) == (2, "run: error: no command 'tset'")
