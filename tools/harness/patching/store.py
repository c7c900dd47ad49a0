# SPDX-License-Identifier: GPL-2.0
"""Read and write the commits in kernel/.

kernel/SERIES/NN-NAME.patch is a commit for the first Linux, and kernel/LINUX/SERIES/NAME.patch is
how a later Linux differs from the one before it. Each function keeps a series' commits in order,
under their NAME.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from harness import host, paths, port

from . import porting
from .change import NO_EDIT, Change

Changes = dict[str, Change]


def _directory(series: str, linux: str) -> Path:
    return paths.KERNEL / ("" if linux == port.DEFAULT else linux) / series


def _shown(series: str, linux: str, name: str) -> str:
    return f"{_directory(series, linux).relative_to(paths.ROOT)}/{name}.patch"


def _read(series: str, linux: str) -> Changes:
    found = {}
    for file in sorted(_directory(series, linux).glob("*.patch")):
        name, shown = re.sub(r"^\d+-", "", file.stem), _shown(series, linux, file.stem)
        if name in found:
            raise host.Error(f"{shown} has the name of another commit")
        found[name] = Change.parse(file.read_text("utf-8-sig", "surrogateescape"), shown)
    return found


def _write(series: str, linux: str, files: Changes) -> None:
    directory = _directory(series, linux)
    for file in directory.glob("*.patch"):
        file.unlink()
    for stem, change in files.items():
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{stem}.patch").write_text(change.text(), "utf-8", "surrogateescape")


def _before(linux: str) -> str:
    return port.KNOWN[port.KNOWN.index(linux) - 1]


def changes(series: str, linux: str) -> Changes:
    """The series as it is for that Linux."""
    own = _read(series, linux)
    if linux == port.DEFAULT:
        return own
    earlier = changes(series, _before(linux))
    for name in own.keys() - earlier.keys():
        raise host.Error(f"{_shown(series, linux, name)} has the name of no commit; rename it")
    return {
        name: porting.apply(change, own.get(name, Change()), _shown(series, linux, name))
        for name, change in earlier.items()
    }


def outdated() -> Iterator[str]:
    """Where a port has not followed a change to the Linux before it."""
    for linux in port.KNOWN[1:]:
        for series in paths.series_of(linux):
            earlier = changes(series, _before(linux))
            for name, difference in _read(series, linux).items():
                yield from porting.outdated(earlier[name], difference, _shown(series, linux, name))


def digest() -> str:
    return host.digest_files(sorted(paths.KERNEL.rglob("*.patch")))


def _first_files(series: str, wanted: list[Change]) -> Changes:
    stored = _read(series, port.DEFAULT)
    names = {change.subject: name for name, change in stored.items()}
    files = {}
    for number, change in enumerate(wanted, 1):
        words = re.findall(r"[a-z0-9]+", change.subject.lower())
        name = names.get(change.subject) or "-".join(words[:5])
        old = stored.get(name, Change()).edits
        # Keep the line numbers of what has not changed, whichever release the tree is of.
        edits = {
            file: old[file] if old.get(file, NO_EDIT).bodies == edit.bodies else edit
            for file, edit in change.edits.items()
        }
        files[f"{number:02}-{name}"] = Change(change.message, change.brings, edits)
    return files


def _port_files(series: str, linux: str, wanted: list[Change]) -> Changes:
    earlier, current = changes(series, _before(linux)), changes(series, linux)
    shared = f"Linux {linux} shares its commits with {_before(linux)}"
    if len(wanted) != len(earlier):
        raise host.Error(f"{shared}, so add or remove a commit there")
    stored, files = _read(series, linux), {}
    for (name, base), change in zip(earlier.items(), wanted, strict=True):
        if not change.message.startswith(base.message) or set(change.brings) - set(base.brings):
            raise host.Error(f'{shared}: it can only add edits and text to "{base.subject}"')
        edits = dict(stored.get(name, Change()).edits)
        for file in change.edits.keys() | current[name].edits.keys():
            edit, inherited = change.edits.get(file, NO_EDIT), base.edits.get(file, NO_EDIT)
            if edit.bodies == inherited.bodies:
                edits.pop(file, None)
            elif edit.bodies != current[name].edits.get(file, NO_EDIT).bodies:
                edits[file] = porting.edit_difference(inherited, edit)
        added = change.message.removeprefix(base.message).strip()
        if added or edits:
            files[name] = Change(added, (), edits)
    return files


def save(wanted: dict[str, list[Change]], linux: str) -> None:
    """Make these the commits of each series for that Linux, or change nothing."""
    files = {
        series: _first_files(series, commits)
        if linux == port.DEFAULT
        else _port_files(series, linux, commits)
        for series, commits in wanted.items()
    }
    for series, each in files.items():
        _write(series, linux, each)
