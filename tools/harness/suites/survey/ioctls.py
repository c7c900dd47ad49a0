# SPDX-License-Identifier: GPL-2.0
"""The name and number of each request that the survey sends to each of targets.txt."""

import functools
import re
import subprocess
import tempfile
from pathlib import Path

from harness import host, paths

TARGETS = paths.ROOT / "tools/detector/targets.txt"
PRELUDE = "#define _GNU_SOURCE\n" + "".join(
    f"#include <{name}>\n" for name in ("stdio.h", "time.h", "sys/socket.h", "linux/ioctl.h")
)
REQUEST = re.compile(r"^#define (\w+) (?:DRM)?_IO(?:R|W|WR)?\s?\(", re.MULTILINE)

# These stop the file system or the device, which would hide every later request.
SKIPPED = re.compile(
    r"FREEZE|GOINGDOWN|SHUTDOWN|RESET$|RESIZE|GROWFS|DISCARD|ZEROOUT|ERROR_INJECTION|SETFLAGS"
    r"|FORGET_DEV|DISCONNECT|REVOKE|SETCONFIGURATION|SWAP_BOOT"
)


def _compile(uapi: Path, source: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = ["cc", "-xc", "-w", "-ftrack-macro-expansion=0", f"-I{uapi}", *options, "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True, check=False)


def _program(start: str, names: list[str]) -> str:
    lines = (f'#line 1 "{name}"\nprintf("{name} %u\\n", (unsigned){name});\n' for name in names)
    return f"{start}int main(void) {{\n{''.join(lines)}}}\n"


@functools.cache
def _in_header(uapi: Path, header: str) -> dict[str, int]:
    start = f"{PRELUDE}#include <{header}>\n"
    inherited = REQUEST.findall(_compile(uapi, PRELUDE, "-E", "-dM").stdout)
    names = sorted(set(REQUEST.findall(_compile(uapi, start, "-E", "-dM").stdout)) - {*inherited})
    # Some requests name a type that only the kernel has.
    errors = _compile(uapi, _program(start, names), "-fsyntax-only").stderr
    names = [name for name in names if f"\n{name}:1:" not in errors and not SKIPPED.search(name)]
    with tempfile.TemporaryDirectory() as directory:
        built = _compile(uapi, _program(start, names), "-o", f"{directory}/print")
        if built.returncode or not names:
            raise host.Error(f"no requests in {header}\n{built.stderr}")
        rows = subprocess.check_output([f"{directory}/print"], text=True).splitlines()
    return {name: int(number) for name, number in map(str.split, rows)}


def _requests(uapi: Path, word: str) -> dict[str, int]:
    if word.endswith(".h"):
        return _in_header(uapi, word)
    first, last = (int(end, 16) for end in word.split("-"))
    return {hex(number): number for number in range(first, last + 1)}


def by_target(uapi: Path) -> dict[str, dict[str, int]]:
    """`uapi` holds the kernel's exported headers."""
    targets: dict[str, dict[str, int]] = {}
    for line in TARGETS.read_text().splitlines():
        words = line.partition("#")[0].split()
        names = [word for word in words if word.startswith(("/", "net:"))]
        for name in names:
            for word in words[len(names) :]:
                targets.setdefault(name, {}).update(_requests(uapi, word))
    return targets
