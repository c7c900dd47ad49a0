# SPDX-License-Identifier: GPL-2.0
"""The plugin's decoder and its set of cache lines, and the events' way into the results."""

import ctypes
import subprocess
from pathlib import Path

import pytest

from harness.bench import checks, events, paths, qemu_plugin, results, rows, tables
from harness.bench.model import Config, Method
from harness.bench.results import Events, Results, RowResult
from harness.bench.transcript import Block
from harness.host import Error

COUNTED = Method.INSTRUCTIONS
ALL = rows.all_rows(COUNTED)
KINDS = ("stac", "fence", "return", "string", "other")
MARKERS = ("watch", "begin", "end", "report", "none")


class Lines(ctypes.Structure):
    _fields_ = (
        ("slots", ctypes.c_void_p),
        ("capacity", ctypes.c_size_t),
        ("count", ctypes.c_size_t),
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> ctypes.CDLL:
    """The parts of the plugin that need no QEMU."""
    built = tmp_path_factory.mktemp("plugin") / "parts.so"
    sources = [paths.PLUGIN_SOURCE / name for name in ("decode.c", "lines.c")]
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, *sources], check=True)
    loaded = ctypes.CDLL(str(built))
    loaded.decode_kind.argtypes = loaded.decode_marker.argtypes = (ctypes.c_char_p, ctypes.c_size_t)
    loaded.add_lines.argtypes = (ctypes.POINTER(Lines), ctypes.c_uint64, ctypes.c_size_t)
    loaded.take_lines.argtypes = (ctypes.POINTER(Lines),)
    return loaded


def assemble(instruction: str, directory: Path) -> bytes:
    code = directory / "code"
    subprocess.run(["as", "-o", code], input=f"{instruction}\n", text=True, check=True)
    subprocess.run(["objcopy", "-O", "binary", "-j", ".text", code], check=True)
    return code.read_bytes()


@pytest.mark.parametrize(
    ("kind", "instructions"),
    [
        ("stac", ["stac"]),
        ("fence", ["lfence", "mfence", "sfence"]),
        ("return", ["ret", "ret $8", "rep ret"]),
        ("string", ["rep movsb", "rep movsq", "rep stosw", "repne scasb", "repe cmpsb"]),
        ("other", ["clac", "movsq", "pause", "endbr64", "clflush (%rax)", "incsspq %rax"]),
        ("other", ["mov %eax, %ebx", "test $0xc3, %al", "sysretq"]),
    ],
)
def test_instructions_are_told_apart(
    library: ctypes.CDLL, kind: str, instructions: list[str], tmp_path: Path
) -> None:
    for instruction in instructions:
        code = assemble(instruction, tmp_path)
        assert KINDS[library.decode_kind(code, len(code))] == kind, instruction


@pytest.mark.parametrize(
    ("instruction", "marker"),
    [
        ("nopl 0x46466500(%rax)", "watch"),
        ("nopl 0x46466503(%rax)", "report"),
        ("nopl 0x46466505(%rax)", "none"),
        ("{disp32} nopl 0(%rax)", "none"),
        ("lea 0x46466501(%rax), %rax", "none"),
    ],
)
def test_padding_is_no_marker(
    library: ctypes.CDLL, instruction: str, marker: str, tmp_path: Path
) -> None:
    code = assemble(instruction, tmp_path)
    assert MARKERS[library.decode_marker(code, len(code))] == marker


@pytest.mark.parametrize(
    ("ranges", "count"),
    [
        ([(0, 8), (56, 8), (0, 1)], 1),
        ([(60, 8)], 2),
        ([(2**64 - 8, 8)], 1),
        ([(0, 1 << 20), (1 << 19, 1 << 20)], 3 << 13),
    ],
)
def test_a_line_counts_once(
    library: ctypes.CDLL, ranges: list[tuple[int, int]], count: int
) -> None:
    lines = Lines()
    for address, size in ranges:
        library.add_lines(lines, address, size)
    assert library.take_lines(lines) == count
    assert library.take_lines(lines) == 0


def batch(calls: int, returns: int, data_lines: int = 40) -> str:
    counts = f"stac=8 fences=4 returns={returns} strings=0 code_lines=80 data_lines={data_lines}"
    return f"events: calls={calls} {counts}\n"


def test_one_row_repeats_the_chosen_calls() -> None:
    row = events.row(rows.select(ALL, ["null", "call-pipe-64", "call-execve-1x16"]))
    assert row
    assert row.events_of == ("call-pipe-64", "call-execve-1x16")
    assert str(paths.OUTPUT / "arguments") in row.needs
    assert events.row(rows.select(ALL, ["null"])) is None


def test_each_count_is_the_least_of_its_batches_per_call() -> None:
    output = batch(4, 90) + batch(4, 42, 44) + batch(4, 50) + batch(1, 7) * 3
    assert events.parse(output, ("a", "b")) == {
        "a": Events(stac=2, fences=1, returns=10.5, strings=0, code_lines=20, data_lines=10),
        "b": Events(stac=8, fences=4, returns=7, strings=0, code_lines=80, data_lines=40),
    }


@pytest.mark.parametrize(
    ("output", "status", "reason"),
    [
        (batch(1, 7) * 2, 0, "2 of 3 batches"),
        (batch(1, 7) * 2 + batch(1, 0), 0, "did not see the kernel"),
        ("it failed\n" + batch(1, 7) * 3, 1, "status 1: it failed$"),
        (batch(1, 7) * 3, 0, "fetches did not rise"),
    ],
)
def test_events_are_refused_unless_the_calls_were_seen(
    output: str, status: int, reason: str
) -> None:
    row = events.row(rows.select(ALL, ["call-ioctl"]))
    assert row
    with pytest.raises(Error, match=reason):
        checks.counted_events(row, Block(row.id, output, status), Config.ENFORCING)


def test_the_table_shows_what_the_module_adds(tmp_path: Path) -> None:
    seen = {
        Config.HOOKED: Events(1, 0, 9, 2, 30, 12),
        Config.ENFORCING: Events(2, 1, 12, 1, 37, 12),
    }
    run = Results(COUNTED, rows={"call-ioctl": RowResult("calls", "call", events=seen)})
    run.save(tmp_path / "r.json", [])
    line = tables.TABLES["events"][1](results.load(tmp_path / "r.json")).splitlines()[-1]
    cells = [cell.strip() for cell in line.strip("|").split("|")]
    assert cells == ["call-ioctl", "+1 (1)", "+1 (0)", "+3 (9)", "-1 (2)", "+7 (30)", "+0 (12)"]


def test_the_results_say_why_qemu_counted_nothing(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    emulator = tmp_path / "qemu"
    emulator.write_text("#!/bin/sh\necho '-plugin: invalid option' >&2\nexit 1\n")
    emulator.chmod(0o755)
    monkeypatch.setenv("FIRSTFETCH_QEMU", str(emulator))
    Results(COUNTED, plugin_refusal=qemu_plugin.refusal()).save(tmp_path / "r.json", [])
    report = tables.report(results.load(tmp_path / "r.json"))
    assert "**Not counted.** QEMU cannot load the plugin: `-plugin: invalid option`" in report
