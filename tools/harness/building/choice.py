# SPDX-License-Identifier: GPL-2.0
"""The record of which of Debian's releases set-up has chosen for this port."""

import dataclasses
import json
import re

from harness import paths

_FILE = paths.PORT_CACHE / "source/choice.json"


@dataclasses.dataclass(frozen=True)
class Choice:
    #: The name under which the cache keeps the release.
    name: str
    #: The newest release that set-up found on offer.
    newest: str
    #: The digest of what the choice depends on.
    inputs: str


def release(version: str) -> str:
    """Turn Debian's 6.12.95-1~bpo12+1 into 6.12.95."""
    return version.partition("-")[0]


def order(version: str) -> list[int]:
    """A key that sorts 6.12.95 before 6.12.107."""
    return [int(number) for number in re.findall(r"\d+", version)]


def is_older(version: str, other: str) -> bool:
    """Whether one is of an earlier release of Linux. Debian's own revisions do not count."""
    return order(release(version)) < order(release(other))


def read() -> Choice | None:
    """A damaged record counts as none, as does one whose release has left the cache."""
    try:
        chosen = Choice(**json.loads(_FILE.read_text()))
    except (FileNotFoundError, TypeError, ValueError):
        return None
    return chosen if paths.release_tarball(chosen.name).exists() else None


def write(chosen: Choice) -> None:
    _FILE.parent.mkdir(parents=True, exist_ok=True)
    staged = _FILE.with_suffix(".new")
    staged.write_text(json.dumps(dataclasses.asdict(chosen)) + "\n")
    staged.replace(_FILE)
