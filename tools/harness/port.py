# SPDX-License-Identifier: GPL-2.0
"""Which Linux, and which architecture, the tools work on.

The environment holds the choice, so that every tool that another one starts makes the same.
"""

import os
import sys

_VARIABLE = "FIRSTFETCH_LINUX"
_ARCH_VARIABLE = "FIRSTFETCH_ARCH"

DEFAULT = "6.12"
#: The Debian suites that have the source of each Linux, oldest Linux first.
SUITES = {
    DEFAULT: ("bookworm-security", "bookworm-backports", "trixie", "trixie-security"),
    "7.3": ("trixie-backports",),
}
#: `make test` fails if the patches do not apply to a release up to this one.
NEWEST_SUPPORTED = {DEFAULT: "6.12.123", "7.3": "7.3.11"}
#: Before this release, arm64's rt_sigreturn() lacks a function that its series edits.
OLDEST_ON_ARM64 = "6.12.117"
KNOWN = tuple(SUITES)

HOST_ARCH = "x86_64"
ARCHES = (HOST_ARCH, "arm64")
# As in the Makefile.
_ALIASES = {"x86": HOST_ARCH, "x86-64": HOST_ARCH, "amd64": HOST_ARCH, "aarch64": "arm64"}


def arch_named(text: str) -> str:
    name = text.strip().lower() or HOST_ARCH
    return _ALIASES.get(name, name)


LINUX = os.environ.get(_VARIABLE, "").strip() or DEFAULT
IS_DEFAULT = LINUX == DEFAULT
ARCH = arch_named(os.environ.get(_ARCH_VARIABLE, ""))
IS_ARM64 = ARCH == "arm64"


def problem() -> str | None:
    """Why there is no such port, if there is none."""
    if LINUX not in KNOWN:
        return f"no port to Linux {LINUX!r}; choose from {', '.join(KNOWN)}"
    if ARCH not in ARCHES:
        return f"no port to {ARCH!r}; choose from {', '.join(ARCHES)}"
    return None


def switch(linux: str, arch: str) -> None:
    """Start this tool again for another port, since its paths are settled as it starts."""
    if (linux, arch) != (LINUX, ARCH):
        choice = {_VARIABLE: linux, _ARCH_VARIABLE: arch}
        os.execve(sys.executable, sys.orig_argv, os.environ | choice)
