# SPDX-License-Identifier: GPL-2.0
"""LMBench's 25 latency rows and 4 I/O rows, run by Debian's own binaries."""

from dataclasses import dataclass

from .. import parsers
from ..model import Method, Row
from ..paths import LMBENCH

#: lat_proc runs this path. If it is missing, lat_proc times a failed exec without a word.
HELLO = "/var/tmp/lmbench/hello"
FILE_SIZE = 64 << 20

#: Seconds that these programs time, whatever ENOUGH says.
_FIXED_SECONDS = {"lat_pipe": 1, "lat_tcp": 2, "lat_udp": 1, "bw_unix": 2, "bw_pipe": 2}
#: Windows in milliseconds. A short one can fall between two timer ticks; a long one spans several,
#: with the work that the row has deferred to them.
_SHORT_MS = 2
_LONG_MS = 20
_PORTS = {"lat_tcp": 31234, "bw_tcp": 31236, "lat_connect": 31237}


@dataclass(frozen=True)
class _Builder:
    method: Method
    full_length: bool

    def speedup(self, program: str, window_ms: int) -> int:
        """How fast the program's clock must run for it to time `window_ms`."""
        if self.method is Method.WALL_TIME or self.full_length:
            return 1
        return _FIXED_SECONDS.get(program, 0) * 1000 // window_ms or 1

    def script(self, command: str, window_ms: int, repetitions: int) -> str:
        """Times `repetitions` windows in each run; LMBench prints their median."""
        program, _, arguments = command.partition(" ")
        enough = window_ms * 1000 if self.method is Method.INSTRUCTIONS else 100_000
        # The loop around a call is part of every kernel's figure alike: subtract nothing.
        lines = ["export LOOP_O=0 TIMING_O=0"]
        if arguments.endswith("localhost"):
            # lat_connect's client can outrun its server, fill the backlog and sleep for a second.
            priority = "chrt --fifo 1 " if program == "lat_connect" else ""
            lines.append(f"{priority}{program} -s")
            lines.append(f"await_port {_PORTS[program]}" if program in _PORTS else "sleep 0.5")
        if (speedup := self.speedup(program, window_ms)) > 1:
            lines.append(f"export LD_PRELOAD=/bench/fastclock.so CLOCK_SPEEDUP={speedup}")
        lines.append(f"export ENOUGH={enough}")
        lines.append(f"repeat workload measure {program} -N {repetitions} {arguments}")
        return "\n".join(lines)

    def latency(
        self,
        name: str,
        command: str,
        label: str,
        *,
        window_ms: int = _SHORT_MS,
        first: str = "",
        fetches: bool = True,
    ) -> Row:
        """A row that reports microseconds per operation."""
        program = command.split()[0]
        repetitions = 3 if window_ms == _SHORT_MS else 1
        return Row(
            id=name,
            group="latency",
            per="operation",
            script=f"{first}\n{self.script(command, window_ms, repetitions)}",
            parse=parsers.latency(label, self.speedup(program, window_ms)),
            needs=_programs(program, "hello"),
            runs=5,
            exact=window_ms == _SHORT_MS,
            raises=("fetches",) if fetches else (),
        )

    def bandwidth(self, name: str, command: str, prefix: str, *, window_ms: int) -> Row:
        """A row that reports MB/s."""
        program = command.split()[0]
        return Row(
            id=name,
            group="io",
            per="KiB",
            script=self.script(command, window_ms, 1),
            parse=parsers.bandwidth(prefix, self.speedup(program, window_ms)),
            needs=_programs(program),
        )


def _programs(*names: str) -> tuple[str, ...]:
    return tuple(str(LMBENCH / name) for name in names)


def _file_row() -> Row:
    return Row(
        id="bw-file",
        group="io",
        per="KiB",
        script=f"""
            write_file() {{
                workload measure lmdd of=file move={FILE_SIZE}
                expect "size of the file" {FILE_SIZE} "$(stat -c %s file)"
                rm file
            }}
            repeat write_file""",
        parse=parsers.bandwidth(r"[\d.]+ MB in [\d.]+ secs,"),
        needs=_programs("lmdd"),
    )


def rows(method: Method, *, full_length: bool) -> list[Row]:
    """The latency rows, then the I/O rows."""
    build = _Builder(method, full_length)
    latency, bandwidth = build.latency, build.bandwidth
    make_file = "head -c 4096 /dev/zero >file"
    check_hello = f'expect {HELLO} "Hello world" "$(/bin/sh -c {HELLO})"'
    return [
        latency("null", "lat_syscall null", "Simple syscall", fetches=False),
        latency("read", "lat_syscall read", "Simple read", fetches=False),
        latency("write", "lat_syscall write", "Simple write", fetches=False),
        *(
            latency(call, f"lat_syscall {call} /tmp/row/file", label, first=make_file)
            for call, label in (
                ("stat", "Simple stat"),
                ("fstat", "Simple fstat"),
                ("open", "Simple open/close"),
            )
        ),
        *(
            latency(f"select-{kind}-{n}", f"lat_select -n {n} {kind}", f"Select on {n} {label}")
            for kind, label in (("file", "fd's"), ("tcp", "tcp fd's"))
            for n in (10, 100, 250, 500)
        ),
        latency("sig-install", "lat_sig install", "Signal handler installation"),
        latency("sig-catch", "lat_sig catch", "Signal handler overhead"),
        # A small difference of three timings, which a tick can push either way.
        latency("sig-prot", "lat_sig prot file", "Protection fault", window_ms=11, first=make_file),
        latency("fork", "lat_proc fork", "Process fork+exit", window_ms=_LONG_MS, fetches=False),
        latency(
            "exec", "lat_proc exec", "Process fork+execve", window_ms=_LONG_MS, first=check_hello
        ),
        latency(
            "shell",
            "lat_proc shell",
            "Process fork+/bin/sh -c",
            window_ms=_LONG_MS,
            first=check_hello,
        ),
        latency("pipe", "lat_pipe", "Pipe latency", window_ms=_LONG_MS),
        latency("unix", "lat_unix", "AF_UNIX sock stream latency", window_ms=_LONG_MS),
        latency("tcp", "lat_tcp localhost", "TCP latency using localhost", window_ms=_LONG_MS),
        latency("udp", "lat_udp localhost", "UDP latency using localhost", window_ms=_LONG_MS),
        latency(
            "connect",
            "lat_connect localhost",
            "TCP/IP connection cost to localhost",
            window_ms=_LONG_MS,
        ),
        bandwidth("bw-tcp", "bw_tcp -W 20000 -m 10M localhost", r"[\d.]+", window_ms=_LONG_MS),
        bandwidth("bw-unix", "bw_unix", "AF_UNIX sock stream bandwidth:", window_ms=_LONG_MS),
        bandwidth("bw-pipe", "bw_pipe", "Pipe bandwidth:", window_ms=_LONG_MS),
        _file_row(),
    ]
