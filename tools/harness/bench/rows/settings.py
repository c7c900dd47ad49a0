# SPDX-License-Identifier: GPL-2.0
"""What a setting costs the calls that it is not about: other rows again, with knobs turned."""

from collections.abc import Sequence
from dataclasses import replace

from ..model import Config, Method, Row
from . import lmbench
from .servers import SERVERS

#: Short calls show a fixed cost most. The last four fetch some bytes twice, unchanged.
_CALLS = (
    *("null", "stat", "call-sigprocmask", "call-ioctl", "call-poll-8"),
    *("call-pwrite-64", "call-pwrite-16K", "call-pipe-4K", "call-sendmsg-2x64"),
    *("call-aio-write-16x512", "call-uring-send-16x64"),
    *("call-getsockopt", "call-recvmsg-64", "call-execve-1x16", "call-execve-100x16"),
)
_LMBENCH = lmbench.rows(Method.INSTRUCTIONS, full_length=False)

#: By group: the knobs, of which the first names the row, and the rows that are run with them.
GROUPS: dict[str, tuple[dict[str, int | str], Sequence[str]]] = {
    # No workload calls acct().
    "exempt": ({"exempt_syscalls": "acct"}, (*_CALLS, *SERVERS)),
    "cgroup": ({"exempt_cgroups": "/legacy"}, (*_CALLS, *SERVERS)),
    "report": ({"report": "changed"}, (*_CALLS, *SERVERS)),
    "detect": ({"mode": "detect", "report": "changed"}, SERVERS),
    # Nothing is attached.
    "tracers": ({"tracers": "on"}, [row.id for row in _LMBENCH if row.group == "latency"]),
}


def row_ids(group: str) -> list[str]:
    """The names of a group's rows."""
    knobs, names = GROUPS[group]
    knob, value = next(iter(knobs.items()))
    return [f"{name}:{knob}={value}" for name in names]


def rows(plain: dict[str, Row]) -> list[Row]:
    """Exemptions, `report=changed`, a trial and `tracers`, built on the `plain` rows."""
    return [
        replace(
            plain[name],
            id=row_id,
            group=group,
            configs=(Config.ENFORCING,),
            knobs=knobs,
            baseline=name,
            steady=("changed",),
        )
        for group, (knobs, names) in GROUPS.items()
        for name, row_id in zip(names, row_ids(group), strict=True)
    ]
