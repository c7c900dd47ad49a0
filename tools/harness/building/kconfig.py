# SPDX-License-Identifier: GPL-2.0
"""Kernel configurations and fragments of them."""

import argparse
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from harness import host, paths

from . import toolchain

Config = dict[str, str]

_SET = re.compile(r"(CONFIG_\w+)=(.*)")
_UNSET = re.compile(r"# (CONFIG_\w+) is not set")
_TYPED = re.compile(r'(?:CONFIG_)?(\w+)\s*(?:=\s*([ymn]|-?\d+|0x[\da-f]+|"[^"\n]*"))?', re.I | re.A)
_UNPACK: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.decompress, ".xz": lzma.decompress}


def _text_of(file: Path) -> str:
    """/proc/config.gz is compressed, and so are Debian's configurations."""
    try:
        return _UNPACK.get(file.suffix, bytes)(file.read_bytes()).decode("utf-8-sig", "replace")
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise host.Error(f"cannot unpack {file}: {error}") from None


def read(files: Iterable[Path]) -> Config:
    """Merge configuration files. A later value replaces an earlier one."""
    config: Config = {}
    for file in files:
        if not file.is_file():
            raise host.Error(f"no such kernel configuration: {file}")
        for line in _text_of(file).splitlines():
            if match := _SET.fullmatch(line.strip()):
                config[match[1]] = match[2]
            elif match := _UNSET.fullmatch(line.strip()):
                config[match[1]] = "n"
    return config


def option(text: str) -> tuple[str, str]:
    """The type of a command-line argument such as CONFIG_X=y."""
    if not (match := _TYPED.fullmatch(text.strip())):
        raise argparse.ArgumentTypeError(
            f'{text!r} is not an option such as CONFIG_X=y; a value is y, m, n, a number or "text"'
        )
    name, value = match[1], match[2] or "y"
    # A few names have small letters among their capitals.
    name = name.upper() if name.islower() else name
    return f"CONFIG_{name}", value.lower() if len(value) == 1 else value


def fragments(names: Iterable[str]) -> Config:
    """Merge the fragments of these names in tools/config."""
    return read(paths.CONFIGS / f"{name}.config" for name in names)


def text(config: Config) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in config.items()
    )


def generate(directory: Path, make_arguments: host.Command, target: str, wanted: Config) -> None:
    """Write the .config that the make target, such as allnoconfig, gives with `wanted` set."""
    if wanted.get("CONFIG_EXPERT") == "y" and target == "allnoconfig":
        # EXPERT shows options that are otherwise on, such as BLOCK, and they would go off.
        generate(directory, make_arguments, target, wanted | {"CONFIG_EXPERT": "n"})
        wanted = read([directory / ".config"]) | wanted
    request = directory / "firstfetch.config"
    request.write_text(text(wanted))
    command = ["make", *make_arguments, f"KCONFIG_ALLCONFIG={request}", target]
    host.output(command, toolchain.environment())


def extend(file: Path, make_arguments: host.Command, options: Config) -> None:
    """Add a user's options to a .config. Any that they reveal get their defaults."""
    file.write_text(text(read([file]) | options))
    command = ["make", *make_arguments, f"KCONFIG_CONFIG={file}", "olddefconfig"]
    host.output(command, toolchain.environment())
    if lost := unmet(options, file):
        advice = "check their names, and give the options that they depend on as well"
        raise host.Error("\n".join([f"these options have no effect; {advice}:", *lost]))


def unmet(wanted: Config, file: Path) -> list[str]:
    """A line for each option that has another value in the file."""
    actual = read([file])
    return [
        f"  {name}={value} (it is {actual.get(name, 'not available')})"
        for name, value in wanted.items()
        if actual.get(name, "n") != value
    ]


def verify(wanted: Config, file: Path) -> None:
    """Kconfig silently drops an option whose dependencies are not met."""
    if lost := unmet(wanted, file):
        raise host.Error("\n".join([f"these options did not take effect in {file}:", *lost]))
