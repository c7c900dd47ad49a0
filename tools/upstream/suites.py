# SPDX-License-Identifier: GPL-2.0
"""Build the kernel's own selftests that programs.txt names, unless the cache has them, and
print the directory that holds them."""

import argparse
import re
import shutil
from pathlib import Path

from harness import host, paths
from harness.building import source, toolchain

HERE = Path(__file__).parent
OUTPUT = paths.CACHE / "upstream"

_SELFTESTS = "tools/testing/selftests"
# Some suites' makefiles write beside their sources, so they are built in a copy of these.
_INCLUDED = (
    *("arch/x86/include/asm/desc_defs.h", "mm/gup_test.h"),
    *("tools/arch/x86/include", "tools/include"),
    *(f"{_SELFTESTS}/{name}" for name in ("futex/include", "kselftest.h", "kselftest_harness.h")),
    f"{_SELFTESTS}/lib.mk",
)

_SLEEP = r"\tusleep\(WAKE_WAIT_US\);"
_WAIT = r"\twait_until_others_sleep();"
#: Changes to the copy: a file, a pattern for whole lines, and their replacement.
_EDITS = (
    # Two sizes that no argument sets, and that take minutes under emulation.
    ("openat2/rename_attack_test.c", r"(#define ROUNDS) .*", r"\1 20000"),
    ("mm/uffd-unit-tests.c", r"(#define *UFFD_TEST_MEM_SIZE) .*", r"\1 (4UL << 20)"),
    # These sleep for a few milliseconds and assume that another thread has blocked by then.
    # On a busy host it may not have run at all, so they wait until it has.
    ("futex/include/futextest.h", r"#include <linux/futex.h>", r'\g<0>\n#include "asleep.h"'),
    ("futex/functional/futex_requeue.c", _SLEEP, _WAIT),
    ("futex/functional/futex_wait.c", _SLEEP, _WAIT),
    ("futex/functional/futex_waitv.c", _SLEEP, _WAIT),
    ("futex/functional/futex_requeue_pi.c", r"\tusleep\(1000\);", _WAIT),
    ("futex/functional/futex_requeue_pi_mismatched_ops.c", r"\tsleep\(1\);", _WAIT),
    # Limits that only end a test whose wake-up is lost, and that a busy host can exceed.
    ("futex/functional/futex_requeue.c", r"\tto.tv_sec = 0;", r"\tto.tv_sec = 60;"),
    ("futex/functional/futex_wait.c", r"\tto.tv_sec = 0;", r"\tto.tv_sec = 60;"),
    (
        "futex/functional/futex_waitv.c",
        r"\tto.tv_sec\+\+;(\n\n\tres = .*\n\tif \(res < 0\) \{)",
        r"\tto.tv_sec += 60;\1",
    ),
    ("kselftest_harness.h", r"(#define TEST_TIMEOUT_DEFAULT) 30", r"\1 120"),
    # Under QEMU's emulation, with no module, the flags now and then come back with the
    # processor's resume flag (bit 16) set. Every other bit and register is still compared.
    (
        "x86/sigreturn.c",
        r"\t\tgreg_t req = requested_regs\[i\], res = resulting_regs\[i\];",
        r"\g<0>\n\t\tif (i == REG_EFL) res &= req | ~0x10000;",
    ),
)


def programs() -> set[tuple[str, str]]:
    """The suite and the file of each program."""
    lines = map(str.split, (HERE / "programs.txt").read_text().splitlines())
    return {(words[1], words[2]) for words in lines if words and not words[0].startswith("#")}


def _edit(selftests: Path) -> None:
    shutil.copy(HERE / "asleep.h", selftests / "futex/include")
    for name, pattern, replacement in _EDITS:
        file = selftests / name
        text, count = re.subn(f"^{pattern}$", replacement, file.read_text(), flags=re.MULTILINE)
        if not count:
            raise host.Error(f"{name} has no line that matches {pattern}; update {__file__}")
        file.write_text(text)


def _make_arguments(suite: str, directory: Path) -> list[str]:
    if suite == "mm":
        return [f"{directory}/uffd-stress", f"{directory}/uffd-unit-tests"]
    # The sanitizers check the test, not the kernel, and crawl under emulation.
    return ["CFLAGS=-O2 -D_GNU_SOURCE="] if suite == "openat2" else []


def _build(stock: Path, suites: list[str], inputs: list[str]) -> None:
    host.say(f"building the upstream selftests in {OUTPUT}")
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    env = toolchain.environment()
    env.pop("LLVM", None)
    make = ["make", f"-j{host.cpu_count()}"]
    host.output([*make, "-C", stock, f"O={OUTPUT}/uapi", "ARCH=x86", "headers"], env)
    host.output(["cp", "--archive", "--parents", *inputs, OUTPUT], cwd=stock)
    _edit(OUTPUT / _SELFTESTS)
    headers = f"KHDR_INCLUDES=-isystem {OUTPUT}/uapi/usr/include"
    for suite in suites:
        directory = OUTPUT / _SELFTESTS / suite
        arguments = [f"OUTPUT={directory}", headers, *_make_arguments(suite, directory)]
        host.output([*make, "-C", directory, *arguments], env)


def ensure() -> Path:
    stock = source.stock()
    suites = sorted({suite for suite, _ in programs()})
    inputs = [*_INCLUDED, *(f"{_SELFTESTS}/{suite}" for suite in suites)]
    recipe = (Path(__file__), HERE / "asleep.h", stock / "Makefile")
    key = host.digest_files([*recipe, *(stock / name for name in inputs)])
    with host.locked(OUTPUT.with_suffix(".lock"), "another build of the upstream selftests"):
        if host.read_stamp(OUTPUT / "key") != key:
            _build(stock, suites, inputs)
        # The x86 makefile only warns when it cannot build for 32 bits.
        for suite, program in sorted(programs()):
            if not (OUTPUT / _SELFTESTS / suite / program).exists():
                raise host.Error(f"{suite}/{program} was not built; run tools/setup test")
        host.write_stamp(OUTPUT / "key", key)
    return OUTPUT / _SELFTESTS


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(ensure())
    return 0
