# SPDX-License-Identifier: GPL-2.0
"""How tools/check-driver builds a driver, and what it refuses. tools/tests/drivers boots it too."""

import shutil
import subprocess
import tarfile

import pytest
from conftest import TOOLS

from harness import host
from harness.building import kconfig, kernel, module
from harness.drivers import driver, kit, packing

SOURCE = '#include <linux/module.h>\n%s\nMODULE_LICENSE("GPL");\nMODULE_DESCRIPTION("A test");\n'
DKMS = "$dkms_tree/$PACKAGE_NAME/$PACKAGE_VERSION/build"
DRIVERS = {
    "a Kbuild file": {"Kbuild": "obj-m := my-driver.o\n"},
    "a Makefile for Kbuild alone": {"Makefile": "obj-m := my-driver.o\nclean:\n\trm *.o\n"},
    "a Makefile for the tests alone": {"Kbuild": "obj-m := my-driver.o\n", "Makefile": "all:\n"},
    "a path that is written out": {
        "Makefile": "obj-m := my-driver.o\nall: made.h\n"
        "\tmake -C /lib/modules/$(shell uname -r)/build M=$(PWD) modules\nmade.h:\n\ttouch $@\n",
        "my-driver.c": SOURCE % '#include "made.h"',
    },
    "Debian's path": {
        "Makefile": "obj-m := my-driver.o\nHEADERS := /usr/src/linux-headers-`uname -r`\n"
        "all:\n\t$(MAKE) -C $(HEADERS) M=$(CURDIR)\n"
    },
    "a path from the caller": {
        "Makefile": "obj-m := my-driver.o\nall:\n\t$(MAKE) -C $(KERNEL_SRC) M=$(CURDIR)\n"
    },
    "a warning that is an error": {
        "Kbuild": "obj-m := my-driver.o\nccflags-y := -Werror\n",
        "my-driver.c": SOURCE % "int no_prototype(void) { int unused; return 0; }",
    },
    "dkms.conf with no command": {
        "dkms.conf": "PACKAGE_NAME=a\nPACKAGE_VERSION=1\n",
        "Makefile": "obj-m := my-driver.o\n",
    },
    "dkms.conf as Windows saves it": {
        "dkms.conf": '\ufeffPACKAGE_NAME="a"\r\nPACKAGE_VERSION=1\r\nPRE_BUILD="prepare src"\r\n'
        f'MAKE[0]="false"\r\nMAKE[1]="make -C $kernel_source_dir M={DKMS}/src"\r\n'
        'MAKE_MATCH[1]="^[0-9]"\r\n',
        "prepare": "#!/bin/sh\nmv my-driver.c $1\n",
        "src/Kbuild": "obj-m := my-driver.o\n",
    },
}


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    """A kit of the default kernel, which `make test` has anyway."""
    kdir, new = kernel.ensure("default"), kit.Kit(tmp_path_factory.mktemp("kit"))
    module.build(kdir, "default", ["firstfetch", "stale-int3"])
    packing.fill(module.inspect_kernel(kdir), "default", TOOLS / "run", new)
    return new


def build(ready, tmp_path, files, **more):
    directory = tmp_path / "a driver"
    for name, text in ({"my-driver.c": SOURCE % ""} | files).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
        (directory / name).chmod(0o755)
    before, work = host.digest_files([directory]), driver.Workspace(tmp_path / "work", ready)
    work.root.mkdir()
    modules = driver.build(driver.Driver(directory, **more), work)
    assert host.digest_files([directory]) == before
    return modules, (work.modules / "modules.dep").read_text()


@pytest.mark.parametrize("name", DRIVERS)
def test_each_way_to_build(ready, tmp_path, name):
    modules, index = build(ready, tmp_path, DRIVERS[name] | {"stale.ko": ""})
    assert list(modules) == ["my_driver"]
    assert b".debug_line" in modules["my_driver"].read_bytes()
    assert "updates/my_driver.ko:" in index


def test_variables_and_a_module_that_is_left_out(ready, tmp_path):
    files = {
        "Kbuild": "obj-$(CONFIG_MINE) := my-driver.o bro-ken.o\nccflags-y := $(MORE)\n",
        "my-driver.c": SOURCE % "int sum = ONE + TWO;",
        "bro-ken.c": "#error",
    }
    variables = ["CONFIG_MINE=m", "MORE=-DONE=1 -DTWO=2"]
    modules, _ = build(ready, tmp_path, files, variables=variables, skipped=["bro_ken"])
    assert list(modules) == ["my_driver"]
    for given, message in (([], "made no module"), (variables, "did not build")):
        shutil.rmtree(tmp_path / "work")
        with pytest.raises(host.Error, match=message):
            build(ready, tmp_path, files, variables=given)


def test_nothing_is_written_through_a_link(ready, tmp_path):
    (tmp_path / "a driver").mkdir()
    (tmp_path / "outside").write_text("as it was")
    (tmp_path / "a driver/link").symlink_to(tmp_path / "outside")
    files = {"Kbuild": "obj-m := my-driver.o\n", "Makefile": "all:\n\techo >link\n"}
    build(ready, tmp_path, files)
    assert (tmp_path / "outside").read_text() == "as it was"


@pytest.mark.parametrize("text", ["CONFIG_CAN=y", "CAN=Y", " config_can = y ", "CONFIG_CAN"])
def test_an_option_as_people_type_it(text):
    assert kconfig.option(text) == ("CONFIG_CAN", "y")


def test_refusals_come_before_any_build(tmp_path):
    example, old = TOOLS.parent / "examples/driver", tmp_path / "old.tar"
    (tmp_path / kit.MARKER).write_text("0\n")
    with tarfile.open(old, "w") as archive:
        archive.add(tmp_path / kit.MARKER, kit.MARKER)
    for arguments, status, message in [
        ([example, "./test.sh"], 2, "after --"),
        ([tmp_path / "none", "--", "true"], 2, "not a directory"),
        ([tmp_path, "--", "true"], 1, "no Kbuild file, Makefile or dkms.conf"),
        (["--baseline", tmp_path / "none", example, "--", "true"], 2, "not a file"),
        (["--sarif", tmp_path / "no/file", example, "--", "true"], 2, "cannot write"),
        (["--config", "CONFIG_CAN=yes", example, "--", "true"], 2, "a value is y, m, n"),
        (["--make", "all", example, "--", "true"], 2, "NAME=VALUE"),
        (["--kit", example / "twice.c", example, "--", "true"], 1, "is not a kit"),
        (["--kit", old, example, "--", "true"], 1, "from another release"),
    ]:
        command = ["env", f"FIRSTFETCH_CACHE={tmp_path}/cache", TOOLS / "check-driver", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (done.returncode, message in done.stderr) == (status, True), done.stderr
