# SPDX-License-Identifier: GPL-2.0
"""Make a kernel tree to edit, and write the patches from it.

The tree is a git repository. Its first commit is the released kernel. Each patch follows as
an empty commit that bears the patch's file name, and then the commits of its series. Those
empty commits survive a rebase, so they always show where each patch begins.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

from harness import host
from harness.building import series, source

from . import applies
from .git import Repository

_LITTER = (".orig", ".rej", "~", ".swp", ".pyc")
_FORMAT = ("--zero-commit", "--no-signature", "--no-renames", "--abbrev=12")


def _commits(repository: Repository) -> dict[str, list[str]]:
    """The hashes of each patch's commits, in order, by the patch's file name."""
    names = [patch.name for patch in series.patches()]
    found: dict[str, list[str]] = {}
    current = None
    for line in repository.git("log", "--reverse", "--format=%H %s").splitlines()[1:]:
        commit, _, subject = line.partition(" ")
        if subject in names and subject not in found:
            current = found[subject] = []
        elif current is None:
            break
        else:
            current.append(commit)
    if list(found) != names or not all(found.values()):
        raise host.Error(
            f"after its first commit, {repository.directory} must have an empty commit and then a "
            f"series for each of these, which is its subject: {', '.join(names)}"
        )
    return found


def _record(repository: Repository, patch: Path, tip: str) -> None:
    """Note that the patch, as it is, holds the commits up to `tip`."""
    host.write_stamp(_stamp(repository, patch), f"{host.digest(patch.read_bytes())} {tip}")


def _stamp(repository: Repository, patch: Path) -> Path:
    return repository.directory / ".git" / f"{patch.name}.stamp"


def _recorded_tip(repository: Repository, patch: Path) -> str:
    digest, _, tip = (host.read_stamp(_stamp(repository, patch)) or "").partition(" ")
    if digest != host.digest(patch.read_bytes()):
        raise host.Error(
            f"{patch.name} has changed since {repository.directory} was made from it, and would "
            "lose that change: make a new tree, and carry your edits over"
        )
    return tip


def make_tree(tree: Path) -> None:
    if tree.exists():
        raise host.Error(f"{tree} exists; remove it, or name another directory")
    stock = source.stock()
    applies.check_hunks(stock)
    tree.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tree.parent) as staging:
        copy = Path(staging) / "linux"
        host.output(["cp", "-a", "--reflink=auto", f"{stock}/.", copy])
        repository = Repository.create(copy)
        for patch in series.patches():
            repository.git("commit", "--quiet", "--allow-empty", f"--message={patch.name}")
            repository.am(patch)
            _record(repository, patch, repository.git("rev-parse", "HEAD").strip())
        copy.rename(tree)


def _edited_files(repository: Repository) -> list[str]:
    changed = repository.names("diff", "--name-only", "--no-renames", "HEAD")
    new = repository.names("ls-files", "--others")
    return sorted({*changed, *(name for name in new if not name.endswith(_LITTER))})


def _share_out(
    repository: Repository, files: list[str], commits: list[str]
) -> dict[str, list[str]]:
    """Give each file to the last of the commits that touches it, or else to the last of all."""
    owners = {
        name: commit
        for commit in commits
        for name in repository.names("diff", "--name-only", "--no-renames", f"{commit}^!")
    }
    shares = defaultdict(list)
    for name in files:
        shares[owners.get(name, commits[-1])].append(name)
    return shares


def _fold(repository: Repository, shares: dict[str, list[str]]) -> None:
    """Amend each commit with the edits to its files. If that fails, they stay uncommitted."""
    before = repository.git("rev-parse", "HEAD").strip()
    repository.git("reset", "--quiet")
    for commit, files in shares.items():
        repository.git("--literal-pathspecs", "add", "--force", "--", *files)
        repository.git("commit", "--quiet", f"--message=fixup! {commit}")
    if not repository.git("log", "--format=%H", "--extended-regexp", "--grep=^(fixup|amend)! "):
        return
    root = repository.git("rev-list", "--max-parents=0", "HEAD").strip()
    try:
        repository.git("rebase", "--quiet", "--interactive", "--autosquash", root)
    except host.Error:
        conflicts = repository.names("diff", "--name-only", "--diff-filter=U")
        repository.git("rebase", "--abort")
        repository.git("reset", "--quiet", before)
        reason = "the edits would leave a commit empty"
        if conflicts:
            reason = f"a later commit changes {', '.join(conflicts)}, and the edits touch its lines"
        raise host.Error(
            f"{reason}: name another PATCH or COMMIT, or use `git rebase -i` in the tree"
        ) from None


def refresh(tree: Path, edited: Path, number: int | None) -> None:
    """Put the tree's uncommitted edits into the patch `edited`, and write out what has changed.

    `number` chooses one commit of that patch for all of the edits, counting from 1.
    """
    if not (tree / "Kconfig").is_file() or not (tree / ".git").is_dir():
        raise host.Error(f"{tree} is not a kernel tree that `make patch-tree` made")
    if (tree / ".config").exists():
        raise host.Error(f"{tree} has been built in; run `make mrproper` there, and build with O=")
    if edited not in series.patches():
        raise host.Error(f"{edited} is missing")
    repository = Repository(tree)
    if not repository.git("branch", "--show-current").strip():
        raise host.Error(f"{tree} is not on a branch; finish the rebase there first")
    tips = {patch: _recorded_tip(repository, patch) for patch in series.patches()}

    targets = _commits(repository)[edited.name]
    if number is not None:
        if not 1 <= number <= len(targets):
            raise host.Error(f"{edited.name} has commits 1 to {len(targets)}, and no {number}")
        targets = [targets[number - 1]]
    _fold(repository, _share_out(repository, _edited_files(repository), targets))

    commits = _commits(repository)
    for patch, tip in tips.items():
        first, last = commits[patch.name][0], commits[patch.name][-1]
        if last == tip:
            host.say(f"{patch.name}: no changes")
            continue
        text = repository.git("format-patch", "--stdout", *_FORMAT, f"{first}^..{last}")
        patch.write_bytes(text.encode(errors="surrogateescape"))
        _record(repository, patch, last)
        totals = repository.git("diff", "--shortstat", "--no-renames", f"{first}^", last)
        host.say(f"{patch.name}: {len(commits[patch.name])} commits, {totals.strip()}")
