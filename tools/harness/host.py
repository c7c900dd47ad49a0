# SPDX-License-Identifier: GPL-2.0
"""What every tool needs from the host: errors, child processes, locks and stamps."""

import argparse
import contextlib
import fcntl
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from . import port

Command = Sequence[str | Path]
Environment = Mapping[str, str]


class Error(Exception):
    """A failure that the user can act on, printed without a traceback."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    """Progress goes to stderr, so that stdout holds only a tool's result."""
    print(f"{Path(sys.argv[0]).name}: {message}", file=sys.stderr, flush=True)


def main(tool: Callable[[], int]) -> NoReturn:
    # Unwind on these signals too, so that children and temporary files go away.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        if problem := port.problem():
            raise Error(problem)
        sys.exit(tool())
    except Error as error:
        say(f"error: {error}")
        sys.exit(error.status)
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:
        say(f"error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def positive(text: str) -> int:
    """The type of a command-line argument that counts something."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def builds_allowed() -> bool:
    return os.environ.get("FIRSTFETCH_NO_KERNEL_BUILD", "") in ("", "0")


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))


def _quoted(command: Command) -> str:
    return shlex.join(map(str, command))


def run(command: Command, env: Environment | None = None, cwd: Path | None = None) -> None:
    """Run a command whose output the user should see."""
    if subprocess.run(command, env=env, cwd=cwd, stdout=sys.stderr, check=False).returncode:
        raise Error(f"`{_quoted(command)}` failed")


def run_as_root(command: Command) -> None:
    if os.geteuid() == 0:
        run(command)
    elif shutil.which("sudo"):
        run(["sudo", *command])
    else:
        raise Error(f"`{_quoted(command)}` needs root, and there is no sudo")


def output(
    command: Command, env: Environment | None = None, cwd: Path | None = None, stdin: str = ""
) -> str:
    """Run a command quietly and return its stdout. A failure shows all that it printed."""
    try:
        done = subprocess.run(
            command,
            env=env,
            cwd=cwd,
            input=os.fsencode(stdin),
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise Error(f"{command[0]} is not installed; run tools/setup") from None
    if done.returncode:
        printed = os.fsdecode(done.stdout + done.stderr)
        raise Error(f"`{_quoted(command)}` failed:\n{printed}".rstrip())
    return os.fsdecode(done.stdout)


def probe(command: Command, env: Environment | None = None) -> str | None:
    """Return a command's stdout, or None if it is missing or fails."""
    try:
        return output(command, env).strip()
    except Error:
        return None


@contextlib.contextmanager
def locked(path: Path, holder: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for {holder}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def held(directory: Path, how: int = fcntl.LOCK_SH) -> Iterator[None]:
    """Mark a directory as in use, which any number of processes may do at once."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def is_held(directory: Path) -> bool:
    with contextlib.suppress(BlockingIOError), held(directory, fcntl.LOCK_EX | fcntl.LOCK_NB):
        return False
    return True


def digest(*parts: str | bytes) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        total.update(b"%d:%b" % (len(data), data))
    return total.hexdigest()


def digest_files(tops: Iterable[Path]) -> str:
    """The digest of these files, and of all files in these directories, with their names."""
    return digest(
        *(
            digest(str(file.relative_to(top.parent)), file.read_bytes())
            for top in tops
            for file in sorted((top, *top.rglob("*")))
            if file.is_file()
        )
    )


def read_stamp(path: Path) -> str | None:
    """A stamp holds the digest of the inputs from which something was last made."""
    return path.read_text().strip() if path.exists() else None


def write_stamp(path: Path, key: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{key}\n")
