# SPDX-License-Identifier: GPL-2.0
"""Read and apply the patches. Each is a series of commits, as `git format-patch` writes one."""

import email
import email.policy
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths, port

_MAIL_START = re.compile(r"^(?=From [0-9a-f]{40} Mon Sep 17 00:00:00 2001$)", re.MULTILINE)
_FILE_NAME = re.compile(r"^(?:--- a|\+\+\+ b)/(\S+)", re.MULTILINE)
_TROUBLE = re.compile(r"Hunk #(\d+) .*?(FAILED|ignored|fuzz \d+)")
_OUTCOMES = {"FAILED": "does not apply", "ignored": "finds no file to patch"}


@dataclass(frozen=True)
class Commit:
    """One mail of a series: its headers, its message and its diff."""

    text: str

    @property
    def subject(self) -> str:
        headers = email.message_from_string(self.text, policy=email.policy.default)
        return re.sub(r"^\[PATCH[^]]*\] *", "", str(headers["Subject"] or ""))

    @property
    def files(self) -> set[str]:
        return set(_FILE_NAME.findall(self.text))


def patches() -> list[Path]:
    """The patches in the order they apply. On x86-64, inspection is optional."""
    if not paths.CORE_PATCH.exists():
        raise host.Error(f"{paths.CORE_PATCH} is missing")
    if port.IS_ARM64:
        return [paths.CORE_PATCH, paths.INSPECT_PATCH, paths.ARM64_PATCH]
    return [patch for patch in (paths.CORE_PATCH, paths.INSPECT_PATCH) if patch.exists()]


def commits(patch: Path) -> list[Commit]:
    text = patch.read_bytes().decode(errors="surrogateescape")
    return [Commit(mail) for mail in _MAIL_START.split(text) if mail.strip()]


def touched_files() -> set[str]:
    """Every file that a commit of any patch creates, changes or deletes."""
    return {name for patch in patches() for commit in commits(patch) for name in commit.files}


def copy_files(names: Iterable[str], tree: Path, directory: Path) -> None:
    """Copy those of the named files that `tree` has. A patch needs no more of a kernel."""
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (tree / name).exists():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tree / name, directory / name)


def _troubled_hunks(patch: Path, mails: list[Commit], printed: str) -> Iterator[str]:
    """Read what `patch --verbose` printed. It quotes the text before each diff behind a bar."""
    numbers = {mail: number for number, mail in enumerate(commits(patch), 1)}
    remaining = (mail for mail in mails if _MAIL_START.match(mail.text))
    commit, file = mails[0], "?"
    for line in printed.splitlines():
        quoted = line[1:] if line.startswith("|") else ""
        if _MAIL_START.match(quoted):
            commit = next(remaining, commit)
        elif named := _FILE_NAME.match(quoted):
            file = named[1]
        elif hunk := _TROUBLE.match(line):
            outcome = _OUTCOMES.get(hunk[2]) or f"applies only with {hunk[2]}"
            where = f'{patch.name}, commit {numbers[commit]} ("{commit.subject}")'
            yield f"{file}: hunk {hunk[1]} {outcome}; in {where}"


def _patch(patch: Path, mails: list[Commit], tree: Path) -> list[str]:
    options = ["--force", "--verbose", "--no-backup-if-mismatch", "--reject-file=-"]
    command: host.Command = ["patch", "-p1", *options, "--directory", tree]
    text = "".join(mail.text for mail in mails)
    if not text:
        raise host.Error(f"{patch} is empty")
    try:
        printed = host.output(command, os.environ | {"LC_ALL": "C"}, stdin=text)
    except host.Error as error:
        reasons = list(_troubled_hunks(patch, mails, str(error)))
        reasons += [line for line in str(error).splitlines() if line.startswith("patch: ")]
        heading = f"{patch.name} does not apply to this kernel source:"
        raise host.Error("\n  ".join([heading, *(reasons or [str(error)])])) from None
    return list(_troubled_hunks(patch, mails, printed))


def apply(patch: Path, tree: Path) -> list[str]:
    """Apply a whole series as a user does, with one run of `patch -p1`.

    Return a line for each hunk that applied only with fuzz.
    """
    return _patch(patch, commits(patch), tree)


def apply_commit(patch: Path, commit: Commit, tree: Path) -> list[str]:
    """The same for one commit of the series."""
    return _patch(patch, [commit], tree)


def warn(fuzzy: list[str]) -> None:
    """Such a hunk may have landed on the wrong line, where it would still compile."""
    for line in fuzzy:
        host.say(f"warning: {line}")
