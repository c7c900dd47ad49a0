# SPDX-License-Identifier: GPL-2.0
"""Choose the release of Linux to build: one of Debian's, to which the patches apply."""

import os
from pathlib import Path

from harness import host, paths, port
from harness.building import choice, series, source
from harness.patching import applies

from . import apt, releases


def _patches() -> list[Path]:
    """Set-up comes before `make patches`, which makes a new port's."""
    return series.patches() if paths.series_file("core").exists() else []


def _inputs() -> str:
    installed = [releases.identity(source.TARBALL)] if port.IS_DEFAULT else []
    return host.digest(*installed, *map(Path.read_bytes, _patches()))


class _Trials:
    """Tries the patches once on each release, and says why they do not apply."""

    def __init__(self) -> None:
        self._failed: set[str] = set()

    def passes(self, name: str) -> bool:
        if name not in self._failed and _patches():
            tree = releases.unpack(name)
            try:
                applies.check(tree)
            except host.Error as error:
                host.say(f"passing over Linux {name}: {error}")
                self._failed.add(name)
        return name not in self._failed


def _search(trials: _Trials, otherwise: str | None) -> choice.Choice:
    """Take the newest release to which the patches apply, from the mirrors or from the cache."""
    with releases.scratch() as scratch:
        try:
            offers = releases.Offers(Path(scratch))
        except host.Error as error:
            if not releases.cached():
                advice = f"FIRSTFETCH_SOURCE can name your own source of Linux {port.LINUX}"
                raise host.Error(f"{error}\n{advice}") from None
            host.say(f"{error}\nchoosing among the cached releases; `tools/setup --update` retries")
            offers = None
        names = {*releases.cached(), *(offers.names if offers else ())}
        candidates = sorted(names, key=choice.order, reverse=True)
        newest = choice.release(candidates[0])
        for name in candidates:
            if offers:
                offers.fetch(name)
            if trials.passes(name):
                if choice.is_older(name, newest):
                    host.say(
                        f"taking Linux {name}, the newest release to which the patches apply; "
                        f"it lacks the security fixes of {newest}"
                    )
                else:
                    host.say(f"taking Linux {name}, the newest release on offer")
                return choice.Choice(name, newest, _inputs())
    # Whoever mends the patches needs a source, and the build says what is wrong with them.
    name = otherwise or candidates[0]
    host.say(f"warning: the patches apply to no release that was found; taking Linux {name}")
    return choice.Choice(name, newest, _inputs() if offers else "")


def _choose(previous: choice.Choice | None, update: bool) -> choice.Choice:
    trials = _Trials()
    installed = releases.keep_installed() if port.IS_DEFAULT else None
    if installed and trials.passes(installed):
        if previous and previous.name != installed:
            host.say(f"taking Linux {installed}, which apt has installed")
        return choice.Choice(installed, choice.release(installed), _inputs())
    if previous and not update:
        rivals = filter(None, (previous.newest, installed))
        is_newest = not any(choice.is_older(previous.name, rival) for rival in rivals)
        if is_newest and trials.passes(previous.name):
            return choice.Choice(previous.name, previous.newest, _inputs())
    return _search(trials, previous.name if previous else installed)


def ensure(update: bool) -> None:
    """Choose again if the patches or the installed source have changed, or if `update` is set."""
    if os.environ.get("FIRSTFETCH_SOURCE") or not host.builds_allowed():
        return
    if not apt.available():
        if source.TARBALL.exists():
            return
        raise host.Error(f"no apt here; set FIRSTFETCH_SOURCE to the source of Linux {port.LINUX}")
    if port.IS_DEFAULT and not source.TARBALL.exists():
        raise host.Error(f"{source.TARBALL} is missing; reinstall {source.DEBIAN_PACKAGE}")
    previous = choice.read()
    if update or not previous or previous.inputs != _inputs():
        with releases.lock():
            choice.write(_choose(previous, update))
