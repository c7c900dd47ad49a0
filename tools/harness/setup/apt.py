# SPDX-License-Identifier: GPL-2.0
"""Install Debian packages, without removing any, starting services or editing apt's sources."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import host

# Packages in Debian's non-free component, which most systems have not enabled.
NON_FREE = frozenset({"lmbench"})

_INSTALLER = Path(__file__).with_name("apt-install.sh")


def available() -> bool:
    return bool(shutil.which("apt-get") and shutil.which("dpkg-query"))


def missing(packages: Sequence[str]) -> list[str]:
    listing = host.output(
        ["dpkg-query", "-W", "-f", r"${db:Status-Status} ${Package} ${Provides}\n"]
    )
    present = {
        name.rstrip(",")
        for status, *names in map(str.split, listing.splitlines())
        if status == "installed"
        for name in names
    }
    return [package for package in packages if package not in present]


def installed_version(package: str) -> str:
    return host.output(["dpkg-query", "-W", "-f", "${Version}", package])


def _known_mirrors(label: str) -> list[str]:
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)"]
    fields = ["Origin: Debian", f"Label: {label}", "Component: main", "Identifier: Packages"]
    return sorted(set(host.output(query + fields).splitlines()))


def mirrors(label: str = "Debian") -> list[str]:
    """The URI and suite of each mirror that the host uses: "Debian", or "Debian-Security"."""
    if found := _known_mirrors(label):
        return found
    raise host.Error(f"apt knows no {label} mirror; is this Debian, and has `apt-get update` run?")


def mirror(label: str = "Debian") -> str:
    """The URI of one of them, which has Debian's other suites too."""
    return mirrors(label)[0].split()[0]


def suite_sources(suites: Sequence[str]) -> list[str]:
    """The main component of each suite, on the host's mirrors, as Archive takes them."""
    if not _known_mirrors("Debian"):
        # A container image comes without apt's indexes.
        host.run_as_root(["apt-get", "-qq", "update"])
    sources = []
    for suite in suites:
        if not suite.endswith("-security"):
            sources.append(f"{mirror()} {suite} main")
        elif _known_mirrors("Debian-Security"):
            sources.append(f"{mirror('Debian-Security')} {suite} main")
        else:
            host.say(f"warning: leaving out {suite}, since apt knows no Debian-Security mirror")
    return sources


class Archive:
    """Debian sources (URI SUITE COMPONENT) that the host's apt need not know."""

    def __init__(
        self,
        sources: Sequence[str],
        directory: Path,
        foreign: Sequence[str] = (),
        kind: str = "deb",
    ) -> None:
        """Fetch their indexes into `directory`, which is empty.

        `foreign` names architectures to take the host's place. The first is the main one.
        The `kind` is "deb-src" for source packages.
        """
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (directory / "sources.list").write_text(
            "".join(f"{kind} [signed-by={keyring}] {source}\n" for source in sources)
        )
        (directory / "lists/partial").mkdir(parents=True)
        directory.chmod(0o755)
        self._directory = directory
        self._options = [
            f"-oDir::Etc::SourceList={directory}/sources.list",
            "-oDir::Etc::SourceParts=-",
            f"-oDir::State::Lists={directory}/lists",
            # Otherwise apt prefers a newer version that is installed, and finds no source for it.
            "-oDir::State::status=/dev/null",
            f"-oDir::Cache={directory}",
            "-oAcquire::Languages=none",
            "-oAcquire::IndexTargets::deb::DEP-11::DefaultEnabled=false",
            *(f"-oAPT::Architecture={name}" for name in foreign[:1]),
            *([f"-oAPT::Architectures={','.join(foreign)}"] if foreign else []),
        ]
        host.output(["apt-get", "-qq", *self._options, "--error-on=any", "update"])

    def versions(self, package: str) -> list[str]:
        """Newest first."""
        listing = host.output(["apt-cache", *self._options, "madison", package])
        return [line.split("|")[1].strip() for line in listing.splitlines()]

    def download(self, packages: Sequence[str]) -> list[Path]:
        host.output(["apt-get", "-qq", *self._options, "download", *packages], cwd=self._directory)
        return sorted(self._directory.glob("*.deb"))

    def unpack_source(self, package: str) -> Path:
        """Return its tree, which has Debian's patches."""
        place = self._directory / package
        place.mkdir()
        host.output(["apt-get", "-qq", *self._options, "source", package], cwd=place)
        return next(entry for entry in place.iterdir() if entry.is_dir())

    def download_with_dependencies(self, packages: Sequence[str]) -> list[Path]:
        (self._directory / "archives/partial").mkdir(parents=True)
        only = ["--download-only", "--no-install-recommends", "-oDebug::NoLocking=1"]
        host.output(["apt-get", "-qq", *self._options, *only, "install", *packages])
        return sorted(self._directory.glob("archives/*.deb"))


def install(packages: Sequence[str]) -> None:
    host.say(f"installing Debian packages: {' '.join(packages)}")
    host.run_as_root(["apt-get", "-qq", "update"])
    non_free = [
        package
        for package in packages
        if package in NON_FREE and not host.probe(["apt-cache", "madison", package])
    ]
    with tempfile.TemporaryDirectory() as directory:
        files = []
        if non_free:
            host.say(f"taking {' '.join(non_free)} from Debian's non-free component")
            sources = [f"{source} non-free" for source in mirrors()]
            files = Archive(sources, Path(directory)).download(non_free)
        host.run_as_root([_INSTALLER, *(name for name in packages if name not in non_free), *files])
