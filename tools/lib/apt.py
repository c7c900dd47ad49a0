# SPDX-License-Identifier: GPL-2.0
"""Install Debian packages, without removing any, starting services or editing apt's sources."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import host, paths

# Packages in Debian's non-free component, which most systems have not enabled.
NON_FREE = frozenset({"lmbench"})

_INSTALLER = paths.ROOT / "tools/lib/apt-install.sh"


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


def mirrors() -> list[str]:
    """The URI and suite of each Debian mirror that the host uses."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)"]
    fields = ["Origin: Debian", "Label: Debian", "Component: main", "Identifier: Packages"]
    if found := sorted(set(host.output(query + fields).splitlines())):
        return found
    raise host.Error("apt knows no Debian mirror; is this Debian, and has `apt-get update` run?")


def download(packages: Sequence[str], sources: Sequence[str], directory: Path) -> list[Path]:
    """Fetch packages from Debian sources (URI SUITE COMPONENT) that apt need not know."""
    keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (directory / "sources.list").write_text(
        "".join(f"deb [signed-by={keyring}] {source}\n" for source in sources)
    )
    (directory / "lists/partial").mkdir(parents=True)
    directory.chmod(0o755)
    private = [
        "apt-get",
        "-qq",
        f"-oDir::Etc::SourceList={directory}/sources.list",
        "-oDir::Etc::SourceParts=-",
        f"-oDir::State::Lists={directory}/lists",
        f"-oDir::Cache={directory}",
    ]
    host.output([*private, "update"])
    host.output([*private, "download", *packages], cwd=directory)
    return sorted(directory.glob("*.deb"))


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
            sources = [f"{mirror} non-free" for mirror in mirrors()]
            files = download(non_free, sources, Path(directory))
        host.run_as_root([_INSTALLER, *(name for name in packages if name not in non_free), *files])
