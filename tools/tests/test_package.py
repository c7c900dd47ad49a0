# SPDX-License-Identifier: GPL-2.0
"""tools/package stops when it is told to, and takes its compilers with it."""

import os
import select
import signal
import subprocess

import pytest
from conftest import TOY_MAKEFILE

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
