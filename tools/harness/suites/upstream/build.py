# SPDX-License-Identifier: GPL-2.0
"""Build the kernel's own selftests that programs.txt names, in the cache."""

import shutil
from pathlib import Path

from harness import host, lists, paths, port
from harness.building import source, toolchain

from . import edits

OUTPUT = paths.PORT_CACHE / "upstream"

_PROGRAMS = paths.ROOT / "tools/upstream/programs.txt"
_SELFTESTS = "tools/testing/selftests"
# Some suites' makefiles write beside their sources, so they are built in a copy of these.
_INCLUDED = (
    *("arch/x86/include/asm/desc_defs.h", "mm/gup_test.h"),
    *("tools/arch/x86/include", "tools/include"),
    *(f"{_SELFTESTS}/{name}" for name in ("futex/include", "kselftest.h", "kselftest_harness.h")),
    f"{_SELFTESTS}/lib.mk",
)
_INCLUDED_LATER = (
    *("samples/check-exec", "scripts/Makefile.compiler", "scripts/subarch.include"),
    *(f"{_SELFTESTS}/{name}" for name in ("filesystems", "net/bpf.mk", "pidfd")),
)


def listing() -> list[list[str]]:
    """The lines of programs.txt, as amended for this port."""
    lines = lists.rows(_PROGRAMS)
    for amended in map(lists.rows, lists.amendments(_PROGRAMS)):
        kept = [words for words in lines if all(words[1] != other[1] for other in amended)]
        lines = [words for words in amended if words[0] != "gone"] + kept
    return lines


def programs() -> set[tuple[str, str]]:
    """The suite and the file of each program."""
    return {(words[1], words[2]) for words in listing()}


def _make_arguments(suite: str, directory: Path) -> list[str]:
    if suite in ("mm", "net/af_unix"):
        # Their other programs take long to build, or need more tools.
        return [f"{directory}/{name}" for each, name in sorted(programs()) if each == suite]
    # The sanitizers check the test, not the kernel, and crawl under emulation.
    if suite.endswith("openat2"):
        later = f"-I{OUTPUT / _SELFTESTS} -isystem {OUTPUT}/uapi/usr/include"
        return [f"CFLAGS=-O2 -D_GNU_SOURCE= {'' if port.IS_DEFAULT else later}"]
    # Its parent's makefile would have set these.
    if suite == "arm64/mte":
        includes = f"-I. -I{OUTPUT / _SELFTESTS} -isystem {OUTPUT}/uapi/usr/include"
        return [f"CFLAGS=-O2 -std=gnu99 -pthread -D_GNU_SOURCE= {includes}"]
    return []


def _build(stock: Path, suites: list[str], inputs: list[str]) -> None:
    host.say(f"building the upstream selftests in {OUTPUT}")
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    env = toolchain.environment()
    env.pop("LLVM", None)
    make = ["make", f"-j{host.cpu_count()}"]
    arch = "ARCH=arm64" if port.IS_ARM64 else "ARCH=x86"
    host.output([*make, "-C", stock, f"O={OUTPUT}/uapi", arch, "headers"], env)
    make += [arch, f"CC={toolchain.ARM64_CC}"] if port.IS_ARM64 else []
    host.output(["cp", "--archive", "--parents", *inputs, OUTPUT], cwd=stock)
    edits.apply(OUTPUT / _SELFTESTS)
    headers = f"KHDR_INCLUDES=-isystem {OUTPUT}/uapi/usr/include"
    for suite in suites:
        directory = OUTPUT / _SELFTESTS / suite
        arguments = [f"OUTPUT={directory}", headers, *_make_arguments(suite, directory)]
        host.output([*make, "-C", directory, *arguments], env)


def ensure() -> Path:
    stock = source.stock()
    suites = sorted({suite for suite, _ in programs()})
    inputs = [*_INCLUDED, *(f"{_SELFTESTS}/{suite}" for suite in suites)]
    inputs += () if port.IS_DEFAULT else _INCLUDED_LATER
    recipe = (Path(__file__), Path(edits.__file__), edits.HEADER, stock / "Makefile")
    key = host.digest_files([*recipe, *(stock / name for name in inputs)])
    with host.locked(OUTPUT.with_suffix(".lock"), "another build of the upstream selftests"):
        if host.read_stamp(OUTPUT / "key") != key:
            _build(stock, suites, inputs)
        # The x86 makefile only warns when it cannot build for 32 bits.
        for suite, program in sorted(programs()):
            if not (OUTPUT / _SELFTESTS / suite / program).exists():
                raise host.Error(f"{suite}/{program} was not built; run tools/setup test")
        lines = "\n".join(map(" ".join, listing()))
        host.write_stamp(OUTPUT / _SELFTESTS / "programs.txt", lines)
        host.write_stamp(OUTPUT / "key", key)
    return OUTPUT / _SELFTESTS
