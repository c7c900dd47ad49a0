# SPDX-License-Identifier: GPL-2.0
"""Make a patched kernel tree to edit, and regenerate the patches from it."""

import argparse
import filecmp
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import host, paths, source

PATCHES = {"core": paths.CORE_PATCH, "inspect": paths.INSPECT_PATCH}

_DEFAULT_TREE = paths.CACHE / "source/edit"
_LITTER = (".orig", ".rej", "~", ".swp", ".pyc")


def _stock() -> Path:
    if host.builds_allowed():
        with source.lock():
            source.update_stock()
    if not paths.STOCK_SOURCE.is_dir():
        raise host.Error("the kernel source is not unpacked; run tools/setup")
    return paths.STOCK_SOURCE


def make_tree(tree: Path) -> None:
    if tree.exists():
        raise host.Error(f"{tree} exists; remove it, or name another directory")
    stock = _stock()
    tree.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tree.parent) as staging:
        copy = Path(staging) / "linux"
        host.output(["cp", "-a", "--reflink=auto", stock, copy])
        for patch in source.patches():
            source.apply(patch, copy)
        copy.rename(tree)


def _files(tree: Path) -> set[str]:
    names = set()
    for directory, subdirectories, files in os.walk(tree):
        subdirectories[:] = [name for name in subdirectories if name != ".git"]
        prefix = os.path.relpath(directory, tree)
        names |= {os.path.normpath(f"{prefix}/{name}") for name in files if name != ".git"}
    return {name for name in names if not name.endswith(_LITTER)}


def _changed_files(stock: Path, tree: Path) -> set[str]:
    old, new = _files(stock), _files(tree)
    _, different, _ = filecmp.cmpfiles(stock, tree, old & new)
    return (old ^ new) | set(different)


def message(patch: Path) -> str:
    """The commit message: what comes before the diffstat or the first diff."""
    return re.split(r"^(?:---$|diff |--- )", patch.read_text(), maxsplit=1, flags=re.M)[0].rstrip()


class _Repository:
    """A throwaway git repository that holds only the files of interest."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.git("init", "--quiet", "--template=")
        (directory / ".git/info").mkdir()
        (directory / ".git/info/attributes").write_text("*.[ch] diff=cpp\n")

    def git(self, *arguments: str) -> str:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        return host.output(["git", *arguments], env, self.directory)

    def load(self, tree: Path, names: Iterable[str]) -> None:
        for name in names:
            target = self.directory / name
            target.unlink(missing_ok=True)
            if (tree / name).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(tree / name, target)

    def snapshot(self) -> str:
        self.git("add", "--all", "--force")
        return self.git("write-tree").strip()

    def diff(self, old: str, new: str) -> str:
        return self.git("diff", "--stat=80", "--summary", "--patch", "--no-renames", old, new)


def refresh(edited: Path, tree: Path) -> None:
    """Put every edit of `tree`, which has all the patches applied, into the patch `edited`."""
    if not (tree / "Kconfig").is_file():
        raise host.Error(f"{tree} is not a kernel tree; `make patch-tree` makes one")
    if (tree / ".config").exists():
        raise host.Error(f"{tree} has been built in; run `make mrproper` there, and build with O=")
    series = source.patches()
    if edited not in series:
        raise host.Error(f"{edited} is missing; create it with just its commit message")
    position = series.index(edited)
    stock = _stock()
    names = _changed_files(stock, tree).union(*map(source.patched_files, series))

    with tempfile.TemporaryDirectory() as scratch:
        repository = _Repository(Path(scratch))
        repository.load(stock, names)
        before = [repository.snapshot()]
        for patch in series[:position]:
            source.apply(patch, repository.directory)
            before.append(repository.snapshot())
        repository.load(tree, names)
        after = [repository.snapshot()]
        for patch in reversed(series[position + 1 :]):
            try:
                source.apply(patch, repository.directory, reverse=True)
            except host.Error:
                raise host.Error(
                    f"{patch.name} cannot be taken out of {tree}: the edits touch its lines. "
                    "Refresh the edits to each patch separately"
                ) from None
            after.insert(0, repository.snapshot())
        states = before + after
        diffs = [repository.diff(old, new) for old, new in zip(states, states[1:], strict=False)]

    for patch, diff in zip(series[position:], diffs[position:], strict=True):
        patch.write_text(f"{message(patch)}\n---\n{diff}")
        totals = re.search(r"^ (\d+ files? changed.*)", diff, re.M)
        host.say(f"{patch.name}: {totals[1] if totals else 'no changes'}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    new = commands.add_parser("tree", help="copy the kernel source and apply the patches")
    update = commands.add_parser("refresh", help="write the tree's edits into one of the patches")
    update.add_argument("--patch", default="core", choices=list(PATCHES), help="default: core")
    for command in (new, update):
        command.add_argument("tree", nargs="?", type=Path, default=_DEFAULT_TREE)
    args = parser.parse_args()
    if args.command == "tree":
        make_tree(args.tree.resolve())
        print(args.tree)
    else:
        refresh(PATCHES[args.patch], args.tree.resolve())
    return 0
