# SPDX-License-Identifier: GPL-2.0
"""The one command, on drivers from Debian's source packages, with their own tests and tools."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from checking import check, edit, line_of

from harness import paths
from harness.setup import apt

SUITE = "trixie"
WORKLOADS = Path(__file__).with_name("workloads")

# Each asks for a limit first, and then reads the whole structure again.
CHECK = """\
		if (get_user(%s, &((struct v4l2_loopback_config __user *)parm)->max_openers))
			break;
		if (%s > 1000)
			break;
"""


def source(package):
    place = paths.CACHE / "source/drivers" / package
    if not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place.parent) as name:
            archive = apt.Archive([f"{apt.mirror()} {SUITE} main"], Path(name), kind="deb-src")
            archive.unpack_source(package).rename(place)
    return place


def reached(output, module):
    return int(re.search(rf"^{module}: your tests reached (\d+) of the", output, re.MULTILINE)[1])


def test_v4l2loopback():
    output = check(0, source("v4l2loopback"), WORKLOADS / "v4l2loopback.sh")
    assert reached(output, "v4l2loopback") >= 3


def test_an_added_double_fetch_is_told_from_one_that_is_checked_again(tmp_path):
    copy = shutil.copytree(source("v4l2loopback"), tmp_path / "v4l2loopback")
    file = copy / "v4l2loopback.c"
    edit(file, "\tconst __u32 version =", "\tint trusted = 0, compared;\n\tconst __u32 version =")
    start = "\tcase V4L2LOOPBACK_CTL_ADD_legacy:\n"
    edit(file, start, start + CHECK % ("trusted", "trusted"))
    use = "\t\tret = v4l2_loopback_add(confptr, &device_nr);\n"
    edit(file, use, f"\t\tWARN_ON(conf.max_openers != trusted);\n{use}")
    start = "\tcase V4L2LOOPBACK_CTL_QUERY_legacy:\n"
    edit(file, start, start + CHECK % ("compared", "compared"))
    use = "\t\tcapture_nr = output_nr = conf.output_nr;\n"
    edit(file, use, f"\t\tret = -EAGAIN;\n\t\tif (conf.max_openers != compared) break;\n{use}")

    output = check(3, copy, WORKLOADS / "v4l2loopback.sh", options=["--seeds=2"])
    for first, second, result in [
        ("get_user(trusted", "\t\t\tif ((ret = copy_from_user(&conf", "the kernel complained"),
        ("get_user(compared", "(void *)parm, sizeof(conf)))", "the call rejected the change"),
    ]:
        lines = line_of(file, first), line_of(file, second)
        assert re.search(rf"first .*{lines[0]}\n +second .*{lines[1]}\n +result +{result}", output)


def test_lttng_modules(tmp_path):
    # That probe does not compile for a kernel whose hrtimer_start tracepoint has three arguments.
    options = ["--no-load", "--skip=lttng-probe-timer", "--seeds=5"]
    # Only a run with nothing in doubt saves one.
    options += ["--save", tmp_path / "known.json"]
    output = check(3, source("lttng-modules"), WORKLOADS / "lttng-modules.sh", options=options)
    assert reached(output, "lttng_tracer") >= 5
    # A filter's length is read twice, and the second value is overwritten with the first.
    (pair,) = json.loads((tmp_path / "known.json").read_text())["pairs"]
    assert "attach_filter_bytecode" in pair["second"]["source_function"] and pair["requests"]
    assert "result  nothing differed" in output


def test_dahdi_linux(tmp_path):
    copy = shutil.copytree(source("dahdi-linux"), tmp_path / "dahdi-linux")
    # Installed, the tools would bring DKMS and this driver to the host.
    (tmp_path / "apt").mkdir()
    archive = apt.Archive([f"{it} main" for it in apt.mirrors()], tmp_path / "apt")
    for package in archive.download(["dahdi", "libtonezone2.0"]):
        subprocess.run(["dpkg-deb", "--extract", package, copy / "tools"], check=True)
    options = ["--no-load", "--config=CONFIG_CRC_CCITT=y", "--seeds=1"]
    output = check(0, copy, WORKLOADS / "dahdi-linux.sh", options=options)
    assert reached(output, "dahdi") >= 5
