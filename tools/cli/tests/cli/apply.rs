// SPDX-License-Identifier: GPL-2.0

use serde_json::json;

use crate::machine::Machine;

const FILE: &str = "etc/modprobe.d/firstfetch.conf";

fn storing(options: &str) -> Machine {
    let machine = Machine::loaded();
    machine.write(FILE, format!("options firstfetch {options}\n"));
    machine
}

#[test]
fn each_knob_gets_what_a_reboot_would_give_it() {
    let machine = storing("mode=detect exempt_syscalls=\"write, read\"\r");
    machine.write("usr/lib/modprobe.d/z.conf", "options firstfetch report=all");
    machine.write("proc/cmdline", "ro firstfetch.max_bytes=1MB\n");
    let changed = json!({
        "mode": "detect",
        "exempt_syscalls": ["read", "write"],
        "report": "all",
        "max_bytes": 1 << 20,
        "pin_limit": 65536,
        "tree_threshold": 256,
    });
    assert_eq!(machine.json(&["apply"])["changed"], changed);
    assert_eq!(machine.get("max_bytes"), "1048576\n");
    assert!(machine.ok(&["apply"]).contains("in effect already"));
}

#[test]
fn a_file_counts_alone() {
    let machine = storing("report=all");
    machine.write("other", "options firstfetch mode=off\n");
    machine.ok(&["apply", machine.path("other").to_str().unwrap()]);
    assert_eq!(machine.get("mode"), "off\n");
    assert_eq!(machine.get("report"), "[off] changed all\n");
    machine.fails(&["apply", "/no/such/file"], "/no/such/file");
}

#[test]
fn a_problem_changes_nothing() {
    for (options, message, can_force) in [
        ("report=all max_bytes=1.5G", "fails the load", false),
        ("report=all lokc=1", "did you mean lock", true),
        (
            "report=all mode=off lock",
            "leaves the machine unprotected",
            true,
        ),
    ] {
        let machine = storing(options);
        let before = machine.snapshot();
        machine.fails(&["apply"], message);
        assert_eq!(machine.snapshot(), before);

        let forced = machine.run(&["apply", "--force"]);
        assert!(forced.stderr.contains(message));
        assert_eq!(forced.code == 0, can_force, "{options}");
        assert_eq!(machine.get("report") == "all\n", can_force);
    }
}

#[test]
fn under_the_lock_only_what_is_in_effect_succeeds() {
    let machine = storing("lock");
    machine.ok(&["apply"]);
    assert_eq!(machine.get("lock"), "1\n");
    machine.ok(&["apply"]);
    machine.write(FILE, "options firstfetch lock report=all\n");
    machine.fails(&["apply"], "locked until reboot");
}

#[test]
fn it_needs_a_module_whose_knobs_it_knows() {
    Machine::hooked().fails(&["apply"], "not loaded");
    Machine::booted_off().fails(&["apply"], "firstfetch=off");
    let machine = storing("report=all");
    machine.set("exempt_users", "7");
    machine.fails(&["apply"], "exempt_users");
}
