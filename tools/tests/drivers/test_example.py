# SPDX-License-Identifier: GPL-2.0
"""The one command, on the example driver."""

import json
import os
import re
import shutil
import subprocess

import pytest
from checking import EXAMPLE, check, edit, line_of
from sarif import check_beyond_the_schema, place

from harness import host, paths
from harness.building import kernel


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "a repository/my driver, [1]")


def test_from_new_pairs_to_a_baseline(copy, tmp_path):
    (copy.parent / ".git").mkdir()
    baseline, sarif = tmp_path / "known.json", tmp_path / "pairs.sarif"
    output = check(3, copy, "./test.sh", options=["--save", baseline, "--sarif", sarif])
    assert re.search(r"twice.c:36\n.*twice.c:40\n.*the kernel complained", output)
    assert re.search(r"twice.c:51\n.*twice.c:55\n.*the call rejected the change", output)
    assert "reached 5 of the 5 places" in output

    log = json.loads(sarif.read_text())
    check_beyond_the_schema(log)
    found = [(it["level"], *place(it["locations"][0])) for it in log["runs"][0]["results"]]
    uri = "my%20driver%2C%20%5B1%5D/twice.c"
    assert found == [("error", uri, 40), ("warning", uri, 55)]

    baseline.write_text(baseline.read_text().replace('"reason": ""', '"reason": "compared"', 1))
    edit(copy / "twice.c", "#define MAX_TEXT 16", "\n#define MAX_TEXT 32")
    check(0, copy, "./test.sh", options=["--baseline", baseline, "--save", baseline])
    assert [it["reason"] for it in json.loads(baseline.read_text())["pairs"]] == ["compared", ""]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("./test.sh polling; exit 3", "exited with status 3"),
        ("./test.sh polling; sleep 600", "timed out"),
        ("true", "reached no place where twice reads"),
        ("./test.sh polling; firstfetch set mode=off", "not watched"),
    ],
)
def test_no_verdict_and_no_files(script, message, tmp_path):
    options = ["--timeout=30", "--save", tmp_path / "saved", "--sarif", tmp_path / "sarif"]
    assert message in check(1, EXAMPLE, "sh", "-c", script, options=options)
    assert not any(tmp_path.iterdir())


def test_like_reads_in_two_branches_are_two_places(copy):
    read = "if (get_user(before, (const u32 __user *)buf))\n\t\treturn -EFAULT;"
    branch = "{\nif (copy_from_user(&before, buf, %d))\nreturn -EFAULT;\n}"
    edit(copy / "twice.c", read, f"if (count > 99) {branch % 2} else {branch % 4}")
    output = check(0, copy, "./test.sh", "polling")
    assert "reached 1 of the 6 places" in output
    assert line_of(copy / "twice.c", "buf, 2)") in output


def test_a_driver_that_warns_as_it_loads(copy):
    edit(copy / "twice.c", "twice_init(void)\n{\n", "twice_init(void)\n{\n\tWARN_ON(1);\n")
    assert "WARNING: " in check(125, copy, "./test.sh", "polling")


def test_a_driver_that_does_not_load(copy):
    edit(copy / "twice.c", "twice_init(void)\n{\n", "twice_init(void)\n{\n\treturn -ENODEV;\n")
    assert "did not load" in check(1, copy, "./test.sh")


def test_a_pair_that_takes_the_guest_down_costs_no_other_verdict(copy):
    edit(copy / "twice.c", "WARN(message->len > MAX_TEXT, ", "if (message->len > MAX_TEXT) panic(")
    output = check(3, copy, "./test.sh")
    assert re.search(r"twice.c:40\n.*the kernel complained.*\n.*the machine went down", output)
    assert re.search(r"twice.c:55\n.*the call rejected the change", output)


def test_the_command_may_load_the_driver_and_the_kernels_modules():
    script = "modprobe nf_tables && modprobe videodev && insmod twice.ko && ./test.sh careful"
    output = check(3, EXAMPLE, "sh", "-c", script, options=["--no-load"])
    assert "the call rejected the change" in output


def test_a_kit_needs_no_kernel_source_and_no_rust(tmp_path):
    kit, clone, cache = tmp_path / "a kit", tmp_path / "clone", tmp_path / "cache"
    subprocess.run(["make", "kit", f"KIT={kit}"], cwd=paths.ROOT, check=True)
    shutil.copytree(paths.ROOT / "tools", clone / "tools", symlinks=True)
    env = os.environ | {"FIRSTFETCH_CACHE": str(cache), "PATH": "/usr/bin:/bin"}
    how = {"root": clone, "env": env, "cwd": tmp_path}

    output = check(3, EXAMPLE, "./test.sh", options=["--kit", kit], **how)
    assert "the kernel complained" in output
    assert not {"source", "kernel", "releases"} & {entry.name for entry in cache.iterdir()}
    (headers,) = cache.glob("drivers/kits/*/build")
    assert not [it for it in headers.rglob("*") if not it.resolve().is_relative_to(headers)]

    options = ["--kit", kit, "--config", "CONFIG_CAN=y"]
    assert "the kit lacks" in check(1, EXAMPLE, "./test.sh", options=options, **how)


def test_an_option_that_cannot_be_had_changes_nothing():
    kdir = kernel.ensure(kernel.FOR_DRIVERS)
    before = host.digest_files([kdir / ".config", kdir / "firstfetch.stamp"])
    output = check(1, EXAMPLE, "./test.sh", options=["--config", "CONFIG_CAN_RAW=y"])
    assert "CONFIG_CAN_RAW=y (it is not available)" in output
    assert host.digest_files([kdir / ".config", kdir / "firstfetch.stamp"]) == before
