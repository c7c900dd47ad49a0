# SPDX-License-Identifier: GPL-2.0
"""Make a kernel tree to edit, and save its commits in kernel/.

The tree is a git repository. Its first commit is the released kernel. Each patch follows as
a commit that bears the patch's file name, and then the commits of its series. Those markers
survive a rebase, so they always show where each patch begins.
"""

import json
import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import host, paths, port
from harness.building import series, source

from . import applies, change, generate, store
from .git import Repository

_STAMP = ".git/firstfetch.json"
_MESSAGE = "--format=From: %an <%ae>%nDate: %aD%nSubject: %s%n%n%b"
# It adds a file, since `git am --continue` would stop at an empty commit.
_MARKER = """\
From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001
From: firstfetch <firstfetch@localhost>
Subject: {0}

---
diff --git a/.series/{0} b/.series/{0}
new file mode 100644
--- /dev/null
+++ b/.series/{0}
@@ -0,0 +1 @@
+The commits of {0} follow this one.

"""
_MENDING = (
    "The tree is {}, where `git am` has stopped at the first of those commits. Make the edits that "
    "its .rej files show, delete those, and run `git add -Af && git am --continue`. When all "
    "commits are in, run `make patches`."
)


def _commits(repository: Repository) -> dict[str, list[str]]:
    """The hashes of each patch's commits, in order, by the name of its series."""
    names = {paths.series_file(name).name: name for name in series.names()}
    found: dict[str, list[str]] = {}
    current = None
    for line in repository.git("log", "--reverse", "--format=%H %s").splitlines()[1:]:
        commit, _, subject = line.partition(" ")
        if subject in names and names[subject] not in found:
            current = found[names[subject]] = []
        elif current is None:
            break
        else:
            current.append(commit)
    if list(found) != series.names() or not all(found.values()):
        raise host.Error(
            f"after its first commit, {repository.directory} must have a marker and then a "
            f"series for each of these, which is its subject: {', '.join(names)}"
        )
    return found


def _record(tree: Path, tip: str, ours: dict[str, str]) -> None:
    """Note that kernel/, as it is, holds the commits up to `tip`, and these files of ours."""
    (tree / _STAMP).write_text(json.dumps({"tip": tip, "commits": store.digest(), "ours": ours}))


def _our_digests() -> dict[str, str]:
    """Of our files as they are once all of this port's series are applied."""
    # A file stays as the last series that brings it has left it.
    last = {
        file: name
        for name in series.names()
        for commit in store.changes(name, port.LINUX).values()
        for file in commit.brings
    }
    return {
        file: host.digest(generate.rendered(file, name, port.LINUX)) for file, name in last.items()
    }


def make_tree(tree: Path) -> None:
    if tree.exists():
        raise host.Error(f"{tree} exists; remove it, or name another directory")
    generate.write()
    stock, ours = source.stock(), _our_digests()
    mails = b"".join(
        _MARKER.format(patch.name).encode() + patch.read_bytes() + b"\n"
        for patch in series.patches()
    )
    tree.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=tree.parent) as staging:
        copy = Path(staging) / "linux"
        host.output(["cp", "-a", "--reflink=auto", f"{stock}/.", copy])
        Repository.create(copy)
        _record(copy, "", ours)
        copy.rename(tree)
    repository = Repository(tree)
    try:
        repository.git("am", "--quiet", "--reject", stdin=os.fsdecode(mails))
    except host.Error as stopped:
        try:
            applies.check_hunks(stock)
        except host.Error as hunks:
            raise host.Error(f"{hunks}\n{_MENDING.format(tree)}") from None
        raise stopped
    _record(tree, repository.head(), ours)


def _edited_files(repository: Repository) -> list[str]:
    changed = repository.names("diff", "--name-only", "--no-renames", "HEAD")
    new = repository.names("ls-files", "--others")
    return sorted({*changed, *(name for name in new if not name.endswith(paths.LITTER))})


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
    before = repository.head()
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


def _edit(repository: Repository, commit: str, name: str) -> change.Edit:
    """With as much context as it takes for each hunk to fit in one place only."""
    before, context = repository.git("show", f"{commit}^:{name}"), 3
    while True:
        diff = repository.git("diff", f"--unified={context}", f"{commit}^!", "--", name)
        edit = change.edits(diff)[name]
        if not any(hunk.is_ambiguous(before) for hunk in edit.hunks):
            return edit
        context += 1


def _change(repository: Repository, commit: str, ours: set[str]) -> change.Change:
    """The files that the commit creates join `ours`."""
    listing = repository.names("diff", "--name-status", "--no-renames", f"{commit}^!")
    files = dict(zip(listing[1::2], listing[::2], strict=True))
    for name, status in files.items():
        if status not in "AM" or name.endswith(paths.LITTER):
            raise host.Error(f"a commit deletes {name}, or adds it by mistake; take that back")
    ours |= {name for name, status in files.items() if status == "A"}
    return change.Change(
        repository.git("log", "-1", _MESSAGE, commit).strip(),
        tuple(name for name in files if name in ours),
        {name: _edit(repository, commit, name) for name in files if name not in ours},
    )


def _check_ours(tree: Path, digests: dict[str, str]) -> None:
    """The tree has each of our files for one port only, so an edit there would lose the others."""
    for name, digest in digests.items():
        if not (tree / name).exists() or host.digest((tree / name).read_bytes()) != digest:
            raise host.Error(
                f"{name} is a file that we add: edit kernel/files/{name}, and restore it in {tree}"
            )


def save(tree: Path, edited: str, number: int | None) -> None:
    """Put the tree's uncommitted edits into the series `edited`, and save what has changed.

    `number` chooses one commit of that series for all of the edits, counting from 1.
    """
    if not (tree / _STAMP).is_file():
        raise host.Error(f"{tree} is not a kernel tree that `make patch-tree` made")
    if (tree / ".config").exists():
        raise host.Error(f"{tree} has been built in; run `make mrproper` there, and build with O=")
    if edited not in series.names():
        raise host.Error(f"this port has no series `{edited}`")
    repository, stamp = Repository(tree), json.loads((tree / _STAMP).read_text())
    if any((tree / ".git").glob("rebase-*")):
        raise host.Error(f"{tree} is in the middle of `git am` or a rebase; finish that first")
    files = _edited_files(repository)
    if not files and repository.head() == stamp["tip"]:
        return
    if stamp["commits"] != store.digest():
        raise host.Error(
            f"kernel/ has changed since {tree} was made from it, and would lose that change: "
            "make a new tree, and carry your edits over"
        )
    _check_ours(tree, stamp["ours"])

    targets = _commits(repository)[edited]
    if number is not None:
        if not 1 <= number <= len(targets):
            raise host.Error(f"{edited} has commits 1 to {len(targets)}, and no {number}")
        targets = [targets[number - 1]]
    _fold(repository, _share_out(repository, files, targets))

    ours: set[str] = set()
    wanted = {
        name: [_change(repository, commit, ours) for commit in commits]
        for name, commits in _commits(repository).items()
    }
    store.save(wanted, port.LINUX)
    for name in ours - stamp["ours"].keys():
        (paths.OWN_FILES / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tree / name, paths.OWN_FILES / name)
        stamp["ours"][name] = host.digest((tree / name).read_bytes())
    _record(tree, repository.head(), stamp["ours"])
