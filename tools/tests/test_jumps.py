# SPDX-License-Identifier: GPL-2.0
"""The build's check that a quick step leaves by jumps alone."""

import subprocess
from pathlib import Path

import pytest

QUICK = Path(__file__).resolve().parents[2] / "module/sys/hook/quick"
STEP = "_RINv4main3sys4hook5quick4copy11repeat_step"
JUMP = " 1: jmp 0x6 <other+0x6>\n  2: R_X86_64_PLT32 firstfetch_copy_slow-0x4\n"


def make(tmp_path, code):
    """Runs the rule as Kbuild does, with `code` as the disassembly. Returns whether it passed."""
    (tmp_path / "module/sys/hook/quick").mkdir(parents=True)
    (tmp_path / "module/main.o").write_text(f"0 <other>:\n{code}\n40 <{STEP}>:\n 40: retq\n")
    (tmp_path / "Makefile").write_text(
        f"obj := {tmp_path}\nsrc := {QUICK.parents[3]}\nOBJDUMP := sh -c 'cat $$2'\n"
        "if_changed = set -e; $(cmd_$(1)); true\n"
        f"include {QUICK}/jumps.mk\nFORCE:\n"
    )
    checked = tmp_path / "module/sys/hook/quick/jumps.checked"
    status = subprocess.run(["make", "-sC", tmp_path, checked], check=False).returncode
    assert checked.exists() == (status == 0)
    return status == 0


@pytest.mark.parametrize(
    "code",
    [
        JUMP,
        JUMP + f" 6: jmp 0x40 <{STEP}>",
        # Before it is relocated, a call seems to go to the next function.
        JUMP + f" 3b: callq 0x40 <{STEP}>\n  3c: R_X86_64_PLT32 __stack_chk_fail-0x4",
        " 0: b 0x0 <other>\n  0: R_AARCH64_JUMP26 firstfetch_word_slow",
    ],
)
def test_jumps_pass(tmp_path, code):
    assert make(tmp_path, code)


@pytest.mark.parametrize(
    "code",
    [
        " 0: retq",
        JUMP.replace("jmp", "callq"),
        JUMP + f" 6: callq 0x40 <{STEP}>",
        JUMP + f" 6: callq 0x40 <{STEP}>\n b: retq",
        JUMP + " 8: bl 0x8 <other+0x8>\n  8: R_AARCH64_CALL26 firstfetch_string_slow",
    ],
)
def test_a_call_or_no_jump_at_all_fails_the_build(tmp_path, code):
    assert not make(tmp_path, code)
