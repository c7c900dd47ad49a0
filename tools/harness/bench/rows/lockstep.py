# SPDX-License-Identifier: GPL-2.0
"""Programs as two variants under each policy of lockstep, against the same without it."""

from dataclasses import replace

from harness.paths import BUILD

from .. import parsers
from ..model import Config, Method, Row
from .servers import web

POLICIES = ("code-execution", "information-disclosure", "comprehensive")
#: The compute-bound rows, which have a target.
COMPUTE = tuple(f"lockstep-bzip2-{policy}" for policy in POLICIES)

# The variants' addresses differ by chance, which the other rows do without.
_RANDOMISE = """
    echo 'echo 0 >/proc/sys/kernel/randomize_va_space' >>/tmp/restore.sh
    echo 2 >/proc/sys/kernel/randomize_va_space
"""


def _bzip2(monitor: str, _method: Method) -> Row:
    compress = "/usr/bin/bzip2 -c numbers >packed"
    # Two variants compute everything twice, so their base is two runs.
    command = f"{monitor} {compress}" if monitor else f"{compress}; {compress}"
    script = f"""
        seq 250000 >numbers
        repeat workload measure sh -ec '{command}'
        bunzip2 -c packed | cmp - numbers"""
    return Row("bzip2", "", "two runs", script, parsers.elapsed, ("/usr/bin/bzip2",), runs=1)


def _xmllint(monitor: str, _method: Method) -> Row:
    program, document = "/usr/bin/xmllint", "/usr/share/xml/iso-codes/iso_639-3.xml"
    parse = f"{program} --format {document}"
    script = f"""
        repeat workload measure sh -ec '{monitor} {parse} >formatted'
        {parse} | cmp - formatted"""
    return Row("xmllint", "", "document", script, parsers.elapsed, (program, document), runs=1)


def _ffprobe(monitor: str, _method: Method) -> Row:
    program = "/usr/bin/ffprobe"
    script = f"""
        repeat workload measure sh -ec '{monitor} {program} -version >version'
        grep -q libavformat version"""
    return Row("ffprobe", "", "start", script, parsers.elapsed, (program,), runs=1)


def _lighttpd(monitor: str, method: Method) -> Row:
    program = "/usr/sbin/lighttpd"
    server = f"{monitor} {program} -D -f /bench/lighttpd.conf"
    return web("lighttpd", server, (program,), method, 1)


def _beanstalkd(monitor: str, _method: Method) -> Row:
    program = "/usr/bin/beanstalkd"
    script = f"""
        {monitor} {program} -l 127.0.0.1 -p 8080 &
        await_port 8080
        workload queue 20 8080"""
    return Row("beanstalkd", "", "request", script, parsers.costs(), (program,))


def _placed(row: Row, policy: str | None) -> Row:
    alone = f"lockstep-{row.id}-alone"
    return replace(
        row,
        id=f"lockstep-{row.id}-{policy}" if policy else alone,
        group="lockstep",
        script=_RANDOMISE + row.script,
        find_inputs=lambda: {"/bench/lockstep": BUILD / "lockstep"},
        configs=(Config.ENFORCING,),
        baseline=alone if policy else None,
        batch=True,
    )


def rows(method: Method) -> list[Row]:
    """Each program alone, and then under each policy."""
    return [
        _placed(program(f"lockstep --policy {policy}" if policy else "", method), policy)
        for program in (_xmllint, _ffprobe, _bzip2, _lighttpd, _beanstalkd)
        for policy in (None, *POLICIES)
    ]
