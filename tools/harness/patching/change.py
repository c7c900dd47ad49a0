# SPDX-License-Identifier: GPL-2.0
"""One commit as kernel/ keeps it: a message, the names of our files, and edits to Linux's."""

import re
from dataclasses import dataclass, field

from harness import host

_EDIT = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+)[^@\n]*@@ ?(.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    start: int
    #: What follows the line numbers, which is usually the name of the function.
    title: str
    body: str

    def _side(self, other_sign: str) -> str:
        lines = re.findall(r".*\n", self.body)
        kept = (line for line in lines if not line.startswith((other_sign, "\\")))
        # An editor may have trimmed the space from an empty line of context.
        return "".join(line[1:] or line for line in kept)

    @property
    def before(self) -> str:
        return self._side("+")

    @property
    def after(self) -> str:
        return self._side("-")

    def is_ambiguous(self, file_text: str) -> bool:
        """Whether it fits in several places, so that only its line number would decide."""
        return bool(self.before) and f"\n{file_text}".count(f"\n{self.before}") > 1


@dataclass(frozen=True)
class Edit:
    """What a commit does to one file."""

    hunks: tuple[Hunk, ...]
    #: In a port: the digest of the hunks that these stand in for.
    replaces: str = ""

    @property
    def bodies(self) -> list[str]:
        return [hunk.body for hunk in self.hunks]

    def text(self, name: str) -> str:
        """The lengths are counted afresh, so whoever edits a hunk need not keep them right."""
        lines = [f"diff --git a/{name} b/{name}\n"]
        lines += [f"replaces {self.replaces}\n"] if self.replaces else []
        lines += [f"--- a/{name}\n+++ b/{name}\n"] if self.hunks else []
        growth = 0
        for hunk in self.hunks:
            old, new = hunk.before.count("\n"), hunk.after.count("\n")
            added = f",{old} +{hunk.start + growth},{new}" if hunk.body else ""
            lines += [f"@@ -{hunk.start}{added} @@ {hunk.title}".rstrip(), "\n", hunk.body]
            growth += new - old
        return "".join(lines)


NO_EDIT = Edit(())


def edits(diff: str) -> dict[str, Edit]:
    """The edits in git's diff, by file."""
    found = {}
    for section in _EDIT.split(diff)[1:]:
        header, *parts = _HUNK.split(section.rstrip("\n") + "\n")
        hunks = zip(map(int, parts[::3]), parts[1::3], parts[2::3], strict=True)
        replaces = re.search(r"^replaces (\w+)$", header, re.MULTILINE)
        name = header.split()[2].removeprefix("a/")
        found[name] = Edit(tuple(Hunk(*hunk) for hunk in hunks), replaces[1] if replaces else "")
    return found


@dataclass(frozen=True)
class Change:
    #: The headers and body of a mail. In a port, only what is added to the body.
    message: str = ""
    #: The files in kernel/files that it adds, or extends for its series.
    brings: tuple[str, ...] = ()
    edits: dict[str, Edit] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str, name: str) -> "Change":
        message, line, rest = f"\n{text}".partition("\n---\n")
        if not line:
            raise host.Error(f"{name} has no line `---` between its message and its edits")
        brings = re.findall(r"^Brings: +(\S+)", _EDIT.split(rest)[0], re.MULTILINE)
        parsed = cls(message.strip(), tuple(brings), edits(rest))
        for file, edit in parsed.edits.items():
            if stray := re.search(r"^[^-+ \\\n].*", "".join(edit.bodies), re.MULTILINE):
                raise host.Error(f"{name}: {file} has a line that is no part of a hunk: {stray[0]}")
        return parsed

    @property
    def subject(self) -> str:
        found = re.search(r"^Subject: (.*)", self.message, re.MULTILINE)
        return found[1] if found else ""

    def text(self) -> str:
        return "".join(
            [
                f"{self.message}\n---\n".lstrip(),
                *(f"Brings: {name}\n" for name in self.brings),
                *(self.edits[name].text(name) for name in sorted(self.edits)),
            ]
        )
