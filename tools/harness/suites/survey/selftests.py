# SPDX-License-Identifier: GPL-2.0
"""Build the kernel's own selftests that selftests.txt names, in the cache."""

import shutil
from pathlib import Path

from harness import host, lists, paths
from harness.building import source, toolchain

from ..upstream import build

_OUTPUT = paths.PORT_CACHE / "survey"
_LIST = Path(__file__).with_suffix(".txt")
_SELFTESTS = "tools/testing/selftests"
# Their makefiles may write beside the sources, so they are built in a copy of these.
_INCLUDED = (
    *("tools/arch/x86/include", "tools/build/Build.include", "tools/include", "tools/lib"),
    *("scripts/Makefile.compiler", "scripts/subarch.include"),
    *(f"{_SELFTESTS}/{name}" for name in ("kselftest.h", "kselftest_harness.h", "lib.mk", "rseq")),
)


def commands() -> list[list[str]]:
    """Each starts with its program's path in the directory that ensure() returns."""
    return lists.rows(_LIST)


def _build(stock: Path, programs: list[str]) -> None:
    host.say(f"building the survey's selftests in {_OUTPUT}")
    shutil.rmtree(_OUTPUT, ignore_errors=True)
    _OUTPUT.mkdir(parents=True)
    suites = sorted({Path(program).parts[0] for program in programs})
    inputs = [*_INCLUDED, *(f"{_SELFTESTS}/{suite}" for suite in suites)]
    host.output(["cp", "--archive", "--parents", *inputs, _OUTPUT], cwd=stock)
    env = toolchain.environment()
    env.pop("LLVM", None)
    # That build exports the kernel's headers.
    build.ensure()
    headers = f"KHDR_INCLUDES=-isystem {build.OUTPUT}/uapi/usr/include"
    for suite in suites:
        directory = _OUTPUT / _SELFTESTS / suite
        targets = [_OUTPUT / _SELFTESTS / it for it in programs if it.startswith(f"{suite}/")]
        options = [f"-j{host.cpu_count()}", f"OUTPUT={directory}", headers]
        host.output(["make", "-C", directory, *options, *targets], env)


def ensure() -> Path:
    stock, programs = source.stock(), sorted({words[0] for words in commands()})
    key = host.digest(host.digest_files([Path(__file__), stock / "Makefile"]), *programs)
    with host.locked(_OUTPUT.with_suffix(".lock"), "another build of the survey's selftests"):
        if host.read_stamp(_OUTPUT / "key") != key:
            _build(stock, programs)
            host.write_stamp(_OUTPUT / "key", key)
    return _OUTPUT / _SELFTESTS
