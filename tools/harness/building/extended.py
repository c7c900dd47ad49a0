# SPDX-License-Identifier: GPL-2.0
"""A test kernel with further options. It starts as a copy of that kernel's build."""

import argparse
import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from harness import host, paths

from . import kbuild, kconfig, kernel, source, toolchain

_OPTION = re.compile(
    r'(?:CONFIG_)?(\w+)\s*(?:=\s*([ymn]|-?\d+|0x[\da-f]+|"[^"\n]*"))?', re.I | re.A
)


def option(text: str) -> tuple[str, str]:
    """The type of a command-line argument such as CONFIG_X=y."""
    if not (match := _OPTION.fullmatch(text.strip())):
        raise argparse.ArgumentTypeError(
            f'{text!r} is not an option such as CONFIG_X=y; a value is y, m, n, a number or "text"'
        )
    name, value = match[1], match[2] or "y"
    # A few names have small letters among their capitals.
    name = name.upper() if name.islower() else name
    return f"CONFIG_{name}", value.lower() if len(value) == 1 else value


def _configured(base: Path, options: kconfig.Config) -> str:
    """The base's configuration with the options, and with the defaults of any that they reveal."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, ".config")
        file.write_text(kconfig.text(kconfig.read([base / ".config"]) | options))
        make = ["make", "-C", str(base), *toolchain.MAKE_VARIABLES, f"KCONFIG_CONFIG={file}"]
        host.output([*make, "olddefconfig"], toolchain.environment())
        if lost := kconfig.unmet(options, file):
            advice = "check their names, and give the options that they depend on as well"
            raise host.Error("\n".join([f"these options have no effect; {advice}:", *lost]))
        return file.read_text()


def ensure(name: str, options: kconfig.Config) -> Path:
    """Return the build directory, whose name is not that of the kernel if the options change it."""
    base = kernel.ensure(name)
    if not kconfig.unmet(options, base / ".config"):
        return base
    directory = paths.kernel_dir(f"{name}-extended")
    stamp = directory / "firstfetch.stamp"
    wanted = kconfig.text(dict(sorted(options.items())))
    key = host.digest(host.read_stamp(base / stamp.name) or "", wanted)
    with source.lock():
        if host.read_stamp(stamp) == key:
            return directory
        if not host.builds_allowed():
            raise host.Error("these options need a build, and FIRSTFETCH_NO_KERNEL_BUILD is set")
        config = _configured(base, options)
        host.say(f"building the {name} kernel with further options in {directory}")
        if not directory.exists():
            staged = directory.with_suffix(".new")
            shutil.rmtree(staged, ignore_errors=True)
            host.output(["cp", "--archive", "--reflink=auto", base, staged])
            staged.rename(directory)
        stamp.unlink(missing_ok=True)
        (directory / ".config").write_text(config)
        arguments = ["-C", str(paths.HOOKED_SOURCE), *toolchain.MAKE_VARIABLES, f"O={directory}"]
        with contextlib.suppress(kbuild.Warnings):
            targets, log = (paths.IMAGE.name, "modules"), directory / "firstfetch.log"
            kbuild.make("the kernel", [*arguments, *targets], toolchain.environment(), log)
        host.write_stamp(stamp, key)
    return directory
