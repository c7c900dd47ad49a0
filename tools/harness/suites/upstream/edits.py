# SPDX-License-Identifier: GPL-2.0
"""Fit a copy of the kernel's selftests to a slow guest on a busy host."""

import re
import shutil
from pathlib import Path

from harness import host, port

HEADER = Path(__file__).with_name("asleep.h")

_OPENAT2 = "openat2" if port.IS_DEFAULT else "filesystems/openat2"
_SLEEP = r"\tusleep\(WAKE_WAIT_US\);"
_WAIT = r"\twait_until_others_sleep();"
#: Changes to the copy: a file, a pattern for whole lines, and their replacement.
_EDITS = (
    # Two sizes that no argument sets, and that take minutes under emulation.
    (f"{_OPENAT2}/rename_attack_test.c", r"(#define ROUNDS) .*", r"\1 20000"),
    ("mm/uffd-unit-tests.c", r"(#define *UFFD_TEST_MEM_SIZE) .*", r"\1 (4UL << 20)"),
    # These sleep for a few milliseconds and assume that another thread has blocked by then.
    # On a busy host it may not have run at all, so they wait until it has.
    ("futex/include/futextest.h", r"#include <linux/futex.h>", r'\g<0>\n#include "asleep.h"'),
    ("futex/functional/futex_wait.c", _SLEEP, _WAIT),
    ("futex/functional/futex_waitv.c", _SLEEP, _WAIT),
    ("futex/functional/futex_requeue_pi.c", r"\tusleep\(1000\);", _WAIT),
    ("futex/functional/futex_requeue_pi_mismatched_ops.c", r"\tsleep\(1\);", _WAIT),
    # Limits that only end a test whose wake-up is lost, and that a busy host can exceed.
    ("futex/functional/futex_wait.c", r"\tto.tv_sec = 0;", r"\tto.tv_sec = 60;"),
    (
        "futex/functional/futex_waitv.c",
        r"\tto.tv_sec\+\+;(\n\n\tres = .*\n\tif \(res < 0\) \{)",
        r"\tto.tv_sec += 60;\1",
    ),
    ("kselftest_harness.h", r"(#define TEST_TIMEOUT_DEFAULT)\s+30", r"\1 120"),
    # Under QEMU's emulation, with no module, the flags now and then come back with the
    # processor's resume flag (bit 16) set. Every other bit and register is still compared.
    (
        "x86/sigreturn.c",
        r"\t\tgreg_t req = requested_regs\[i\], res = resulting_regs\[i\];",
        r"\g<0>\n\t\tif (i == REG_EFL) res &= req | ~0x10000;",
    ),
)
# Later versions of this one wait for their threads themselves.
_EDITS_OF_6_12 = (
    ("futex/functional/futex_requeue.c", _SLEEP, _WAIT),
    ("futex/functional/futex_requeue.c", r"\tto.tv_sec = 0;", r"\tto.tv_sec = 60;"),
)
_EDITS_OF_7_3 = (
    # Minutes under emulation, and so near the harness's limit.
    ("seccomp/seccomp_bpf.c", r"(\tint i, max_iter =) 100000;", r"\1 5000;"),
    # With clang a waiter sleeps in __futex_wait, and the test would wait until that times out.
    (
        "futex/include/futex_thread.h",
        r'\t\tif \(!strncmp\(buf, "futex", 5\)\)',
        r'\t\tif (strstr(buf, "futex"))',
    ),
    # A holder dies this long after another process has set out to wait for its lock.
    ("futex/functional/robust_list.c", r"(#define SLEEP_US) 100", r"\1 500000"),
    ("futex/functional/robust_list.c", r"(#define FUTEX_TIMEOUT) 3", r"\1 30"),
)


def apply(selftests: Path) -> None:
    shutil.copy(HEADER, selftests / "futex/include")
    own = _EDITS_OF_6_12 if port.IS_DEFAULT else _EDITS_OF_7_3
    for name, pattern, replacement in _EDITS + own:
        if port.IS_ARM64 and name.startswith("x86/"):
            continue
        file = selftests / name
        text, count = re.subn(f"^{pattern}$", replacement, file.read_text(), flags=re.MULTILINE)
        if not count:
            raise host.Error(f"{name} has no line that matches {pattern}; update {__file__}")
        file.write_text(text)
