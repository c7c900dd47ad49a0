# SPDX-License-Identifier: GPL-2.0
"""Check that the patches apply to a kernel source in both of the ways that users apply them."""

import tempfile
from pathlib import Path

from harness import host
from harness.building import series

from .git import Repository


def check(tree: Path) -> None:
    """After each patch, `git am` and `patch -p1` must have made the same files."""
    with tempfile.TemporaryDirectory() as scratch:
        mailed, patched = Path(scratch, "am"), Path(scratch, "patch")
        for directory in (mailed, patched):
            series.copy_files(series.touched_files(), tree, directory)
        by_git, by_patch = Repository.create(mailed), Repository.create(patched)
        for patch in series.patches():
            by_git.am(patch)
            series.apply(patch, patched)
            if by_git.snapshot() != by_patch.snapshot():
                listings = [set(each.names("ls-files", "--stage")) for each in (by_git, by_patch)]
                files = sorted({entry.partition("\t")[2] for entry in listings[0] ^ listings[1]})
                raise host.Error(
                    f"`git am` and `patch -p1` apply {patch.name} differently: {', '.join(files)}"
                )
