# SPDX-License-Identifier: GPL-2.0
"""A copy of the tools in a project of its own, with a toy kernel that builds in an instant."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[1]

# Like Kbuild, it compiles only what is newer than its object, and drops unknown options.
TOY_MAKEFILE = """\
VERSION = 6
PATCHLEVEL = 12
allnoconfig alldefconfig:
\tgrep -v UNKNOWN $(KCONFIG_ALLCONFIG) >$(O)/.config
bzImage: $(O)/a.o $(O)/b.o
\t@mkdir -p $(O)/arch/x86/boot; cat $^ >$(O)/arch/x86/boot/bzImage; echo make >>$(O)/history
$(O)/%.o: %.c
\t@cp $< $@; echo $< >>$(O)/history; sed -n 's/^warn/$*.o: warning: objtool:/p' $<
modules:
"""


def mail(subject, file, old, new):
    """A commit that replaces the only line of a file."""
    return (
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nFrom: An Author <author@example.org>\n"
        f"Date: Thu, 1 Jan 2026 00:00:00 +0000\nSubject: [PATCH] {subject}\n\nWhy.\n---\n"
        f"diff --git a/{file} b/{file}\n--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{old}\n+{new}\n\n"
    )


class Project:
    def __init__(self, directory):
        self.root = directory / "checkout"
        self.cache = directory / "cache"
        self.linux = directory / "linux"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("FIRSTFETCH_")}
        self.env |= {"FIRSTFETCH_CACHE": str(self.cache), "FIRSTFETCH_SOURCE": str(self.linux)}

        shutil.copytree(TOOLS / "harness", self.root / "tools/harness")
        shutil.copytree(TOOLS / "packages", self.root / "tools/packages")
        tools = self.root / "tools"
        for tool in ("kernel", "module", "package", "patches", "setup", "vm", "run-steps"):
            shutil.copy(TOOLS / (tool if tool == "run-steps" else "run"), tools / tool)
        self.write("tools/config/default.config", "CONFIG_SMP=y\n")
        self.write("tools/config/hooks.config", "CONFIG_FIRSTFETCH=y\n")
        self.set_patch("a.c", "a", "hooked")
        self.linux.mkdir()
        files = {"Makefile": TOY_MAKEFILE, "Kconfig": "", "a.c": "a\n", "b.c": "b\n"}
        for name, text in files.items():
            (self.linux / name).write_text(text)
        for compiler in ("clang", "ld.lld", "rustc", "bindgen"):
            self.set_version(compiler, f"{compiler} 1.0")
        self.env["FIRSTFETCH_LLVM"] = str(self.cache / "tools")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def set_version(self, compiler, version):
        self.write(self.cache / "tools/bin" / compiler, f"#!/bin/sh\necho {version}\n").chmod(0o755)

    def set_patch(self, file, old, new, name="core-hooks.patch"):
        self.write(name, mail("hooks", file, old, new))

    def set_commit(self, name, subject, file, old, new, brings=()):
        """The same in kernel/, from which the patches are generated."""
        text = mail(subject, file, old, new).partition("\n")[2].replace("[PATCH] ", "")
        listed = "".join(f"Brings: {each}\n" for each in brings)
        return self.write(f"kernel/{name}.patch", text.replace("\n---\n", f"\n---\n{listed}"))

    def other_linux(self, version, **files):
        """A copy of the toy kernel as that version, with other text in some of its C files."""
        tree = shutil.copytree(self.linux, self.linux.with_name(f"linux-{version}"))
        numbers = "VERSION = {}\nPATCHLEVEL = {}\n".format(*version.split("."))
        (tree / "Makefile").write_text(numbers + TOY_MAKEFILE.split("\n", 2)[2])
        for name, text in files.items():
            (tree / f"{name}.c").write_text(text)
        self.write("tools/config/linux-7.3.config", "")
        return str(tree)

    def run(self, tool, *arguments, **env):
        command = [self.root / "tools" / tool, *map(str, arguments)]
        return subprocess.run(command, env=self.env | env, capture_output=True, text=True)

    def ok(self, tool, *arguments, **env):
        done = self.run(tool, *arguments, **env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def error(self, tool, *arguments, **env):
        done = self.run(tool, *arguments, **env)
        assert done.returncode != 0
        assert "Traceback" not in done.stderr
        return done.stderr

    def build(self, kernel="default"):
        """Return what the toy's Makefile did."""
        history = self.cache / "kernel" / kernel / "history"
        history.unlink(missing_ok=True)
        self.ok("kernel", kernel)
        return sorted(history.read_text().split()) if history.exists() else []

    def image(self, kernel="default"):
        return (self.cache / "kernel" / kernel / "arch/x86/boot/bzImage").read_text().split()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
