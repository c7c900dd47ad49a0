# SPDX-License-Identifier: GPL-2.0
"""Read and apply the patches. Each is a series of commits, as `git format-patch` writes one."""

import email
import email.policy
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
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


class Misfit(host.Error):
    """Patches that do not apply."""

    def __init__(self, message: str, commits: int) -> None:
        super().__init__(message)
        #: How many commits are to blame.
        self.commits = commits


def names(linux: str = port.LINUX) -> list[str]:
    """This port's series in the order they apply. On x86-64, all but the first are optional."""
    if port.IS_ARM64:
        return ["core", "inspect", "arm64"]
    optional = takewhile(lambda it: paths.series_file(it, linux).exists(), ("inspect", "mapped"))
    return ["core", *optional]


def patches(linux: str = port.LINUX) -> list[Path]:
    files = [paths.series_file(name, linux) for name in names(linux)]
    for file in files:
        if not file.exists():
            raise host.Error(f"{file} is missing; run `make patches`")
    return files


def commits(patch: Path) -> list[Commit]:
    text = patch.read_bytes().decode(errors="surrogateescape")
    return [Commit(mail) for mail in _MAIL_START.split(text) if mail.strip()]


def touched_files(linux: str = port.LINUX) -> set[str]:
    """Every file that a commit of any patch creates, changes or deletes."""
    return {name for patch in patches(linux) for commit in commits(patch) for name in commit.files}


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
        blamed = {line.partition("; in ")[2] for line in reasons if " fuzz " not in line}
        reasons += [line for line in str(error).splitlines() if line.startswith("patch: ")]
        several = blamed and len(mails) > 1
        count = f", in {len(blamed)} of its {len(mails)} commits" if several else ""
        heading = f"{patch.name} does not apply to this kernel source{count}:"
        raise Misfit("\n  ".join([heading, *(reasons or [str(error)])]), len(blamed)) from None
    return list(_troubled_hunks(patch, mails, printed))


def apply(patch: Path, tree: Path) -> list[str]:
    """Apply a whole series as a user does, with one run of `patch -p1`.

    Return a line for each hunk that applied only with fuzz.
    """
    return _patch(patch, commits(patch), tree)


def apply_all(tree: Path, linux: str = port.LINUX) -> list[str]:
    """The same for each series of a port. A failure names the hunks of all of them."""
    fuzzy: list[str] = []
    misfits: list[Misfit] = []
    for patch in patches(linux):
        try:
            fuzzy += apply(patch, tree)
        except Misfit as misfit:
            misfits.append(misfit)
    if misfits:
        message = "\n  ".join(["\n".join(map(str, misfits)), *fuzzy])
        raise Misfit(message, sum(misfit.commits for misfit in misfits))
    return fuzzy


def try_on(tree: Path, linux: str = port.LINUX) -> list[str]:
    """As apply_all(), on a copy."""
    with tempfile.TemporaryDirectory() as scratch:
        copy_files(touched_files(linux), tree, Path(scratch))
        return apply_all(Path(scratch), linux)


def apply_commit(patch: Path, commit: Commit, tree: Path) -> list[str]:
    """As apply(), for one commit of the series."""
    return _patch(patch, [commit], tree)


def warn(fuzzy: list[str]) -> None:
    """Such a hunk may have landed on the wrong line, where it would still compile."""
    for line in fuzzy:
        host.say(f"warning: {line}")
