# SPDX-License-Identifier: GPL-2.0
"""Compile what the patches touch with GCC, with the hooks off, and for PREEMPT_RT."""

import argparse
from dataclasses import dataclass

from . import kbuild, kconfig, paths, source, toolchain


@dataclass(frozen=True)
class Variant:
    variables: tuple[str, ...]
    fragments: tuple[str, ...]
    # Options that it cannot have, each with the path of what the option would build.
    lacks: dict[str, str]


VARIANTS = {
    "gcc": Variant((), ("hooks",), {}),
    "off": Variant(toolchain.MAKE_VARIABLES, (), {"CONFIG_FIRSTFETCH": "kernel/firstfetch.c"}),
    "rt": Variant(
        toolchain.MAKE_VARIABLES, ("rt", "hooks"), {"CONFIG_DRM_I915": "drivers/gpu/drm/i915/"}
    ),
}

# Not patched, but they expand the hooked unsafe_get_user(), which objtool must accept.
_UNSAFE_READERS = ("arch/x86/kvm/x86.c", "fs/select.c", "io_uring/net.c", "kernel/compat.c")


def _objects(variant: Variant) -> list[str]:
    files = {name for patch in source.patches() for name in source.patched_files(patch)}
    files = {name for name in files if not name.startswith(tuple(variant.lacks.values()))}
    return [f"{name[:-2]}.o" for name in sorted({*files, *_UNSAFE_READERS}) if name.endswith(".c")]


def check(name: str) -> None:
    variant = VARIANTS[name]
    directory = paths.kernel_dir(f"objects-{name}")
    directory.mkdir(parents=True, exist_ok=True)
    wanted = kconfig.fragments(["default", "sites", *variant.fragments])
    wanted |= dict.fromkeys(variant.lacks, "n")
    objects = _objects(variant)
    with source.lock():
        arguments = ["-C", str(source.update_hooked()), *variant.variables, f"O={directory}"]
        kconfig.generate(directory, arguments, "allnoconfig", wanted)
        kconfig.verify(wanted, directory / ".config")
        log = directory / "firstfetch.log"
        kbuild.make(f"variant {name}", [*arguments, *objects], toolchain.environment(), log)
    print(f"{name}: {len(objects)} objects compile without a warning")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", choices=list(VARIANTS), help="default: all")
    chosen = parser.parse_args().name
    for name in [chosen] if chosen else VARIANTS:
        check(name)
    return 0
