# SPDX-License-Identifier: GPL-2.0
"""The rows, their parsers and the checks that a row did its work."""

import subprocess

import pytest

from harness.bench import checks, image, parsers, profile, rows, transcript
from harness.bench.model import Config, Method
from harness.bench.results import Memory, Rates
from harness.bench.targets import GROUP_SIZES
from harness.bench.transcript import Block
from harness.host import Error

COUNTED = Method.INSTRUCTIONS
ALL = rows.all_rows(COUNTED)
ROWS = {row.id: row for row in ALL}
STAT = "Simple stat: 2.8000 microseconds\n"


def counters(fetches: int, refused: int = 0) -> str:
    return f"counter:fetches={fetches}\ncounter:refused={refused}\n"


def test_ids_are_unique_and_baselines_exist() -> None:
    assert len(ROWS) == len(ALL)
    assert {row.baseline for row in ALL if row.baseline} <= ROWS.keys()


@pytest.mark.parametrize(("group", "size"), GROUP_SIZES.items())
def test_lmbench_has_all_its_rows(group: str, size: int) -> None:
    assert len(rows.select(ALL, [group])) == size


@pytest.mark.parametrize("method", Method)
def test_scripts_are_valid_shell(method: Method) -> None:
    scripts = "".join(image.row_script(row, method) for row in rows.all_rows(method))
    subprocess.run(["sh", "-n"], input=scripts, text=True, check=True)


def test_wall_time_has_eleven_runs_and_the_real_clock() -> None:
    for row in rows.select(rows.all_rows(Method.WALL_TIME), ["lmbench"]):
        script = image.row_script(row, Method.WALL_TIME)
        assert "RUNS=11 " in script
        assert "fastclock" not in script


def test_selection_keeps_the_order_and_adds_baselines() -> None:
    chosen = rows.select(ALL, ["bw-pipe:zero_copy=0", "sig-i*ll"])
    assert [row.id for row in chosen] == ["sig-install", "bw-pipe", "bw-pipe:zero_copy=0"]


def test_a_call_s_batch_shrinks_to_fit_its_channel() -> None:
    commands = {
        "call-pipe-64": "pipe 16 1 64",
        "call-pipe-5K": "pipe 6 1 5120",
        "call-pwrite-1M": "pwrite 1 1 1048576",
        "call-sendmmsg-16x64": "sendmmsg 4 16 64",
    }
    for row_id, command in commands.items():
        assert ROWS[row_id].script == f"call {command}"


def test_a_trial_turns_both_its_knobs() -> None:
    script = image.row_script(ROWS["nginx:mode=detect"], COUNTED)
    assert "set_knob mode detect\nset_knob report changed\n" in script


def test_a_setting_is_measured_only_while_nothing_changes() -> None:
    row = ROWS["stat:report=changed"]
    output = f"{counters(5)}counter:changed=1\n{STAT * 5}{counters(9)}counter:changed=3\n"
    with pytest.raises(Error, match="changed rose by 2"):
        checks.figure(row, Block(row.id, output, 0), Config.ENFORCING, COUNTED)


def test_an_unknown_row_is_an_error() -> None:
    with pytest.raises(Error, match="'nul'"):
        rows.select(ALL, ["null", "nul"])


def test_latency_undoes_the_clock_speedup() -> None:
    assert parsers.latency("Pipe latency", 50)("Pipe latency: 400.0000 microseconds") == [8000]


def test_latency_ignores_another_row() -> None:
    assert parsers.latency("Select on 10 fd's")("Select on 10 tcp fd's: 1.2 microseconds") == []


def test_bandwidth_becomes_cost_per_kib() -> None:
    assert parsers.bandwidth("Pipe bandwidth:", 100)("Pipe bandwidth: 10.24 MB/sec") == [1000]


def test_a_request_costs_the_difference_of_two_loads() -> None:
    output = "requests=200\nelapsed=9000 idle=0\nrequests=1200\nelapsed=49000 idle=0\n"
    assert parsers.per_request(output) == [40]
    with pytest.raises(Error, match="pair up"):
        parsers.per_request(output + "requests=200\n")


@pytest.mark.parametrize("totals", ["bytes=30000 errors=1", "bytes=2000 errors=0"])
def test_wrk_must_receive_every_page(totals: str) -> None:
    with pytest.raises(Error, match="wrk got 10 replies"):
        parsers.wrk(3000)(f"requests=10 {totals}\nelapsed=5 idle=0\n")


def test_transcript_gives_only_finished_rows() -> None:
    lines = ["noise\n", "@begin a\r\n", "one\n", "@end 3\n", "@begin b\n", "cut off\n"]
    assert list(transcript.blocks(lines)) == [Block("a", "one", 3)]


def test_a_good_row_yields_a_figure() -> None:
    block = Block("stat", counters(5) + STAT * 5 + counters(900), 0)
    assert checks.figure(ROWS["stat"], block, Config.ENFORCING, COUNTED).value == 2800


@pytest.mark.parametrize(
    ("output", "status", "reason"),
    [
        (counters(5) + STAT * 5 + "no such file\n" + counters(9), 1, "status 1: .*no such file$"),
        (counters(5) + STAT * 4 + counters(9), 0, "4 of 5 runs"),
        (counters(5) + STAT * 4 + STAT.replace("2.8", "0.0") + counters(9), 0, "zero"),
        (counters(5) + STAT * 5 + counters(5), 0, "fetches did not rise"),
        (counters(5) + STAT * 5 + counters(9, refused=2), 0, "refused 2"),
        (counters(5) + STAT * 5 + "elapsed=1000 idle=100\n" + counters(9), 0, "idle"),
    ],
)
def test_a_row_that_did_not_work_yields_none(output: str, status: int, reason: str) -> None:
    with pytest.raises(Error, match=reason):
        checks.figure(ROWS["stat"], Block("stat", output, status), Config.ENFORCING, COUNTED)


@pytest.mark.parametrize(
    ("config", "output"),
    [
        (Config.ENFORCING, ""),
        (Config.ENFORCING, "mode=off [detect] enforce"),
        (Config.HOOKED, "mode=off detect [enforce]"),
    ],
)
def test_a_guest_in_the_wrong_state_is_refused(config: Config, output: str) -> None:
    with pytest.raises(Error, match="the module is"):
        checks.check_boot(Block("boot", output, 0), config)


def test_memory_is_summed_over_system_calls() -> None:
    output = (
        "profile: # syscall calls=N\n"
        "profile: x86_64:1 calls=99 memory=4950 peak_memory=60 memory_hist=0,0,0,0,0,0,99\n"
        "profile: request calls=1 memory=250 peak_memory=250 memory_hist=0,0,0,0,0,0,0,0,1\n"
    )
    assert profile.memory(output) == Memory(calls=100, mean=52, p99=63, peak=250)
    with pytest.raises(Error, match="empty"):
        profile.memory("profile: # syscall\n")


def test_rates_are_shares_of_all_calls():
    lines = (
        "profile: x86_64:59 calls=4 doubled_calls=4\nprofile: x86_64:55 calls=9 doubled_calls=2\n"
    )
    header = "# entries-in-buffer/entries-written: 7/{}   #P:1\n"
    assert profile.rates(header.format(100) + lines) == Rates(100, 13, 6, 4)
    for broken in (lines, header.format(12) + lines, header.format(100)):
        with pytest.raises(Error, match="not counted"):
            profile.rates(broken)
