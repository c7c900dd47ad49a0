# SPDX-License-Identifier: GPL-2.0
"""Check that the patches apply to a kernel source in both of the ways that users apply them."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness import host
from harness.building import series

from . import change
from .git import Repository


def check_hunks(tree: Path) -> None:
    """Name each hunk that fails or needs fuzz. `git am` would stop at the first."""
    if fuzzy := series.try_on(tree):
        raise host.Error("\n  ".join(["the patches need fuzz, which `git am` refuses:", *fuzzy]))


def _check_places(patch: Path, tree: Path) -> None:
    """A hunk's line number is that of one release, so its context alone must place it."""
    for commit in series.commits(patch):
        for name, edit in change.edits(commit.text).items():
            text = (tree / name).read_text(errors="replace") if (tree / name).exists() else ""
            for number, hunk in enumerate(edit.hunks, 1):
                if hunk.is_ambiguous(text):
                    raise host.Error(
                        f"{name}: hunk {number} fits in more than one place, and needs more "
                        f'context; in {patch.name} ("{commit.subject}")'
                    )


def check(tree: Path) -> None:
    """After each patch, `git am` and `patch -p1` must have made the same files."""
    with tempfile.TemporaryDirectory() as scratch:
        mailed, patched = Path(scratch, "am"), Path(scratch, "patch")
        for directory in (mailed, patched):
            series.copy_files(series.touched_files(), tree, directory)
        by_git, by_patch = Repository.create(mailed), Repository.create(patched)
        for patch in series.patches():
            _check_places(patch, patched)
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


def _rewritten(repository: Repository, base: str) -> Iterator[str]:
    """Each file in which a line that a commit after `base` has added is no longer its own."""
    added: dict[str, Counter[str]] = defaultdict(Counter)
    for commit in repository.git("rev-list", f"{base}..").split():
        for entry in repository.names("diff", "--numstat", "--no-renames", f"{commit}^!"):
            lines, _, name = entry.split("\t")
            added[name][commit] = int(lines)
    for name, counts in added.items():
        if len(counts) > 1:
            blame = repository.git("blame", "--root", "-l", "-s", "--", name).splitlines()
            for commit in counts - Counter(line.split()[0] for line in blame):
                subject = repository.git("log", "-1", "--format=%s", commit).strip()
                yield f'{name}: a later commit changes what "{subject}" has added'


def check_order(tree: Path) -> None:
    """Within a series, no commit may rewrite an earlier one."""
    with tempfile.TemporaryDirectory() as scratch:
        series.copy_files(series.touched_files(), tree, Path(scratch))
        repository = Repository.create(Path(scratch))
        for patch in series.patches():
            base = repository.head()
            repository.am(patch)
            if found := sorted(_rewritten(repository, base)):
                raise host.Error("\n  ".join([f"{patch.name} rewrites its own commits:", *found]))
