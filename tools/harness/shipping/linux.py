# SPDX-License-Identifier: GPL-2.0
"""Fill the packages of the kernel's image, headers and debug information, with its own scripts.

docs/install.md says why `make bindeb-pkg` does not run them for us.
"""

import shlex
import tempfile
from pathlib import Path

from harness import host, paths, port
from harness.building import kconfig, module, toolchain

from . import staging


def _builddeb(product: staging.Product, package: str, root: Path) -> None:
    """The script writes to debian/ in the build directory, so it gets a directory of links."""
    with tempfile.TemporaryDirectory(dir=root.parent) as links:
        for entry in product.target.kdir.iterdir():
            if entry.name != "debian":
                Path(links, entry.name).symlink_to(entry)
        script = f"cd {shlex.quote(links)} && $(srctree)/scripts/package/builddeb {package}"
        staging.kbuild(
            product.target,
            "KBUILD_ABS_SRCTREE=1",
            f"KBUILD_IMAGE={paths.IMAGE}",
            # The module's package runs the hooks of this directory too.
            "KDEB_HOOKDIR=/etc/kernel",
            f"KBUILD_RUN_COMMAND=+{script}",
            "run-command",
        )
        Path(links, "debian", package).rename(root)
    for file in root.rglob("*"):
        if file.is_file() and not file.is_symlink():
            file.chmod(0o644)


def stage_image(product: staging.Product, root: Path) -> None:
    """The kernel, its modules, and the maintainer scripts that run the hooks in /etc/kernel."""
    _builddeb(product, "linux-image-firstfetch", root)


def stage_debug(product: staging.Product, root: Path) -> None:
    """The debug information of the kernel and every module, where `firstfetch report` looks."""
    _builddeb(product, "linux-image-firstfetch-dbg", root)
    copy = root / "usr/lib/debug/lib/modules" / product.release / "updates/firstfetch.ko"
    staging.put(copy, product.module_tree / "firstfetch.ko")
    objcopy = "llvm-objcopy" if port.IS_ARM64 else "objcopy"
    host.output([objcopy, "--only-keep-debug", copy], product.target.env)


def copy_headers(target: module.Target, place: Path) -> None:
    """What it takes to build a module in C. builddeb would run the same script."""
    script = f"$(srctree)/scripts/package/install-extmod-build {shlex.quote(str(place))}"
    # Given another CC than HOSTCC, the script takes this for a cross build.
    compiler = toolchain.ARM64_CC if port.IS_ARM64 else "$(HOSTCC)"
    staging.kbuild(target, "run-command", f"KBUILD_RUN_COMMAND=CC='{compiler}' {script}")
    staging.put(place / ".config", target.kdir / ".config")
    makefile = place / "Makefile"
    makefile.write_text(_compiler_choice(kconfig.read([place / ".config"])) + makefile.read_text())


def stage_headers(product: staging.Product, root: Path) -> None:
    """The headers, where DKMS looks for them."""
    place = Path("usr/src", f"linux-headers-{product.release}")
    copy_headers(product.target, root / place)
    link = root / "lib/modules" / product.release / "build"
    link.parent.mkdir(parents=True)
    link.symlink_to("/" / place)


def _compiler_choice(config: kconfig.Config) -> str:
    """DKMS asks for plain `clang` or `gcc`, which may be another version than the kernel's."""
    if config.get("CONFIG_CC_IS_CLANG") != "y":
        return f"CC := {compiler_packages(config)[0]}\nMAKEFLAGS += CC=$(CC)\n"
    tools = f"/usr/lib/llvm-{int(config['CONFIG_CLANG_VERSION']) // 10000}/bin"
    linker = (
        "export LLVM ?= 1" if config.get("CONFIG_LD_IS_LLD") == "y" else "MAKEFLAGS += CC=clang"
    )
    return f"export PATH := {tools}:$(PATH)\n{linker}\n"


def compiler_packages(config: kconfig.Config) -> list[str]:
    if config.get("CONFIG_CC_IS_CLANG") != "y":
        return [f"gcc-{int(config['CONFIG_GCC_VERSION']) // 10000}", "binutils"]
    major = int(config["CONFIG_CLANG_VERSION"]) // 10000
    return [f"{tool}-{major}" for tool in ("clang", "lld", "llvm")]
