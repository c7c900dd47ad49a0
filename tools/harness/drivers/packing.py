# SPDX-License-Identifier: GPL-2.0
"""Pack all that tools/check-driver needs into one file, and print its path."""

import argparse
import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import host, paths, port
from harness.building import kconfig, kernel, module
from harness.setup import groups
from harness.shipping import linux, notices, staging

from . import kit
from .kit import Kit, install_module

_MODULE_FLAGS = """
# For firstfetch. A driver's warnings under this compiler must not stop its check.
KBUILD_CFLAGS_MODULE += -g -w
# Each read in the source is to be a call of its own, from the driver's own function. So
# accessors are inlined, and like calls in two branches are not merged.
KBUILD_CFLAGS_MODULE += -mllvm -inlinehint-threshold=2000 -mllvm -enable-tail-merge=false
KBUILD_CFLAGS_MODULE += -mllvm -simplifycfg-sink-common=false
KBUILD_CFLAGS_MODULE += -mllvm -simplifycfg-hoist-common=false
# Any of a driver's files may read a page that it shares with user space.
export FIRSTFETCH_MAPPED ?= y
"""
_SKIP = """\
# For firstfetch: the modules that check-driver's --skip names.
firstfetch-skips = $(filter $(FIRSTFETCH_SKIP),$(subst -,_,$(notdir $(1:.o=))))
obj-m := $(foreach object,$(obj-m),$(if $(call firstfetch-skips,$(object)),,$(object)))

"""


def fill(target: module.Target, name: str, command: Path, new: Kit) -> None:
    host.say("collecting the kernel, its headers and firstfetch")
    kdir = target.kdir
    staging.put(new.root / kit.MARKER, f"{kit.FORMAT}\n")
    staging.put(new.image, kdir / paths.IMAGE)
    staging.put(new.command, command, 0o755)
    linux.copy_headers(target, new.headers)
    with (new.headers / "Makefile").open("a") as makefile:
        makefile.write(_MODULE_FLAGS)
    rules = new.headers / "scripts/Makefile.lib"
    rules.write_text(_SKIP + rules.read_text())
    (new.headers / "rust").mkdir()
    for crate in (*kdir.glob("rust/*.rmeta"), *kdir.glob("rust/*.so")):
        shutil.copy(crate, new.headers / "rust")

    for index in module.INDEXES:
        staging.put(new.modules / index, kdir / index)
    for file in module.in_tree(kdir):
        install_module(file, new.modules / "kernel" / file.relative_to(kdir), target.env)
    install_module(paths.module_file(name), new.module, target.env)
    install_module(paths.stale_int3_file(name), new.stale_int3, target.env)


@contextlib.contextmanager
def built(options: kconfig.Config) -> Iterator[Kit]:
    """The kit of this checkout."""
    if port.IS_ARM64:
        raise host.Error("drivers are checked on x86-64 only")
    if host.builds_allowed():
        groups.ensure(["distribution"])
    name = kernel.FOR_DRIVERS
    with contextlib.ExitStack() as in_use:
        # Another check may want other options of the same kernel.
        with host.locked(kit.HOME / "kernel.lock", "another check's kernel"):
            kdir = kernel.ensure(name, options)
            module.build(kdir, name, ["firstfetch", "stale-int3"])
            command = staging.build_program("firstfetch")
            modules = (paths.module_file(name), paths.stale_int3_file(name))
            layout = (Path(__file__), Path(kit.__file__))
            key = host.digest_files([kdir / "firstfetch.stamp", *modules, command, *layout])
            filler = partial(fill, module.inspect_kernel(kdir), name, command)
            ready = in_use.enter_context(kit.cached(key, filler))
        yield ready


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--config", type=kconfig.option, action="append", default=[], metavar="CONFIG_X=y")
    add("file", type=Path, nargs="?", default=paths.BUILD / "kit.tar.gz")
    args = parser.parse_args()
    args.file.parent.mkdir(parents=True, exist_ok=True)
    with (
        built(dict(args.config)) as ready,
        tempfile.TemporaryDirectory(dir=args.file.parent.absolute()) as scratch,
    ):
        contents = notices.Contents(paths.kernel_dir(kernel.FOR_DRIVERS), "firstfetch")
        notices.stage(Path(scratch, "doc"), contents, (paths.ROOT / "CHANGELOG.md").read_text())
        rest = sorted({entry.name for entry in ready.root.iterdir()} - {kit.MARKER})
        members = ["-C", str(ready.root), kit.MARKER, *rest, "-C", scratch, "doc"]
        staged = Path(scratch, "kit")
        host.output(["tar", "-czf", staged, "--owner=0", "--group=0", *members])
        staged.replace(args.file)
    print(args.file)
    return 0
