# SPDX-License-Identifier: GPL-2.0
"""A git repository of kernel source, which the user's own git settings do not affect."""

import os
from pathlib import Path

from harness import host

_SETTINGS = {
    # This names only the committer. `git am` keeps each commit's author.
    "user.name": "firstfetch",
    "user.email": "firstfetch@localhost",
    # Packing a whole kernel takes minutes, in the background.
    "gc.auto": "0",
    "core.editor": "true",
}
# What `git am` prints besides these lines is advice about a repository that is thrown away.
_REASONS = ("error: ", "fatal: ", "Patch ")


class Repository:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    @classmethod
    def create(cls, directory: Path) -> "Repository":
        """Make the files in `directory` the first commit of a new repository."""
        repository = cls(directory)
        repository.git("init", "--quiet", "--template=", "--initial-branch=firstfetch")
        repository.git("config", "gc.auto", "0")
        (directory / ".git/info").mkdir()
        (directory / ".git/info/attributes").write_text("*.[ch] diff=cpp\n")
        repository.snapshot()
        repository.git("commit", "--quiet", "--allow-empty", "--message=Linux, as released")
        return repository

    def git(self, *arguments: str | Path, stdin: str = "") -> str:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        env["GIT_CONFIG_COUNT"] = str(len(_SETTINGS))
        for index, (key, value) in enumerate(_SETTINGS.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return host.output(["git", *arguments], env, self.directory, stdin)

    def head(self) -> str:
        return self.git("rev-parse", "HEAD").strip()

    def names(self, command: str, *arguments: str) -> list[str]:
        """Run a command that lists files."""
        return self.git(command, "-z", *arguments).split("\0")[:-1]

    def snapshot(self) -> str:
        """Stage every file, and return the hash of the tree."""
        # Debian's .gitignore ignores the whole kernel.
        self.git("add", "--all", "--force")
        return self.git("write-tree").strip()

    def am(self, patch: Path) -> None:
        try:
            self.git("am", "--quiet", patch)
        except host.Error as error:
            reasons = [line for line in str(error).splitlines()[1:] if line.startswith(_REASONS)]
            heading = f"`git am` does not take {patch.name}:"
            raise host.Error("\n  ".join([heading, *(reasons or [str(error)])])) from None
