# SPDX-License-Identifier: GPL-2.0
"""The programs that the survey of mapped memory runs, and how the guest is told of them."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from .. import liburing
from ..mapped import traffic
from . import selftests

_TRAFFIC = (
    *("uring-socket", "uring-buffers", "packet-tx", "packet-rx-v2", "packet-rx-v3", "xdp"),
    *("ublk-add", "ublk-io", "ublk-delete", "kvm", "rxe-rq", "rxe-srq", "siw"),
    *("tcmu", "perf", "bpf-ringbuf", "bpf-user-ringbuf"),
)


@dataclass(frozen=True)
class Workload:
    group: str
    name: str
    command: list[str]


def _of_liburing() -> list[Workload]:
    directory = liburing.ensure()
    return [Workload("liburing", it, [f"{directory / it}.t"]) for it in liburing.names()]


def _of_selftests() -> list[Workload]:
    directory = selftests.ensure()
    return [
        Workload("selftests", program, [str(directory / program), *arguments])
        for program, *arguments in selftests.commands()
    ]


def _of_traffic() -> list[Workload]:
    program = str(traffic.build() / "traffic")
    return [Workload("traffic", name, [program, name]) for name in _TRAFFIC]


def build() -> list[Workload]:
    return [*_of_liburing(), *_of_selftests(), *_of_traffic()]


def save(workloads: list[Workload], file: Path) -> None:
    file.write_text(json.dumps([dataclasses.asdict(each) for each in workloads], indent=1))


def load(file: Path) -> list[Workload]:
    return [Workload(**each) for each in json.loads(file.read_text())]
