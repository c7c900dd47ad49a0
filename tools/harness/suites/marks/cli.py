# SPDX-License-Identifier: GPL-2.0
"""Boot the kernel whose marks have switches, and check that a test fails without each."""

import tempfile
from pathlib import Path

from harness import host, paths, port
from harness.booting import machine
from harness.booting.guest import Guest

from .. import suite
from . import table

_SECONDS = 3600


def main() -> int:
    chosen = suite.parser(__doc__, "files with marks, such as fs/pipe.c").parse_args().tests
    if port.IS_ARM64 or not port.IS_DEFAULT:
        raise host.Error(f"{table.TABLE.name} is for Linux {port.DEFAULT} on x86-64")
    known = table.read(table.TABLE.read_text())
    if unknown := [file for file in chosen if file not in known]:
        raise host.Error(f"{unknown[0]!r} has no mark; {table.TABLE} lists the files", 2)

    files = chosen or list(known)
    run = suite.Suite(paths.BUILD / "marks.log")
    for file in files:
        for number, mark in enumerate(known[file], 1):
            if not mark.test:
                run.add(suite.Result(f"{file} #{number}", note=f"by reading: {mark.reason}"))
    command = suite.python("marks.remove", paths.BUILD / "selftests/kselftest/firstfetch", *files)
    with tempfile.TemporaryDirectory(dir=paths.BUILD) as directory:
        # The guest leaves it for a test to mount.
        path = machine.option_value(Path(directory))
        share = f"local,path={path},mount_tag=sites,security_model=none"
        run.boot(Guest(command, _SECONDS, "marks", [f"--qemu=-virtfs {share}"]))
    return run.finish()
