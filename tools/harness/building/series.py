# SPDX-License-Identifier: GPL-2.0
"""Read and apply the patches. Each is a series of commits, as `git format-patch` writes one."""

import email
import email.policy
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths, port

_MAIL_START = re.compile(r"^(?=From [0-9a-f]{40} Mon Sep 17 00:00:00 2001$)", re.MULTILINE)
_FILE_NAME = re.compile(r"^(?:--- a|\+\+\+ b)/(\S+)", re.MULTILINE)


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


def _patch(what: str, text: str, tree: Path) -> None:
    options = ["--force", "--silent", "--no-backup-if-mismatch", "--reject-file=-"]
    try:
        host.output(["patch", "-p1", *options, "--directory", tree], stdin=text)
    except host.Error as error:
        raise host.Error(f"{what} does not apply to this kernel source: {error}") from None


def apply(patch: Path, tree: Path) -> None:
    """Apply a whole series as a user does, with one run of `patch -p1`."""
    _patch(patch.name, "".join(commit.text for commit in commits(patch)), tree)


def apply_commit(commit: Commit, tree: Path) -> None:
    _patch(f'"{commit.subject}"', commit.text, tree)
