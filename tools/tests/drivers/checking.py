# SPDX-License-Identifier: GPL-2.0
"""Runs tools/check-driver as its users do."""

import subprocess
from pathlib import Path

from harness import host, paths

EXAMPLE = paths.ROOT / "examples/driver"


def check(status, directory, *command, options=(), root=paths.ROOT, **how):
    """Return all that it printed. It must end with `status`, and leave the directory as it was."""
    before = host.digest_files([Path(directory)])
    done = subprocess.run(
        [root / "tools/check-driver", *options, directory, "--", *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
        **how,
    )
    print(done.stdout)
    assert done.returncode == status
    assert host.digest_files([Path(directory)]) == before
    return done.stdout


def edit(file, old, new):
    text = file.read_text()
    assert text.count(old) == 1
    file.write_text(text.replace(old, new))


def line_of(file, text):
    (number,) = (at for at, line in enumerate(file.read_text().splitlines(), 1) if text in line)
    return f"{file.name}:{number}"
