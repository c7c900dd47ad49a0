# SPDX-License-Identifier: GPL-2.0
"""Turn a distribution's configuration into a hooked kernel's, and account for each change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import host, port

from . import kconfig, toolchain

DEBIAN_CLOUD = Path("/usr/src/linux-config-6.12/config.amd64_none_cloud-amd64.xz")

_CHANGES = "firstfetch.changes"
_SUFFIX = "-firstfetch"
_OWN_KEY = '"certs/signing_key.pem"'
_CERTIFICATES = ("SYSTEM_TRUSTED_KEYS", "SYSTEM_REVOCATION_KEYS", "SYSTEM_BLACKLIST_HASH_LIST")
# Hardening, which is not ours to turn off.
_SOFTWARE_PAN = "CONFIG_ARM64_SW_TTBR0_PAN"
# Facts about the compilers, which nobody chose.
_PROBED = re.compile(
    r"CONFIG_(CC|GCC|CLANG|AS|LD|LLD|RUSTC|RUST_IS|BINDGEN|PAHOLE|TOOLS|HAS|HAVE|ARCH)_(?!OPT|PLUG)"
)


@dataclass(frozen=True)
class Step:
    """Options that are set for one reason."""

    reason: str
    options: kconfig.Config


def read(file: Path) -> kconfig.Config:
    config = kconfig.read([file])
    if not config:
        raise host.Error(f"{file} sets no CONFIG_ option; is it a .config, in ASCII or UTF-8?")
    others = ("CONFIG_X86_32", "CONFIG_X86_64" if port.IS_ARM64 else "CONFIG_ARM64")
    if "y" in map(config.get, others):
        raise host.Error(
            f"{file} is for another architecture than {port.ARCH.replace('_', '-')}; see ARCH="
        )
    return config


def _named(config: kconfig.Config) -> kconfig.Config:
    name = config.get("CONFIG_LOCALVERSION", "").strip('"').removesuffix(_SUFFIX)
    return {"CONFIG_LOCALVERSION": f'"{name}{_SUFFIX}"'}


def _is_missing(config: kconfig.Config, option: str) -> bool:
    """Whether the option names a file that is not here. Only an absolute path can be."""
    name = config.get(option, "").strip('"')
    here = name.startswith("pkcs11:") or Path(name).is_absolute() and Path(name).exists()
    return bool(name) and not here


def _instead(config: kconfig.Config, choices: tuple[str, ...], none: str) -> kconfig.Config:
    """Move a choice of Kconfig's to `none`, if it is at one of `choices`."""
    chosen = [f"CONFIG_{name}" for name in choices if config.get(f"CONFIG_{name}") == "y"]
    return dict.fromkeys(chosen, "n") | {f"CONFIG_{none}": "y"} if chosen else {}


def steps(config: kconfig.Config, required: kconfig.Config) -> Iterator[Step]:
    yield Step("the kernel needs a release of its own", _named(config | required))
    no_rust = f"Linux {port.LINUX} has no Rust with"
    if port.IS_DEFAULT:
        yield Step(f"{no_rust} versioned symbols", {"CONFIG_MODVERSIONS": "n"})
    elif config.get("CONFIG_GENDWARFKSYMS") != "y":
        yield Step(f"{no_rust} symbols versioned by genksyms", {"CONFIG_MODVERSIONS": "n"})
    layouts = _instead(config, ("RANDSTRUCT_FULL", "RANDSTRUCT_PERFORMANCE"), "RANDSTRUCT_NONE")
    yield Step(f"{no_rust} randomised structures", layouts)
    if config.get("CONFIG_DEBUG_INFO_BTF") == "y":
        linking = _instead(config, ("LTO_CLANG_FULL", "LTO_CLANG_THIN"), "LTO_NONE")
        yield Step(f"{no_rust} both BTF and link-time optimisation", linking)
    if port.IS_ARM64 and config.get(_SOFTWARE_PAN) == "y":
        raise host.Error(f"the hooks on arm64 cannot work with {_SOFTWARE_PAN}")
    lists = [f"CONFIG_{name}" for name in _CERTIFICATES if _is_missing(config, f"CONFIG_{name}")]
    yield Step("it names a file that is not here", dict.fromkeys(lists, '""'))
    if _is_missing(config, "CONFIG_MODULE_SIG_KEY"):
        yield Step(
            "that key is not here, so the build makes one", {"CONFIG_MODULE_SIG_KEY": _OWN_KEY}
        )
    if config.get("CONFIG_MODULE_SIG") == "y":
        yield Step("nothing signs the modules later", {"CONFIG_MODULE_SIG_ALL": "y"})
    yield Step("firstfetch needs it", required)


def _differences(old: kconfig.Config, new: kconfig.Config) -> Iterator[tuple[str, str]]:
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name, "n"), new.get(name, "n")
        if before != after and {before, after} != {"n", '""'} and not _PROBED.match(name):
            yield name, f"{name}: {before} -> {after}"


def configure(
    directory: Path, make_arguments: host.Command, given: kconfig.Config, required: kconfig.Config
) -> None:
    """Write the .config one step at a time, so that each change can be put down to its step."""
    if given.get("CONFIG_DEBUG_INFO_BTF") == "y":
        if not toolchain.version("pahole"):
            raise host.Error("CONFIG_DEBUG_INFO_BTF needs pahole; run `tools/setup distribution`")
        required = required | {"CONFIG_DEBUG_INFO_BTF": "y"}
    first = Step(f"Kconfig decides so for this source and clang {toolchain.LLVM_MAJOR}", {})
    wanted, actual, reasons = dict(given), given, {}
    for step in (first, *steps(given, required)):
        if step is not first and not any(_differences(actual, actual | step.options)):
            wanted |= step.options
            continue
        wanted |= step.options
        kconfig.generate(directory, make_arguments, "alldefconfig", wanted)
        before, actual = actual, kconfig.read([directory / ".config"])
        changed = [name for name, _ in _differences(before, actual)]
        causes = " and ".join(name for name in changed if name in step.options)
        for name in changed:
            is_direct = name in step.options or not causes
            reasons[name] = step.reason if is_direct else f"it follows from {causes}"
    kconfig.verify(required, directory / ".config")
    lines = (f"  {line} ({reasons[name]})\n" for name, line in _differences(given, actual))
    (directory / _CHANGES).write_text("".join(lines))


def tell_changes(directory: Path) -> None:
    """Say how the kernel in `directory` differs from the configuration that it was made from."""
    if (file := directory / _CHANGES).exists():
        host.say(f"changes to the configuration:\n{file.read_text().rstrip()}")
