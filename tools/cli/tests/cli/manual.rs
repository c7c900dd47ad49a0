// SPDX-License-Identifier: GPL-2.0

use std::process::Command;

use crate::machine::Machine;

#[test]
fn the_man_page_covers_commands_options_and_knobs() {
    let page = Machine::unhooked().ok(&["man"]);
    for part in [
        ".TH firstfetch 8",
        ".SS selftest",
        ".SS apply",
        r"\-\-cgroup",
        ".SS watch",
        ".SS hunt",
        ".SS save",
        ".SS check",
        ".SS metrics",
        r"\-\-duration",
        "exempt_syscalls",
        "EXIT",
    ] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn bash_completes_a_knob() {
    let script = Machine::unhooked().ok(&["completions", "bash"])
        + "COMP_WORDS=(firstfetch set tra); COMP_CWORD=2; _firstfetch firstfetch tra set\n\
           echo \"${COMPREPLY[*]}\"";
    let output = Command::new("bash").args(["-c", &script]).output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "tracers=off tracers=on\n"
    );
}

#[test]
fn other_shells() {
    for shell in ["zsh", "fish"] {
        assert!(Machine::unhooked()
            .ok(&["completions", shell])
            .contains("vmlinux"));
    }
}
