# SPDX-License-Identifier: GPL-2.0
"""tools/package: its settings file, and that it stops with its compilers when it is told to."""

import hashlib
import os
import select
import signal
import subprocess

import pytest
from conftest import TOOLS, TOY_MAKEFILE

# As in Kbuild, the recipe's shell traps the signal, so it first waits for its compiler.
SLOW_STEP = """\
bzImage: slow
slow:
\t@trap '{trap}' TERM; sh -c 'echo compiling; exec sleep 60' >{fifo}; true
"""


@pytest.mark.parametrize(
    ("number", "trap"),
    [(signal.SIGTERM, "exit 1"), (signal.SIGINT, "exit 1"), (signal.SIGTERM, "")],
    ids=["terminated", "interrupted", "the compiler ignores it"],
)
def test_a_signal_ends_the_whole_build(project, tmp_path, number, trap):
    fifo = tmp_path / "compiler"
    os.mkfifo(fifo)
    (project.linux / "Makefile").write_text(TOY_MAKEFILE + SLOW_STEP.format(trap=trap, fifo=fifo))
    with (
        open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as compiler,
        subprocess.Popen(
            ["env", "--default-signal", project.root / "tools/package"], env=project.env
        ) as tool,
    ):

        def read():
            assert select.select([compiler], [], [], 30)[0]
            return compiler.read(100)

        assert read() == b"compiling\n"
        tool.send_signal(number)
        assert tool.wait(timeout=20) == 128 + number
        assert read() == b""


def test_the_settings_file_is_as_first_released():
    """If it changed, dpkg would stop each upgrade to ask about the operator's edited copy."""
    shipped = (TOOLS.parent / "packaging/modprobe.conf").read_bytes()
    released = "6b132c9e53dbdaf329e4eb319c664e7e26b9190a617eaf26fccc5cb1475ec135"
    assert hashlib.sha256(shipped).hexdigest() == released
