# SPDX-License-Identifier: GPL-2.0
"""Find signs of trouble in a kernel's console output, and keep the evidence."""

import os
import re
import tempfile
from pathlib import Path

_TROUBLE = re.compile(
    r"\bBUG: (?!firstfetch: double-fetch in )"
    r"|\bWARNING: |\bOops\b|\bkernel BUG at |Kernel panic|general protection fault"
    r"|\bUBSAN: |\bINFO: (task .* blocked|trying to register|possible|.*detected .*stall)"
    r"|\bunchecked MSR access error|\bMissing ENDBR"
)
_HARMLESS = re.compile(
    # Remarks about the host's processor say nothing about the kernel.
    r"(RETBleed|Spectre V2 ?|Speculative Return Stack Overflow): WARNING: "
    # Anyone who passes mount() that flag gets this, as a fuzzer soon does.
    r"|WARNING: The mand mount option "
)
# A report quotes the task's name, which the task chooses.
_TASK_LINE = re.compile(r'(\[[^\]]*\])* ?Task: "')


def trouble(console: str) -> list[str]:
    return [
        line
        for line in console.splitlines()
        if _TROUBLE.search(_HARMLESS.sub("", line)) and not _TASK_LINE.match(line)
    ]


def keep(console: str, directory: Path) -> str:
    """Save the console of a failed run, and return the file's name."""
    directory.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(".log", "vm-", directory)
    with os.fdopen(descriptor, "w") as file:
        file.write(console)
    return name
