# SPDX-License-Identifier: GPL-2.0
"""How a commit for one Linux differs from the same commit for the Linux before it.

A port lists the files whose edits differ. For each, it has its own hunks, a reference to each
hunk that it shares, and the digest of the hunks that it does not share. When one of those changes,
the digest shows that the port may need the same change.
"""

import re
from dataclasses import replace

from harness import host

from .change import NO_EDIT, Change, Edit, Hunk

_SHARED = re.compile(r"same as hunk (\d+)")


def _shared_index(hunk: Hunk) -> int | None:
    found = None if hunk.body else _SHARED.fullmatch(hunk.title)
    return int(found[1]) - 1 if found else None


def _replaced(earlier: Edit, own: tuple[Hunk, ...]) -> str:
    shared = set(map(_shared_index, own))
    bodies = [body for index, body in enumerate(earlier.bodies) if index not in shared]
    return host.digest(*bodies)[:12] if bodies else ""


def _resolve(hunk: Hunk, earlier: Edit, where: str) -> Hunk:
    if (index := _shared_index(hunk)) is None:
        return hunk
    if not 0 <= index < len(earlier.hunks):
        raise host.Error(f"{where} has no hunk {index + 1} to share")
    return replace(earlier.hunks[index], start=hunk.start)


def apply(earlier: Change, difference: Change, where: str) -> Change:
    """The port's commit. `where` names the difference in a message."""
    edits = dict(earlier.edits)
    for name, edit in difference.edits.items():
        base = edits.pop(name, NO_EDIT)
        if edit.hunks:
            edits[name] = Edit(tuple(_resolve(h, base, f"{where}: {name}") for h in edit.hunks))
    return Change(f"{earlier.message}\n\n{difference.message}".strip(), earlier.brings, edits)


def outdated(earlier: Change, difference: Change, where: str) -> list[str]:
    """A line for each file whose replaced hunks are not those that the port was made from."""
    lines = []
    for name, edit in difference.edits.items():
        digest = _replaced(earlier.edits.get(name, NO_EDIT), edit.hunks)
        if digest != edit.replaces:
            step = f"write `replaces {digest}`" if digest else "delete its `replaces` line"
            lines.append(
                f"{where}: the edits to {name} that it replaces have changed. "
                f"Make the same change there, or else {step}."
            )
    return lines


def edit_difference(earlier: Edit, wanted: Edit) -> Edit:
    hunks = tuple(
        Hunk(hunk.start, f"same as hunk {earlier.bodies.index(hunk.body) + 1}", "")
        if hunk.body in earlier.bodies
        else hunk
        for hunk in wanted.hunks
    )
    return Edit(hunks, _replaced(earlier, hunks))
