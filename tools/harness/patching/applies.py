# SPDX-License-Identifier: GPL-2.0
"""Check that the patches apply to a kernel source in both of the ways that users apply them."""

import tempfile
from pathlib import Path

from harness import host
from harness.building import series

from .git import Repository


def check_hunks(tree: Path) -> None:
    """Name each hunk that fails or needs fuzz. `git am` would stop at the first."""
    fuzzy: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        series.copy_files(series.touched_files(), tree, Path(scratch))
        try:
            for patch in series.patches():
                fuzzy += series.apply(patch, Path(scratch))
        except host.Error as error:
            raise host.Error("\n  ".join([str(error), *fuzzy])) from None
    if fuzzy:
        raise host.Error("\n  ".join(["the patches need fuzz, which `git am` refuses:", *fuzzy]))


def check(tree: Path) -> None:
    """After each patch, `git am` and `patch -p1` must have made the same files."""
    with tempfile.TemporaryDirectory() as scratch:
        mailed, patched = Path(scratch, "am"), Path(scratch, "patch")
        for directory in (mailed, patched):
            series.copy_files(series.touched_files(), tree, directory)
        by_git, by_patch = Repository.create(mailed), Repository.create(patched)
        for patch in series.patches():
            try:
                by_git.am(patch)
                fuzzy = series.apply(patch, patched)
            except host.Error:
                check_hunks(tree)
                raise
            series.warn(fuzzy)
            if by_git.snapshot() != by_patch.snapshot():
                listings = [set(each.names("ls-files", "--stage")) for each in (by_git, by_patch)]
                files = sorted({entry.partition("\t")[2] for entry in listings[0] ^ listings[1]})
                raise host.Error(
                    f"`git am` and `patch -p1` apply {patch.name} differently: {', '.join(files)}"
                )
