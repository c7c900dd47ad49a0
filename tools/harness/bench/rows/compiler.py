# SPDX-License-Identifier: GPL-2.0
"""A small kernel compile: GCC on a few files of the cached source, with their headers."""

import tempfile
from functools import cache
from pathlib import Path

from harness import host
from harness.paths import STOCK_SOURCE

from .. import parsers, paths
from ..model import Row

#: Each source file, and a function that its object must have.
_SOURCES = {
    "lib/base64.c": "base64_encode",
    "lib/bcd.c": "_bin2bcd",
    "lib/list_sort.c": "list_sort",
    "lib/math/gcd.c": "gcd",
}
#: Where the guest has the files.
_TREE = "/usr/src/linux"
#: The last three stand in for the headers that Kbuild generates, so no kernel need be built.
_LINKS = {
    "source": STOCK_SOURCE,
    "config/generated/autoconf.h": paths.WORKLOADS / "autoconf.h",
    "generic/asm": STOCK_SOURCE / "include/asm-generic",
    "uapi/asm": STOCK_SOURCE / "include/uapi/asm-generic",
}
_GCC = (
    "gcc -O2 -std=gnu11 -fno-PIE -mcmodel=kernel -nostdinc -D__KERNEL__"
    " -Isource/arch/x86/include -Isource/include -Iconfig -Igeneric"
    " -Isource/arch/x86/include/uapi -Isource/include/uapi -Iuapi"
    " -include linux/kconfig.h -include linux/compiler_types.h"
)


@cache
def _inputs() -> dict[str, Path]:
    """The compiler proper, and the files that it will read."""
    cc1 = host.output(["gcc", "-print-prog-name=cc1"]).strip()
    with tempfile.TemporaryDirectory() as directory:
        tree = Path(directory)
        for name, target in _LINKS.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).symlink_to(target)
        sources = [f"source/{name}" for name in _SOURCES]
        rules = host.output([*_GCC.split(), "-M", *sources], cwd=tree)
        names = sorted({word for word in rules.split() if word.endswith((".c", ".h"))})
        return {cc1: Path(cc1)} | {f"{_TREE}/{name}": (tree / name).resolve() for name in names}


def row() -> Row:
    """One run is enough: it is long, and waits for nothing."""
    objects = {name: f"/tmp/row/{Path(name).stem}.o" for name in _SOURCES}
    commands = "; ".join(f"{_GCC} -c source/{name} -o {objects[name]}" for name in _SOURCES)
    checks = "; ".join(f"grep -q {symbol} {objects[name]}" for name, symbol in _SOURCES.items())
    return Row(
        id="kernel-compile",
        group="servers",
        per="build",
        script=f"""
            cd {_TREE}
            build() {{
                workload measure sh -ec '{commands}'
                {checks}
                rm /tmp/row/*.o
            }}
            repeat build""",
        parse=parsers.elapsed,
        needs=("/usr/bin/gcc", "/usr/bin/as"),
        find_inputs=_inputs,
        runs=1,
        batch=True,
    )
