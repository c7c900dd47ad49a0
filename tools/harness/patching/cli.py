# SPDX-License-Identifier: GPL-2.0
"""Generate the patches from kernel/, edit them in a kernel tree, and check that they apply."""

import argparse
from pathlib import Path

from harness import paths
from harness.building import series, source

from . import applies, edit, generate, releases

_TREE = paths.PORT_CACHE / "source/edit"


def _tree(args: argparse.Namespace) -> None:
    edit.make_tree(args.tree.resolve())
    print(args.tree)


def _refresh(args: argparse.Namespace) -> None:
    if args.tree != _TREE or _TREE.exists():
        edit.save(args.tree.resolve(), args.patch, args.commit)
    generate.write()
    generate.check_ports()


def _fresh(_args: argparse.Namespace) -> None:
    generate.check()
    print("the series of every port are what kernel/ gives")


def _check(_args: argparse.Namespace) -> None:
    applies.check(source.stock())
    applies.check_order(source.stock())
    for patch in series.patches():
        print(f"{patch.name}: `git am` and `patch -p1` give the same tree")
        for number, commit in enumerate(series.commits(patch), 1):
            print(f"{number:4}  {commit.subject}")


def _releases(args: argparse.Namespace) -> None:
    releases.check(args.supported)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    new = commands.add_parser("tree", help="make a git tree with a commit for each of the patches'")
    update = commands.add_parser("refresh", help="save a tree's edits, and generate the patches")
    update.add_argument(
        "--patch", default="core", choices=paths.SERIES, help="takes the edits; default: core"
    )
    update.add_argument(
        "--commit",
        type=int,
        metavar="N",
        help="the commit that takes them; default: for each file, the last that touches it",
    )
    for command in (new, update):
        command.add_argument("tree", nargs="?", type=Path, default=_TREE)
    commands.add_parser("fresh", help="check that the patches are what kernel/ gives")
    commands.add_parser("check", help="apply the patches with `git am` and with `patch -p1`")
    each = commands.add_parser("releases", help="the same, on each release that Debian offers")
    each.add_argument(
        "--supported",
        action="store_true",
        help="only warn of a release newer than those supported, and ask the mirrors once a day",
    )
    args = parser.parse_args()
    actions = dict(tree=_tree, refresh=_refresh, fresh=_fresh, check=_check, releases=_releases)
    actions[args.command](args)
    return 0
