# SPDX-License-Identifier: GPL-2.0
"""Make the series that users apply from kernel/.

No kernel source takes part, so the result is the same whichever release is in the cache.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import host, paths, port

from . import store
from .change import Change
from .git import Repository

_MAIL_START = f"From {'0' * 40} Mon Sep 17 00:00:00 2001\n"
_CONDITION = re.compile(r"^#.*\b(?:WITH|SINCE_LINUX)_\w+", re.MULTILINE)


def own_files() -> list[str]:
    """The files that we add, by their paths in Linux."""
    found = (file for file in paths.OWN_FILES.rglob("*") if file.is_file())
    names = (str(file.relative_to(paths.OWN_FILES)) for file in found if file.name[0] != ".")
    return sorted(name for name in names if not name.endswith(paths.LITTER))


def rendered(name: str, series: str, linux: str) -> str:
    """One of our files as it stands after that series, with its conditions resolved."""
    options = [
        f"-{'D' if index <= choices.index(choice) else 'U'}{prefix}_{symbol}"
        for prefix, choices, choice in (
            ("WITH", paths.SERIES, series),
            ("SINCE_LINUX", port.KNOWN, linux),
        )
        for index, symbol in enumerate(each.upper().replace(".", "_") for each in choices)
    ]
    # As plain text, since a condition may be within a comment or a page of documentation.
    source = (paths.OWN_FILES / name).read_text("utf-8-sig", "surrogateescape")
    try:
        text = host.output(["unifdef", "-t", "-x2", *options], stdin=source)
    except host.Error as error:
        raise host.Error(f"kernel/files/{name}: {error}") from None
    if left := _CONDITION.search(text):
        raise host.Error(f"kernel/files/{name}: `{left[0]}` names no series and no port")
    return text


def _own_diffs(repository: Repository, change: Change, series: str, linux: str) -> dict[str, str]:
    """Bring the commit's files up to its series, and return the diff of each."""
    diffs = {}
    for name in change.brings:
        if name not in own_files():
            raise host.Error(f'"{change.subject}" brings kernel/files/{name}, which is missing')
        file = repository.directory / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.fsencode(rendered(name, series, linux)))
        repository.git("add", "--intent-to-add", "--force", name)
        diffs[name] = re.sub(r"(?m)^index .*\n", "", repository.git("diff", "--", name))
    repository.snapshot()
    return diffs


def _mail(repository: Repository, change: Change, diffs: dict[str, str], label: str) -> str:
    diffs = diffs | {name: edit.text(name) for name, edit in change.edits.items()}
    diff = "".join(diffs[name] for name in sorted(diffs))
    if not change.subject or not diff:
        raise host.Error(f"commit {label} needs both a Subject line and a change")
    summary = repository.git("apply", "--stat", "--summary", stdin=diff).replace(" \n", "\n")
    message = change.message.replace("Subject: ", f"Subject: [{label}] ", 1)
    return f"{_MAIL_START}{message}\n---\n{summary}\n{diff}"


def _series_of(linux: str, repository: Repository) -> Iterator[tuple[Path, str]]:
    for series in paths.series_of(linux):
        changes = list(store.changes(series, linux).values())
        mails = []
        for number, change in enumerate(changes, 1):
            label = f"PATCH {number:0{len(str(len(changes)))}}/{len(changes)}"
            diffs = _own_diffs(repository, change, series, linux)
            mails.append(_mail(repository, change, diffs, label if changes[1:] else "PATCH"))
        for name in own_files():
            file = repository.directory / name
            if not file.exists() and series != paths.SERIES[-1]:
                continue
            if not file.exists() or os.fsdecode(file.read_bytes()) != rendered(name, series, linux):
                which = f"of the {series} series " if file.exists() else ""
                raise host.Error(f"no commit {which}has the line `Brings: {name}`")
        if mails:
            yield paths.series_file(series, linux), "\n".join(mails)


def _stale() -> dict[Path, bytes]:
    """The series whose files are not what kernel/ gives, and what they should be."""
    wanted = {}
    for linux in port.KNOWN:
        with tempfile.TemporaryDirectory() as scratch:
            for file, text in _series_of(linux, Repository.create(Path(scratch))):
                wanted[file] = os.fsencode(text)
    if not wanted:
        raise host.Error(f"there are no commits in {paths.KERNEL}")
    return {f: text for f, text in wanted.items() if not f.exists() or f.read_bytes() != text}


def write() -> None:
    for file, text in _stale().items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text)
        host.say(f"wrote {file.relative_to(paths.ROOT)}")


def _refuse(problems: list[str]) -> None:
    if problems:
        raise host.Error("\n  ".join(["kernel/ and the series do not agree:", *problems]))


def check_ports() -> None:
    """Fail if a port has not followed a change."""
    _refuse(list(store.outdated()))


def check() -> None:
    """The same, and fail if a series is stale."""
    stale = [f"{file.relative_to(paths.ROOT)} is stale; run `make patches`" for file in _stale()]
    _refuse([*stale, *store.outdated()])
