# SPDX-License-Identifier: GPL-2.0
"""The kit: a kernel, what modules build against, firstfetch.ko and the command.

It holds no absolute path that matters, so it works wherever it is unpacked.
"""

import contextlib
import hashlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import host, paths
from harness.building import module

HOME = paths.PORT_CACHE / "drivers"
#: It changes when check-driver needs something new of a kit's layout or of its command.
FORMAT = "2"
#: The first member of the archive. It holds the format.
MARKER = "firstfetch-kit"


@dataclass(frozen=True)
class Kit:
    root: Path

    @property
    def image(self) -> Path:
        return self.root / "vmlinuz"

    @property
    def headers(self) -> Path:
        return self.root / "build"

    @property
    def release(self) -> str:
        return module.release(self.headers)

    @property
    def modules(self) -> Path:
        """What the guest has in /lib/modules/RELEASE, before a driver is added."""
        return self.root / "modules"

    @property
    def module(self) -> Path:
        return self.modules / "updates/firstfetch.ko"

    @property
    def stale_int3(self) -> Path:
        return self.root / "stale_int3.ko"

    @property
    def command(self) -> Path:
        return self.root / "bin/firstfetch"


def install_module(file: Path, place: Path, env: host.Environment) -> None:
    """Without debug information, which an emulated guest is slow to read."""
    place.parent.mkdir(parents=True, exist_ok=True)
    host.output(["llvm-strip", "--strip-debug", "-o", place, file], env)


@contextlib.contextmanager
def cached(key: str, fill: Callable[[Kit], None]) -> Iterator[Kit]:
    """The kit with this key, which `fill` makes unless the cache has it. Others not in use go."""
    home = HOME / "kits"
    place = home / key[:16]
    with contextlib.ExitStack() as in_use:
        with host.locked(HOME / "kits.lock", "another kit"):
            for other in set(home.glob("*")) - {place}:
                if not host.is_held(other):
                    shutil.rmtree(other)
            if not place.exists():
                staged = home / "new"
                staged.mkdir(parents=True)
                fill(Kit(staged))
                staged.rename(place)
            in_use.enter_context(host.held(place))
        yield Kit(place)


def unpacked(file: Path) -> contextlib.AbstractContextManager[Kit]:
    def unpack(kit: Kit) -> None:
        found = host.probe(["tar", "-xOf", file, "--occurrence", MARKER])
        if found is None:
            raise host.Error(f"{file} is not a kit; `make kit` makes one")
        if found != FORMAT:
            raise host.Error(f"{file} is from another release; make it again with `make kit`")
        host.say(f"unpacking {file}")
        host.output(["tar", "-xf", file, "--no-same-owner", "-C", kit.root])

    with file.open("rb") as contents:
        return cached(host.digest(FORMAT, hashlib.file_digest(contents, "sha256").digest()), unpack)
