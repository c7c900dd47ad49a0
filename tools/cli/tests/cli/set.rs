// SPDX-License-Identifier: GPL-2.0

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::machine::Machine;

#[test]
fn values_as_people_type_them() {
    for (argument, knob, written) in [
        ("mode=detect", "mode", "detect"),
        (" Mode = DETECT \r\n", "mode", "detect"),
        ("\u{feff}mode=\"detect\"", "mode", "detect"),
        ("firstfetch.mode=off", "mode", "off"),
        ("max-bytes=128 MiB", "max_bytes", "134217728"),
        ("buffer_size=8k", "buffer_size", "8192"),
        ("tree_threshold=010", "tree_threshold", "10"),
        ("tracers=yes", "tracers", "on"),
        ("zero_copy=False", "zero_copy", "0"),
        ("lock", "lock", "1"),
        ("Tracers,", "tracers", "on"),
        ("report=0", "report", "off"),
        ("mode='detect',", "mode", "detect"),
        ("\"suppress=\"", "suppress", ""),
        ("suppress=a / b", "suppress", "a/b"),
        (
            "exempt_syscalls=x32:ioctl, WRITE,0,",
            "exempt_syscalls",
            "0,1,x32:514",
        ),
        (
            "exempt_syscalls=all:writev",
            "exempt_syscalls",
            "20,i386:146,x32:516",
        ),
    ] {
        let machine = Machine::loaded();
        machine.set("report", "off changed [all]");
        machine.set("suppress", "x/y");
        machine.ok(&["set", argument]);
        assert_eq!(machine.get(knob), format!("{written}\n"), "{argument:?}");
    }
}

#[test]
fn a_bad_argument_changes_nothing() {
    let machine = Machine::loaded();
    let before = machine.snapshot();
    for (bad, advice) in [
        ("mode=on", "off|detect|enforce"),
        ("mode=", "off|detect|enforce"),
        ("mode", "KNOB=VALUE"),
        ("mode='off", "closing quote"),
        ("lokc", "the knobs are"),
        ("lock=", "on or off"),
        ("mode+=off", "not a list"),
        ("version=2", "the knobs are"),
        ("../../x=1", "the knobs are"),
        ("buffer_size=3000", "power of two"),
        ("max_bytes=1.5G", "whole number"),
        ("max_bytes=5G", "256K to 4G"),
        ("exempt_syscalls=write,wrte", "unknown system call \"wrte\""),
        ("report=changed", "twice"),
    ] {
        machine.fails(&["set", "report=all", bad, "lock=1"], advice);
        assert_eq!(machine.snapshot(), before, "{bad}");
    }
}

#[test]
fn lists_can_be_edited_and_cleared() {
    let machine = Machine::loaded();
    machine.set("exempt_syscalls", "0,1");
    let values = machine.json(&[
        "set",
        "exempt_syscalls+=1,i386:open",
        "exempt_syscalls-=read",
    ]);
    assert_eq!(values, json!({"exempt_syscalls": ["write", "i386:open"]}));

    machine.ok(&["set", "exempt_syscalls="]);
    assert_eq!(machine.get("exempt_syscalls"), "\n");
}

#[test]
fn what_it_prints_can_be_set() {
    let machine = Machine::loaded();
    machine.ok(&["set", "exempt_syscalls=all:write,1000", "max_bytes=300000"]);
    let knobs = machine.json(&["status"])["knobs"].clone();

    for (name, value) in knobs.as_object().unwrap() {
        let line = machine.ok(&["set", &format!("{name}={value}")]);
        assert_eq!(machine.json(&["set", &line]), json!({name: value}));
    }
}

#[test]
fn the_lock_is_written_last() {
    // With both names on one file, the later write is the one that stays.
    let machine = Machine::loaded();
    let link = machine.path("sys/kernel/firstfetch/tree_threshold");
    fs::remove_file(&link).unwrap();
    symlink("lock", link).unwrap();

    machine.ok(&["set", "lock=1", "tree_threshold=7"]);
    assert_eq!(machine.get("lock"), "1\n");
}

#[test]
fn locked() {
    let machine = Machine::loaded();
    machine.set("lock", "1");
    let before = machine.snapshot();
    for (arguments, kept) in [
        (["mode=off", "lock"], "mode=enforce"),
        (["mode=enforce", "lock=0"], "lock=1"),
        (["lock", "exempt_syscalls+=write"], "exempt_syscalls=(none)"),
    ] {
        let advice = format!("locked until reboot, with {kept}");
        machine.fails(&[&["set"], &arguments[..]].concat(), &advice);
        assert_eq!(machine.snapshot(), before);
    }
}

#[test]
fn asking_for_what_is_in_effect_succeeds_and_writes_nothing() {
    for lock in ["0", "1"] {
        let machine = Machine::loaded();
        machine.set("lock", lock);
        machine.set("exempt_syscalls", "0,1");
        machine.set("suppress", "a/b,c/d");
        let before = machine.snapshot();
        for argument in [
            &format!("lock={lock}"),
            "Mode=ENFORCE",
            "max_bytes=64 MiB",
            "tracers=no",
            "exempt_syscalls=write,read",
            "exempt_syscalls+=write",
            "exempt_syscalls-=open",
            "suppress=c / d, a / b",
            "exempt_cgroups=(none)",
        ] {
            machine.ok(&["set", argument]);
            assert_eq!(machine.snapshot(), before, "{argument}");
        }
        let values = machine.json(&["set", "mode=enforce", "suppress-=a/b", "suppress+=a/b"]);
        let expected = json!({"mode": "enforce", "suppress": ["a/b", "c/d"]});
        assert_eq!(values, expected);
    }
}

#[test]
fn booted_off() {
    let machine = Machine::booted_off();
    let before = machine.snapshot();
    machine.fails(&["set", "report=all", "mode=enforce"], "firstfetch=off");
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn an_error_does_not_echo_terminal_escapes() {
    let stderr = Machine::loaded().run(&["set", "mode=\x1b[2J\nfake"]).stderr;
    assert!(!stderr.trim_end().contains(char::is_control), "{stderr:?}");
}
