# SPDX-License-Identifier: GPL-2.0
"""Run the linters named, or all of them. One that fails does not stop the others."""

import argparse
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import host, paths, port
from harness.building import kernel, module, series, toolchain

_BUILD = Path("build")
_CHECKPATCH = paths.STOCK_SOURCE / "scripts/checkpatch.pl"
# Both are about unsafe_get_user(), a macro that the kernel gave a label.
_PATCH_OPTIONS = ("--showfile", "--ignore", "MACRO_ARG_UNUSED,MACRO_WITH_FLOW_CONTROL")
# The conditions for the series upset these rules. The patches, which have none, are held to them.
_OWN_OPTIONS = ("--ignore", "BLOCK_COMMENT_STYLE,EXPORT_SYMBOL,MACRO_ARG_UNUSED")
# A later checkpatch asks for kzalloc_obj(), which Linux 6.12 lacks.
_FILE_OPTIONS = ("--file", *([] if port.IS_DEFAULT else ["--ignore", "ALLOC_WITH_SIZEOF"]))


def _all_files() -> Iterator[Path]:
    for directory, subdirectories, files in os.walk(paths.ROOT):
        here = Path(directory).relative_to(paths.ROOT)
        subdirectories[:] = [
            name
            for name in subdirectories
            if name == ".ci" or not (name[0] == "." or name == "target" or here / name == _BUILD)
        ]
        yield from (here / name for name in files if name[0] != ".")


def _files(*suffixes: str) -> list[Path]:
    return sorted(file for file in _all_files() if file.suffix in suffixes)


def _scripts(suffix: str, interpreter: str) -> list[Path]:
    """Files with the suffix, and those with none whose first line names the interpreter."""
    first_line = re.compile(rf"#!.*[/ ]({interpreter})$".encode(), re.MULTILINE)
    bare = [file for file in _files("") if first_line.match((paths.ROOT / file).read_bytes())]
    return _files(suffix) + [file for file in bare if not (paths.ROOT / file).is_symlink()]


def _passes(*command: str | Path) -> bool:
    env = toolchain.environment()
    return subprocess.run(command, env=env, cwd=paths.ROOT, check=False).returncode == 0


def _checkpatch_one(title: str, arguments: host.Command, text: str = "") -> bool:
    try:
        host.output([_CHECKPATCH, *arguments], cwd=paths.ROOT, stdin=text)
    except host.Error as error:
        # Its first line is the command.
        print(title + (str(error).partition("\n")[2] or str(error)), flush=True)
        return False
    return True


def _checkpatch() -> bool:
    """Each commit goes by itself: checkpatch reads only the first message of its input."""
    files = _files(".c", ".h")
    ours = [file for file in files if (paths.ROOT / file).is_relative_to(paths.OWN_FILES)]
    files = [file for file in files if file not in ours]
    with ThreadPoolExecutor(host.cpu_count()) as pool:
        jobs = [
            pool.submit(
                _checkpatch_one,
                f"{patch.name}, commit {number}, {commit.subject}\n",
                [*_PATCH_OPTIONS, "-"],
                commit.text,
            )
            for patch in series.patches()
            for number, commit in enumerate(series.commits(patch), 1)
        ]
        jobs.append(pool.submit(_checkpatch_one, "", [*_FILE_OPTIONS, *_OWN_OPTIONS, *ours]))
        for start in range(0, len(files), 8):
            jobs.append(pool.submit(_checkpatch_one, "", [*_FILE_OPTIONS, *files[start:][:8]]))
    return all(job.result() for job in jobs)


def _clippy_debug_code() -> bool:
    """The module's code for debug kernels. It compiles against the default one, but cannot link."""
    if "mapped" not in series.names():
        return True
    options = [f"CONFIG_FIRSTFETCH_{it}=y" for it in ("PROVOKE", "MAPPED")]
    variables = ["CLIPPY=1", *options, "KCPPFLAGS=" + " ".join(f"-D{it}" for it in options)]
    unlinked = ["cmd_modpost=true", "KBUILD_MODPOST_NOFINAL=1"]
    try:
        module.build(kernel.ensure("default"), "debug-code", ["firstfetch"], variables + unlinked)
    except host.Error as error:
        print(error, flush=True)
        return False
    return True


def _ruff() -> bool:
    ruff, files = paths.VENV / "bin/ruff", _scripts(".py", "python3")
    checked = _passes(ruff, "check", "--quiet", *files)
    return _passes(ruff, "format", "--quiet", "--diff", *files) and checked


def _mypy() -> bool:
    files = [file for file in _scripts(".py", "python3") if "tests" not in file.parts]
    return _passes(paths.VENV / "bin/mypy", *files)


def _workflows() -> bool:
    checker, schemas = paths.VENV / "bin/check-jsonschema", ("github-workflows", "gitlab-ci")
    results = [
        _passes(checker, f"--builtin-schema={it}", f"examples/ci/{it.split('-')[0]}.yml")
        for it in schemas
    ]
    return all(results)


def licences(workspace: Path = paths.ROOT) -> bool:
    """Every program that is shipped is in the workspace. The module links no crate."""
    return _passes(
        *(paths.TOOLS / "bin/cargo-deny", "--locked", "--workspace"),
        *("--manifest-path", workspace / "Cargo.toml"),
        *("check", "--config", paths.ROOT / "deny.toml", "licenses"),
    )


LINTERS: dict[str, Callable[[], bool]] = {
    "rustfmt": lambda: _passes("rustfmt", "--edition", "2021", "--check", *_files(".rs")),
    "clippy": lambda: _passes(
        *("cargo", "clippy", "--quiet", "--workspace", "--all-targets", "--locked"),
        *("--", "-D", "warnings"),
    ),
    "clippy-module": lambda: _passes("tools/module", "--clippy"),
    "clippy-debug-code": _clippy_debug_code,
    "licences": licences,
    "checkpatch": _checkpatch,
    "shellcheck": lambda: _passes(
        "shellcheck", "--external-sources", "--source-path=SCRIPTDIR", *_scripts(".sh", "sh|bash")
    ),
    "ruff": _ruff,
    "mypy": _mypy,
    "workflows": _workflows,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("linters", nargs="*", metavar="LINTER", help=", ".join(LINTERS))
    chosen = parser.parse_args().linters or list(LINTERS)
    for name in chosen:
        if name not in LINTERS:
            raise host.Error(f"no linter {name!r}; choose from: {' '.join(LINTERS)}", 2)
    failed = []
    for name in chosen:
        print(f"lint: {name}", flush=True)
        if not LINTERS[name]():
            failed.append(name)
    if failed:
        host.say(f"failed: {' '.join(failed)}")
    return 1 if failed else 0
