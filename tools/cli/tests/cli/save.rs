// SPDX-License-Identifier: GPL-2.0

use std::fs;
use std::os::unix::fs::symlink;

use crate::machine::Machine;

const FILE: &str = "etc/modprobe.d/firstfetch.conf";

/// A machine with the default settings, but for its mode.
fn detecting() -> Machine {
    let machine = Machine::loaded();
    machine.set("pin_limit", "65536");
    machine.set("tree_threshold", "256");
    machine.set("mode", "off [detect] enforce");
    machine
}

fn stored(machine: &Machine) -> String {
    fs::read_to_string(machine.path(FILE)).unwrap()
}

#[test]
fn only_the_options_change() {
    const NEW: &str = "options firstfetch mode=detect";
    for (old, expected) in [
        ("", format!("{NEW}\n")),
        ("# a\r\n# b", format!("# a\r\n# b\n{NEW}\n")),
        ("# a \\", format!("# a \\\n\n{NEW}\n")),
        (
            "# a\noptions firstfetch \\\n mode=off\noptions b c\noptions firstfetch lock\n# d\n",
            format!("# a\n{NEW} lock=0\noptions b c\n# d\n"),
        ),
        (
            "options firstfetch mode=enforce # until May: mode=off\n",
            format!("# until May: mode=off\n{NEW}\n"),
        ),
        (
            "options firstfetch dyndbg=+p lokc=1 max_bytes=1.5G",
            format!("{NEW} max_bytes=67108864 dyndbg=+p\n"),
        ),
    ] {
        let machine = detecting();
        machine.write(FILE, old);
        assert_eq!(machine.json(&["save"])["changed"], true);
        assert_eq!(stored(&machine), expected);
        assert_eq!(machine.json(&["save"])["changed"], false);
        machine.ok(&["check", machine.path(FILE).to_str().unwrap()]);
    }
}

#[test]
fn the_next_boot_gets_what_is_in_effect() {
    let machine = Machine::loaded();
    machine.set("exempt_syscalls", "1,i386:4");
    machine.set("suppress", "a/b,c.cold/d");
    machine.set("lock", "1");
    machine.write(
        "etc/modprobe.d/early.conf",
        "options firstfetch report=all\n",
    );
    machine.ok(&["save"]);
    let next: serde_json::Value =
        serde_json::from_str(&machine.run(&["check", "--json"]).stdout).unwrap();
    assert_eq!(next["knobs"], machine.json(&["status"])["knobs"]);
}

#[test]
fn says_what_to_run_next_and_what_it_left_out() {
    let machine = detecting();
    machine.write(FILE, "options firstfetch lokc=1\n");
    assert!(machine
        .run(&["save"])
        .stderr
        .contains("left out \"lokc=1\""));
    assert!(machine.ok(&["save"]).contains("rebuild any initramfs"));
    machine.write("usr/bin/dracut", "");
    assert!(machine.ok(&["save"]).contains("run 'dracut --force"));
}

#[test]
fn a_link_stays_a_link() {
    let machine = detecting();
    machine.write("etc/modprobe.d/kept", "# a\n");
    symlink("kept", machine.path(FILE)).unwrap();
    machine.ok(&["save"]);
    assert!(machine.path(FILE).is_symlink());
    assert_eq!(stored(&machine), "# a\noptions firstfetch mode=detect\n");

    fs::remove_file(machine.path("etc/modprobe.d/kept")).unwrap();
    machine.fails(&["save"], "No such file");
    assert!(machine.path(FILE).is_symlink());
}

#[test]
fn a_refusal_changes_nothing() {
    for (path, contents, cause) in [
        (
            "etc/modprobe.d/z.conf",
            "options firstfetch mode=off\n",
            "/etc/modprobe.d/z.conf:1 sets it later",
        ),
        (
            "proc/cmdline",
            "firstfetch.mode=off\n",
            "/proc/cmdline sets",
        ),
        ("proc/cmdline", "firstfetch=off\n", "would store mode=off"),
        (FILE, "#\0 \0a\0\n\0", "UTF-16"),
    ] {
        let machine = detecting();
        machine.write(FILE, "# a\n");
        machine.write(path, contents);
        let before = stored(&machine);
        machine.fails(&["save"], cause);
        assert_eq!(stored(&machine), before);
    }
    Machine::hooked().fails(&["save"], "not loaded");
}
