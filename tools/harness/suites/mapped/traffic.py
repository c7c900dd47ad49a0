# SPDX-License-Identifier: GPL-2.0
"""Build `traffic`, the guest's program that makes ordinary use of each kind of shared page."""

from pathlib import Path

from harness import host, paths
from harness.building import toolchain

_SOURCE = Path(__file__).with_name("traffic")


def build() -> Path:
    """Return the directory that holds the program and the BPF objects that it loads."""
    output = paths.BUILD / "traffic"
    output.mkdir(parents=True, exist_ok=True)
    with host.locked(output / "lock", "another build of the traffic program"):
        host.run(["make", "-s", "-C", _SOURCE, f"OUTPUT={output}"], toolchain.environment())
    return output
