# SPDX-License-Identifier: GPL-2.0
"""Install the module, the command, and the files that load the module at boot."""

import argparse
import os
import tempfile
from pathlib import Path

from harness import host

from . import staging


def _copy(stage: Path, destination: Path) -> None:
    """Copy without touching the modes of directories, or links such as /lib."""
    existing = next(path for path in (destination, *destination.parents) if path.exists())
    run = host.run if os.access(existing, os.W_OK) else host.run_as_root
    for file in sorted(path for path in stage.rglob("*") if path.is_file()):
        target = destination / file.relative_to(stage)
        if file == stage / staging.SETTINGS and target.exists():
            host.say(f"keeping {target}")
            continue
        host.say(f"installing {target}")
        run(["install", "-D", f"--mode={file.stat().st_mode & 0o777:o}", file, target])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    staging.add_kernel_options(parser)
    parser.add_argument("--destdir", type=Path, default=Path("/"), help="a root to install under")
    parser.add_argument("--prefix", type=Path, default=Path("/usr/local"), help="for the command")
    args = parser.parse_args()
    if not args.prefix.is_absolute() or ".." in args.prefix.parts:
        parser.error(f"the prefix must be a plain absolute path, not {args.prefix}")

    product = staging.build(args)
    destination = args.destdir.resolve()
    live = destination == Path("/")
    if live and not Path("/lib/modules", product.release).is_dir():
        raise host.Error(
            f"kernel {product.release} is not installed on this machine: install it first, "
            "pass KDIR for the one that is, or use `make package`"
        )
    with tempfile.TemporaryDirectory() as name:
        stage = Path(name)
        staging.stage_module(product, stage)
        staging.stage_command(product, stage / args.prefix.relative_to("/"))
        staging.stage_lockstep(product, stage / args.prefix.relative_to("/"))
        staging.stage_boot_files(stage)
        _copy(stage, destination)
    if live:
        host.run_as_root(["depmod", product.release])
        host.say(f"next, rebuild the initramfs of {product.release}, and run update-grub")
    return 0
