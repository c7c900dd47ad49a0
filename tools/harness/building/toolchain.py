# SPDX-License-Identifier: GPL-2.0
"""Which compilers build the kernel and its modules."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from harness import host, paths, port

LLVM_MAJOR = 19
ARM64_TARGET = "aarch64-unknown-linux-gnu"
ARM64_CC = paths.ROOT / "tools/arm64-cc"

# x32's vDSO needs GNU objcopy, and lld rejects the property note that objcopy converts.
_X86_OBJCOPY = "OBJCOPY=objcopy -R .note.gnu.property"
MAKE_VARIABLES = ("LLVM=1", "ARCH=arm64" if port.IS_ARM64 else _X86_OBJCOPY)

# Make takes every variable of the environment as its own, so Kbuild heeds far more names than it
# documents. A build therefore inherits only these.
_INHERITED = (
    # The user and the machine
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TERM", "LANG", "LC_*", "TZ", "XDG_*", "SUDO_*"),
    # Where the tools are, and where they keep things
    *("FIRSTFETCH_*", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CCACHE_*", "PYENV_*", "RUSTUP_*"),
    *("RUST_LIB_SRC", "CARGO_HOME", "CARGO_TARGET_DIR"),
    # How to reach the registries
    *("*_proxy", "*_PROXY", "SSL_CERT_*", "*_CA_BUNDLE", "GIT_SSL_*", "SSH_AUTH_SOCK", "PIP_*"),
    *("APT_CONFIG", "CARGO_HTTP_*", "CARGO_NET_*", "CARGO_REGISTR*", "CONDA_*", "MAMBA_*"),
    # Who signs a package or a module, and when it was built
    *("DEBEMAIL", "DEBFULLNAME", "KBUILD_SIGN_PIN", "OPENSSL_*", "PKCS11_*", "SOFTHSM2_CONF"),
    *("KBUILD_BUILD_USER", "KBUILD_BUILD_HOST", "KBUILD_BUILD_TIMESTAMP", "SOURCE_DATE_EPOCH"),
)


def llvm_prefix(major: int = LLVM_MAJOR) -> Path:
    return Path(os.environ.get("FIRSTFETCH_LLVM") or f"/usr/lib/llvm-{major}")


def environment(llvm_major: int = LLVM_MAJOR) -> dict[str, str]:
    """The environment for Kbuild, the compilers and cargo."""
    env = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, pattern) for pattern in _INHERITED)
    }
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
