# SPDX-License-Identifier: GPL-2.0
"""Compile what the patches touch in configurations that no test kernel has, and after each commit
of the series."""

import argparse
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harness import host, paths
from harness.building import kbuild, kconfig, series, source, toolchain

_OPTION = "CONFIG_FIRSTFETCH"
# Not patched, but they expand the hooked unsafe_get_user(), which objtool must accept.
_UNSAFE_READERS = ("arch/x86/kvm/x86.c", "fs/select.c", "io_uring/net.c", "kernel/compat.c")
# User-mode Linux has accessors of its own, and few of the patched subsystems.
_UML_FILES = (
    *("arch/um/kernel/skas/uaccess.c", "arch/x86/um/signal.c", "fs/exec.c", "fs/select.c"),
    *("kernel/exit.c", "kernel/fork.c", "kernel/futex/core.c", "mm/gup.c", "mm/maccess.c"),
    *("lib/iov_iter.c", "lib/strncpy_from_user.c", "lib/strnlen_user.c", "lib/usercopy.c"),
)


@dataclass(frozen=True)
class Variant:
    variables: tuple[str, ...] = toolchain.MAKE_VARIABLES
    fragments: tuple[str, ...] = ("default", "sites")
    options: kconfig.Config = field(default_factory=dict)
    #: Whether to ask for the hooks, and whether Kconfig may then rule them out.
    hooks: bool = True
    may_rule_out: bool = False
    #: Paths that it cannot build.
    lacks: tuple[str, ...] = ()
    #: What to compile, if not all that the patches touch.
    files: tuple[str, ...] = ()


VARIANTS = {
    "gcc": Variant(variables=()),
    "off": Variant(hooks=False),
    "rt": Variant(
        fragments=("default", "sites", "rt"),
        options={"CONFIG_DRM_I915": "n"},
        lacks=("drivers/gpu/drm/i915/",),
    ),
    "up": Variant(fragments=("default", "sites", "up"), may_rule_out=True),
    "randstruct": Variant(options={"CONFIG_RANDSTRUCT_FULL": "y"}, may_rule_out=True),
    "kmsan": Variant(
        options=dict.fromkeys(("CONFIG_DEBUG_KERNEL", "CONFIG_KMSAN"), "y"),
        fragments=("default",),
        files=("kernel/firstfetch.c", "lib/iov_iter.c"),
    ),
    "um": Variant(
        variables=("ARCH=um",),
        fragments=(),
        options=dict.fromkeys(("CONFIG_UML", "CONFIG_64BIT", "CONFIG_MODULES"), "y"),
        may_rule_out=True,
        files=_UML_FILES,
    ),
}


@dataclass(frozen=True)
class Build:
    """A variant of a source tree, in a build directory."""

    variant: Variant
    tree: Path
    directory: Path

    @property
    def _arguments(self) -> list[str]:
        return ["-C", str(self.tree), *self.variant.variables, f"O={self.directory}"]

    def configure(self) -> bool:
        """Return whether the hooks are on."""
        self.directory.mkdir(parents=True, exist_ok=True)
        required = kconfig.fragments(self.variant.fragments) | self.variant.options
        hooks = kconfig.fragments(["hooks"]) if self.variant.hooks else {_OPTION: "n"}
        kconfig.generate(self.directory, self._arguments, "allnoconfig", required | hooks)
        config = self.directory / ".config"
        kconfig.verify(required if self.variant.may_rule_out else required | hooks, config)
        return kconfig.read([config]).get(_OPTION) == "y"

    def compile(self, what: str, files: Iterable[str], only: list[str]) -> list[str]:
        """Compile the C files among `files`, say so, and return the objects."""
        hooked = self.configure()
        objects = sorted(
            f"{name.removesuffix('.c')}.o"
            for name in set(files)
            if name.endswith(".c")
            and name.startswith(tuple(only or [""]))
            and not name.startswith(self.variant.lacks)
            and (hooked or "firstfetch" not in name)
        )
        if not objects:
            raise host.Error(f"{what}: there is nothing to compile")
        log = self.directory / "firstfetch.log"
        kbuild.make(what, [*self._arguments, *objects], toolchain.environment(), log)
        state = "on" if hooked else "unavailable in Kconfig" if self.variant.hooks else "off"
        print(f"{what}: {len(objects)} objects compile without a warning, with the hooks {state}")
        return objects


def _cached(name: str) -> Build:
    """The caller holds the source's lock."""
    return Build(VARIANTS[name], source.update_hooked(), paths.kernel_dir(f"objects-{name}"))


def check_variant(name: str, only: list[str]) -> None:
    files = VARIANTS[name].files or (*series.touched_files(), *_UNSAFE_READERS)
    with source.lock():
        _cached(name).compile(name, files, only)


def _undefined(directory: Path, objects: list[str]) -> list[str]:
    """The patches' own symbols that would fail the link."""
    listing = host.output(["nm", "--extern-only", "--portability", *objects], cwd=directory)
    symbols = [line.split()[:2] for line in listing.splitlines() if not line.endswith(":")]
    used = {name for name, kind in symbols if kind == "U" and "firstfetch" in name}
    return sorted(used - {name for name, kind in symbols if kind != "U"})


def check_series(only: list[str]) -> None:
    """After each commit, compile what the series has touched so far."""
    stock = source.stock()
    commits = [(patch, commit) for patch in series.patches() for commit in series.commits(patch)]
    with tempfile.TemporaryDirectory(dir=stock.parent) as scratch:
        # An early commit need not offer the option yet.
        build = Build(Variant(may_rule_out=True), Path(scratch, "linux"), Path(scratch, "objects"))
        host.output(["cp", "--archive", "--link", stock, build.tree])
        for name in series.touched_files():
            (build.tree / name).unlink(missing_ok=True)
        series.copy_files(series.touched_files(), stock, build.tree)
        files = set(_UNSAFE_READERS)
        for number, (patch, commit) in enumerate(commits, 1):
            what = f"commit {number} of {len(commits)} ({commit.subject})"
            series.warn(series.apply_commit(patch, commit, build.tree))
            files = {name for name in files | commit.files if (build.tree / name).exists()}
            objects = build.compile(what, files, only)
            if not only and (missing := _undefined(build.directory, objects)):
                raise host.Error(f"{what} would not link: it lacks {', '.join(missing)}")
        kconfig.verify(kconfig.fragments(["hooks"]), build.directory / ".config")


def main() -> int:
    names = [*VARIANTS, "series"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(names)}")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="PATH",
        help="compile only the files whose path starts so; may be repeated",
    )
    args = parser.parse_args()
    for name in args.names:
        if name not in names:
            parser.error(f"no variant {name!r}; choose from {', '.join(names)}")
    for name in args.names or names:
        if name == "series":
            check_series(args.only)
        else:
            check_variant(name, args.only)
    return 0
