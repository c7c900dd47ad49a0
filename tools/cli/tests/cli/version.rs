// SPDX-License-Identifier: GPL-2.0

//! The command with a module of another version.

use std::fs;

use crate::check_boot::installed;
use crate::machine::Machine;
use crate::report::{PAIRS, READ_BACKS};

const OURS: &str = env!("CARGO_PKG_VERSION");
const STORED: &str = "etc/modprobe.d/firstfetch.conf";

/// Those that give an account of all the settings.
const ACCOUNTS: [&[&str]; 4] = [
    &["status"],
    &["status", "--check", "--strict"],
    &["metrics"],
    &["save"],
];

fn running(version: &str) -> Machine {
    let machine = installed().with_module();
    machine.set("version", version);
    machine
}

fn both(version: &str) -> String {
    format!("the loaded module is version {version}, but this command is version {OURS}")
}

fn remove(machine: &Machine, file: &str) {
    fs::remove_file(machine.path("sys/kernel/firstfetch").join(file)).unwrap();
}

#[test]
fn the_same_version_is_not_mentioned() {
    for args in ACCOUNTS
        .into_iter()
        .chain([&["set", "mode=off"][..], &["check"]])
    {
        let outcome = installed().with_module().run(args);
        assert_eq!((outcome.code, &*outcome.stderr), (0, ""), "{args:?}");
        assert!(!outcome.stdout.contains("this command"), "{args:?}");
    }
}

#[test]
fn the_knobs_and_counters_still_work_with_a_note() {
    for version in ["0.1.0", "99.0.0"] {
        let machine = running(version);
        for args in ACCOUNTS.into_iter().chain([&["set", "mode=off"][..]]) {
            let outcome = machine.run(args);
            assert_eq!(outcome.code, 0, "{args:?}: {}", outcome.stderr);
            assert_eq!(
                outcome.stderr.matches(&both(version)).count(),
                1,
                "{args:?}"
            );
        }
        assert_eq!(machine.get("mode"), "off\n");
        assert_eq!(machine.run(&["status", "--check"]).code, 3);
        assert_eq!(machine.json(&["status"])["version"], version);
        let info = format!("firstfetch_info{{version=\"{version}\"}} 1");
        assert!(machine.ok(&["metrics"]).contains(&info));
    }
}

#[test]
fn a_table_is_read_with_a_note_if_it_parses() {
    let machine = running("0.1.0");
    machine.set("report", "off changed [all]");
    for table in [PAIRS, READ_BACKS] {
        machine.write(table, "");
    }
    let outcome = machine.run(&["report"]);
    assert_eq!(outcome.code, 0, "{}", outcome.stderr);
    assert!(outcome.stderr.contains(&both("0.1.0")));

    machine.write(PAIRS, "a row\tof another format\n");
    for args in [
        &["report"][..],
        &["report", "--check"],
        &["profile"],
        &["watch"],
        &["hunt", "--", "true"],
    ] {
        machine.fails(args, &both("0.1.0"));
    }
}

#[test]
fn no_module_is_no_mismatch() {
    for command in ["report", "profile", "watch"] {
        let outcome = installed().run(&[command]);
        assert_eq!(outcome.code, 1, "{command}");
        assert!(!outcome.stderr.contains("version"), "{}", outcome.stderr);
    }
}

#[test]
fn a_knob_that_only_one_side_has_is_put_down_to_the_versions() {
    let (older, newer) = (running("0.1.0"), running("99.0.0"));
    remove(&older, "exempt_cgroups");
    older.fails(&["set", "exempt_cgroups=/a"], &both("0.1.0"));
    newer.set("exempt_users", "1000");

    for (machine, version, knob) in [
        (older, "0.1.0", "exempt_cgroups"),
        (newer, "99.0.0", "exempt_users"),
    ] {
        let stored = fs::read(machine.path(STORED)).unwrap();
        for args in ACCOUNTS {
            machine.fails(args, &both(version));
            machine.fails(args, knob);
        }
        assert_eq!(fs::read(machine.path(STORED)).unwrap(), stored);
        let verdict = machine.ok(&["check"]);
        assert!(verdict.contains(&both(version)) && verdict.contains("not compared"));
        machine.ok(&["set", "mode=off"]);
    }
}

#[test]
fn check_still_compares_and_still_finds_problems() {
    let machine = running("0.1.0");
    let verdict = machine.ok(&["check"]);
    assert!(verdict.contains(&format!("note: {}", both("0.1.0"))));
    assert!(verdict.contains("not after a reboot"), "{verdict}");

    machine.write(STORED, "options firstfetch mode=on\n");
    let outcome = machine.run(&["check"]);
    assert_eq!(outcome.code, 3);
    assert!(outcome.stdout.contains(&both("0.1.0")));
}

#[test]
fn a_module_without_a_version_is_of_another() {
    let machine = installed().with_module();
    remove(&machine, "version");
    let message = format!("shows no version, but this command is version {OURS}");
    for command in ["status", "metrics", "report"] {
        machine.fails(&[command], &message);
    }
    assert!(machine.ok(&["check"]).contains(&message));
}

#[test]
fn an_error_is_still_one_json_object() {
    let machine = running("0.1.0");
    remove(&machine, "exempt_cgroups");
    let stderr = machine.run(&["status", "--json"]).stderr;
    let error: serde_json::Value = serde_json::from_str(&stderr).unwrap();
    assert!(error["error"].as_str().unwrap().contains(&both("0.1.0")));
}
