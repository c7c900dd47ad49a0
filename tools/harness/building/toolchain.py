# SPDX-License-Identifier: GPL-2.0
"""Which compilers build the kernel and its modules."""

import os
from pathlib import Path

from harness import host, paths, port

LLVM_MAJOR = 19
ARM64_TARGET = "aarch64-unknown-linux-gnu"
ARM64_CC = paths.ROOT / "tools/arm64-cc"

# x32's vDSO needs GNU objcopy, and lld rejects the property note that objcopy converts.
_X86_OBJCOPY = "OBJCOPY=objcopy -R .note.gnu.property"
MAKE_VARIABLES = ("LLVM=1", "ARCH=arm64" if port.IS_ARM64 else _X86_OBJCOPY)


def llvm_prefix(major: int = LLVM_MAJOR) -> Path:
    return Path(os.environ.get("FIRSTFETCH_LLVM") or f"/usr/lib/llvm-{major}")


def environment(llvm_major: int = LLVM_MAJOR) -> dict[str, str]:
    """The environment for Kbuild, free of what an outer make would pass down."""
    inherited = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "DESTDIR", "KDIR", "ARCH")
    env = {name: value for name, value in os.environ.items() if name not in inherited}
    llvm = llvm_prefix(llvm_major)
    search = [llvm / "bin", paths.TOOLS / "bin", env.get("PATH", os.defpath), "/usr/sbin", "/sbin"]
    env["PATH"] = os.pathsep.join(map(str, search))
    if (llvm / "lib").is_dir():
        env["LIBCLANG_PATH"] = str(llvm / "lib")
    return env


def version(tool: str, env: host.Environment | None = None) -> str | None:
    text = host.probe([tool, "--version"], env or environment())
    return text.splitlines()[0] if text else None


def key() -> str:
    versions = (version(tool) or "" for tool in ("clang", "ld.lld", "rustc", "bindgen"))
    return host.digest(*MAKE_VARIABLES, *versions)
