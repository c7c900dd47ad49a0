# SPDX-License-Identifier: GPL-2.0
"""Choose among the COLLECTION:NAME entries of kselftest-list.txt, and share them out to boots."""

from pathlib import Path

from harness import host, port

# Each of these kernels has a collection that runs on no other.
WITH_OWN_TESTS = ("debug", "cfi")
LAST = "firstfetch/last:"


def entries(tree: Path) -> list[str]:
    """The COLLECTION:NAME of each program that is laid out for run_kselftest.sh."""
    return (tree / "kselftest-list.txt").read_text().split()


def short_name(entry: str) -> str:
    """Turn firstfetch/last:lock_test.sh, or last/lock_test, into last/lock."""
    name = entry.replace(":", "/").removeprefix("firstfetch/")
    return name.removesuffix(".sh").removesuffix("_test")


def select(entries: list[str], names: list[str], kernel: str) -> list[str]:
    """The entries named, or else all that can run on the kernel."""
    unfit = [f"firstfetch/{linux}:" for linux in port.KNOWN if linux != port.LINUX]
    unfit += [f"firstfetch/{name}:" for name in WITH_OWN_TESTS if name != kernel]
    usable = [entry for entry in entries if not entry.startswith(tuple(unfit))]
    if not usable:
        raise host.Error("there are no tests")
    known = {short_name(entry) for entry in usable}
    wanted = {short_name(name) for name in names} or known
    if unknown := sorted(wanted - known):
        choices = " ".join(sorted(known))
        raise host.Error(f"no test {unknown[0]!r} for the {kernel} kernel; choose from: {choices}")
    return [entry for entry in usable if short_name(entry) in wanted]


def boots(entries: list[str]) -> list[list[str]]:
    """Tests in last/ lock the module, so each needs a boot to itself."""
    shared = [entry for entry in entries if not entry.startswith(LAST)]
    alone = [[entry] for entry in entries if entry.startswith(LAST)]
    return [shared, *alone] if shared else alone
