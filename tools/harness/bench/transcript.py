# SPDX-License-Identifier: GPL-2.0
"""Read what guest/driver.sh prints."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Block:
    """The output and exit status of one row, or of the preparation ("boot")."""

    name: str
    output: str
    status: int

    def followed_by(self, text: str) -> "Block":
        """The same block, with lines that came by another way than the guest's output."""
        return Block(self.name, f"{self.output}\n{text}", self.status)

    def counters(self) -> dict[str, int]:
        """How far each of the module's counters rose. Empty without the module."""
        rise: dict[str, int] = {}
        for name, value in re.findall(r"^counter:(\w+)=(\d+)$", self.output, re.MULTILINE):
            rise[name] = int(value) - rise[name] if name in rise else int(value)
        return rise

    def settings(self) -> dict[str, str]:
        """Its `name=value` lines."""
        return dict(re.findall(r"^(\w+)=(.*)$", self.output, re.MULTILINE))


def blocks(lines: Iterable[str]) -> Iterator[Block]:
    """Yield each block as it ends."""
    name = None
    body: list[str] = []
    for raw in lines:
        line = raw.rstrip("\r\n")
        if name is None and line.startswith("@begin "):
            name = line.removeprefix("@begin ")
        elif name is not None and (end := re.fullmatch(r"@end (\d+)", line)):
            yield Block(name, "\n".join(body), int(end[1]))
            name, body = None, []
        elif name is not None:
            body.append(line)
