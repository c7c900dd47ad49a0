# SPDX-License-Identifier: GPL-2.0
"""Ordinary calls outside LMBench, each at several sizes, as workloads/calls/ makes them.

A figure is the call alone: its reader or reaper runs while the clock is stopped. Three shares
cannot be left out. A send over loopback also delivers to the receiving socket, `uring-write` waits
for its worker, and `execve` includes a vfork and the exit of a static program.
"""

from typing import NamedTuple

from .. import parsers, paths
from ..model import Config, Row

#: Sizes in bytes, or `PARTSxSIZE` for segments, messages, requests or arguments.
_DATA = {
    "pwrite": "1 64 255 256 512 1K 2K 3K 4095 4K 5K 16K 64K 1M",
    "pwritev": "2x64 8x64 8x512 64x64 1024x64 8x4K",
    "pwritev-scattered": "8x64 8x512 64x64 1024x64",
    "pipe": "1 64 255 256 1K 3K 4095 4K 5K 16K 64K",
    "writev": "2x64 8x256 64x64 1024x16",
    "writev-scattered": "8x256 64x64 1024x16",
    "unix": "64 255 256 1K 3K 4K 16K",
    "sendmsg": "1x64 2x64 8x512",
    "tcp": "64 255 1K 3K 4K 16K",
    "dgram": "64 255 1K 3K 4K 32K 60K",
    "udp": "64 255 512 1472 3K 4K 32K 60K",
    "sendmmsg": "1x64 16x64 64x64 16x1K",
    "recvmsg": "64",
    "recvmmsg": "1x64 16x64 64x64",
    "aio-write": "1x512 16x512 64x512 1x4K 16x4K",
    "aio-read": "1x512 16x512 16x4K",
    "uring-write": "16x512 16x4K",
    "uring-send": "1x64 16x64 16x1K",
    "uring-readv": "1x64 16x64",
    "access": "8 100 1000",
    "netlink": "64 255 1K 4K 32K",
    "msgsnd": "64 1K 4K 8K",
    "execve": "1x16 100x16 1000x16 100x1K",
    "af-alg": "64 1K 4K 16K 64K",
    "urandom": "64 4K 64K",
    "setxattr": "16 256 3K 8K 32K",
    "bpf-map": "64 4K 16K 64K",
    "proc-mem": "64 4K 16K 64K",
}
#: Numbers of descriptors or requests.
_COUNTS = {"uring-nop": "1 16", "poll": "1 8 64 512", "ppoll": "1", "pselect": "1 64"}
_FIXED = (
    *("epoll-ctl", "nanosleep", "futex", "timerfd", "sched-setattr", "netlink-route"),
    *("setsockopt", "setsockopt-rcvtimeo", "getsockopt", "ioctl", "sigprocmask"),
)
#: Calls that cannot be repeated before their effect is undone, or are long enough alone.
_UNBATCHED = ("af-alg", "execve")
#: Calls whose data has no payload mark, and the bytes from which that data is bulk.
_UNMARKED = ("setxattr", "bpf-map", "proc-mem")
_BULK = 4 << 10

#: A batch must fit in a pipe, a socket's buffer or a ring, since nobody reads meanwhile.
_BATCH_CALLS = 16
_BATCH_PARTS = 64
_BATCH_BYTES = 32 << 10
_UNITS = {"K": 1 << 10, "M": 1 << 20}


class _Shape(NamedTuple):
    call: str
    parts: int = 1
    size: int = 1


def _data_shape(call: str, text: str) -> _Shape:
    parts, _, size = text.rpartition("x")
    return _Shape(call, int(parts or 1), int(size.rstrip("KM")) * _UNITS.get(size[-1], 1))


_SHAPES = {
    **{f"call-{c}-{s}": _data_shape(c, s) for c, shapes in _DATA.items() for s in shapes.split()},
    **{f"call-{c}-{n}": _Shape(c, int(n)) for c, counts in _COUNTS.items() for n in counts.split()},
    **{f"call-{call}": _Shape(call) for call in _FIXED},
}

#: The bytes in all the parts of each row.
BYTES = {row_id: shape.parts * shape.size for row_id, shape in _SHAPES.items()}
#: Each row comes under one of three targets.
MANY_ARGUMENTS = [i for i, shape in _SHAPES.items() if shape.call == "execve" and shape.parts > 1]
UNMARKED_BULK = [i for i, shape in _SHAPES.items() if shape.call in _UNMARKED and BYTES[i] >= _BULK]
ORDINARY = [row_id for row_id in _SHAPES if row_id not in (*MANY_ARGUMENTS, *UNMARKED_BULK)]


def _row(row_id: str, call: str, parts: int, size: int) -> Row:
    fitting = min(_BATCH_CALLS, _BATCH_PARTS // parts, _BATCH_BYTES // (parts * size))
    batch = 1 if call in _UNBATCHED else max(1, fitting)
    programs = ("call", "arguments") if call == "execve" else ("call",)
    return Row(
        id=row_id,
        group="calls",
        per="call",
        script=f"call {call} {batch} {parts} {size}",
        parse=parsers.costs(),
        needs=tuple(str(paths.OUTPUT / program) for program in programs),
        configs=(Config.STOCK, Config.HOOKED, Config.ENFORCING),
        runs=5,
        exact=True,
        batch=True,
    )


def rows() -> list[Row]:
    """Calls that move data, then those that take an array, then those that take a structure."""
    return [_row(row_id, *shape) for row_id, shape in _SHAPES.items()]
