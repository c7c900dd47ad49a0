# SPDX-License-Identifier: GPL-2.0
"""Check that the patches apply to each release that Debian offers."""

import time
from pathlib import Path

from harness import host, paths, port
from harness.building import choice, source
from harness.setup import releases

from . import applies

_OFFERED = paths.RELEASES / "offered"
_DAY = 24 * 60 * 60


def _fetch(every_suite: bool) -> None:
    with releases.scratch() as scratch:
        offers = releases.Offers(Path(scratch), every_suite)
        for name in offers.names:
            offers.fetch(name)
    host.write_stamp(_OFFERED, "\n".join(offers.names))


def _fetch_daily() -> None:
    """Make do with the cache if it was filled today, or if the mirrors cannot be reached."""
    offered = set((host.read_stamp(_OFFERED) or "").split())
    is_whole = offered and offered <= set(releases.cached())
    if is_whole and 0 <= time.time() - _OFFERED.stat().st_mtime < _DAY:
        return
    try:
        _fetch(every_suite=False)
    except host.Error as error:
        if not _others():
            raise host.Error(f"{error}\nthe cache has no other release to check") from None
        host.say(f"{error}\nWARNING: only the releases in the cache are checked")


def _others() -> list[str]:
    """The cached releases, except the one that the test kernels are built from."""
    in_use = source.origin()
    return [name for name in releases.cached() if paths.release_tarball(name) != in_use]


def _passes(title: str, tree: Path, verdict: str) -> bool:
    try:
        applies.check(tree)
    except host.Error as error:
        print(f"{verdict:7} {title}: {error}", flush=True)
        return False
    print(f"{'ok':7} {title}", flush=True)
    return True


def check(supported_only: bool) -> None:
    """With `supported_only`, a release newer than the last supported one can only warn."""
    supported = port.NEWEST_SUPPORTED[port.LINUX]
    stock = source.stock()
    failed: list[str] = []
    too_new: list[str] = []
    with releases.lock():
        if supported_only:
            _fetch_daily()
        else:
            _fetch(every_suite=True)
        others = _others()
        if port.IS_ARM64 and port.IS_DEFAULT:
            host.say(f"the series for arm64 needs Linux {port.OLDEST_ON_ARM64} or later")
            others = [name for name in others if not choice.is_older(name, port.OLDEST_ON_ARM64)]
        for name in others:
            is_excused = supported_only and choice.is_older(supported, name)
            if not _passes(name, releases.unpack(name), "WARNING" if is_excused else "FAILED"):
                (too_new if is_excused else failed).append(name)
    in_use = str(source.version(stock))
    if not _passes(f"{in_use}, which the test kernels are built from", stock, "FAILED"):
        failed.append(in_use)
    if too_new:
        host.say(
            f"WARNING: the patches need mending for Linux {', '.join(too_new)}. They support "
            f"releases up to {supported}, so only `make test-releases` fails for that."
        )
    if failed:
        count = f"{len(failed)} of {len(others) + 1} releases"
        raise host.Error(f"the patches do not apply to {count}: {', '.join(failed)}")
