# SPDX-License-Identifier: GPL-2.0
"""What a driver's author takes away: SARIF, the header of marks, and the fuzzer's settings."""

import json
import os
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
from conftest import TOOLS
from sarif import check_beyond_the_schema, place

from harness.building import kconfig, kernel

ROOT = TOOLS.parent
# The OASIS schema, as a package registry has it.
SCHEMA_CRATE = ("serde-sarif", "0.8.0")
PAIRS = (
    "5\t2\t0\ti386:54\tcheck+0x2/0x10 [my_driver]\tuse+0x2/0x10 [my_driver]\n"
    "9\t0\t0\tx86_64:59\tcount+0x1/0x20\tcopy_strings+0x2/0x30\n"
    "1\t0\t0\tx86_64:1\tcheck+0x2/0x10 [my_driver]\tvfs_write+0x2/0x30\n"
    "1\t0\t1\trequest\t0xffffffffc0000010\t0xffffffffc0000020\n"
)
NEW_PAIR = "1\t0\t0\tx86_64:1\ta+0x1/0x2\tb+0x1/0x2\n"
USES_THE_MARKS = """
#include "firstfetch_marks.h"
int main(void)
{
    int n = 0, size = 1, *page = &n;
    int sum = firstfetch_fresh(++n);

    sum += firstfetch_payload(size, ++n);
    sum += firstfetch_payload_stable(size, ++n);
    sum += firstfetch_request(++n);
    firstfetch_unstage(page);
    firstfetch_secret();
    firstfetch_next_request();
    return sum;
}
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    run("cargo", "info", "--quiet", "@".join(SCHEMA_CRATE), cwd=tmp_path_factory.mktemp("cargo"))
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    return json.loads(
        next(home.glob(f"registry/src/*/{'-'.join(SCHEMA_CRATE)}/src/schema.json")).read_bytes()
    )


@pytest.mark.parametrize("pairs", ["", PAIRS], ids=["no pairs", "each kind of pair"])
def test_sarif_is_valid(tmp_path, schema, pairs):
    write(tmp_path / "sys/kernel/firstfetch/mode", "off [detect] enforce\n")
    write(tmp_path / "sys/kernel/firstfetch/report", "[off] changed all\n")
    write(tmp_path / "sys/kernel/debug/firstfetch/pairs", pairs)
    write(tmp_path / "sys/kernel/debug/firstfetch/read_backs", "")
    source, driver = tmp_path / "a [driver].c", tmp_path / "my_driver.ko"
    write(source, "void check(void) {}\nvoid use(void) {}\n")
    run("cc", "-g", "-r", "-nostdlib", "-o", driver, source)
    command = ["cargo", "run", "-q", "--locked", "-p", "firstfetch", "--", "--root", tmp_path]

    def report(*options):
        log = json.loads(run(*command, "report", "--sarif", "--all", *options, cwd=ROOT))
        jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
        check_beyond_the_schema(log)
        return log["runs"][0]["results"]

    assert len(report()) == pairs.count("\n")
    baseline = tmp_path / "baseline.json"
    report("--save", baseline)
    write(tmp_path / "sys/kernel/debug/firstfetch/pairs", pairs and pairs + NEW_PAIR)
    states = [it["baselineState"] for it in report("--baseline", baseline)]
    assert sorted(states) == (["new", *["unchanged"] * 4] if pairs else [])

    results = report("--module", "my_driver", "--module", driver, "--source-map", tmp_path, ".")
    places = [place(it["locations"][0]) + place(it["relatedLocations"][0]) for it in results]
    name = "a%20%5Bdriver%5D.c"
    assert places == ([(name, 2, name, 1), (name, 1, "vmlinux", 1)] if pairs else [])


def test_the_marks_compile_without_the_patch(tmp_path):
    write(tmp_path / "linux/uaccess.h", "")
    options = ["-Wall", "-Wextra", "-Werror", f"-I{tmp_path}", f"-I{ROOT}/examples/driver"]
    run("cc", *options, "-o", tmp_path / "marks", "-xc", "-", input=USES_THE_MARKS)
    assert subprocess.run([tmp_path / "marks"], check=False).returncode == 1 + 2 + 3 + 4


@pytest.mark.parametrize("name", ["default", *kernel.DISTRIBUTED])
def test_kernels_for_use_neither_provoke_nor_watch_shared_pages(name):
    config = kconfig.read([TOOLS / f"config/{part}.config" for part in kernel.FRAGMENTS[name]])
    assert config["CONFIG_FIRSTFETCH_PROVOKE"] == config["CONFIG_FIRSTFETCH_MAPPED"] == "n"


def test_the_syzkaller_example_names_real_parameters():
    config = json.loads((ROOT / "examples/syzkaller/manager.cfg").read_text())
    documented = (ROOT / "docs/ABI/sysfs-kernel-firstfetch").read_text()
    knobs = re.findall(r"firstfetch\.(\w+)=", config["vm"]["cmdline"])
    assert knobs
    assert all(f"/sys/kernel/firstfetch/{knob}\n" in documented for knob in knobs)
