// SPDX-License-Identifier: GPL-2.0

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use serde_json::{json, Value};

use crate::machine::{Machine, Outcome};

#[test]
fn protected() {
    let machine = Machine::loaded();
    let text = machine.ok(&["status", "--check"]);
    assert!(text.starts_with("This machine is protected"), "{text}");
    assert!(text.contains("max_bytes        64M\n") && text.contains("12345"));

    let status = machine.json(&["status"]);
    assert_eq!(status["protected"], true);
    assert_eq!(status["state"], "enforce");
    assert_eq!(status["knobs"]["max_bytes"], 64 << 20);
    assert_eq!(
        status["stats"],
        json!({"double_fetches": 7, "fetches": 12345})
    );
}

#[test]
fn exemptions_are_named_in_the_first_line() {
    let machine = Machine::loaded();
    machine.set("exempt_syscalls", "1,1000,i386:4,x32:514");
    let text = machine.ok(&["status"]);
    let first = text.lines().next().unwrap();
    assert!(
        first.contains("except for write,1000,i386:write,x32:ioctl"),
        "{first}"
    );
}

#[test]
fn only_a_strict_check_fails_for_an_exemption() {
    let strict = ["status", "--check", "--strict"];
    let machine = Machine::loaded();
    assert_eq!(machine.run(&strict).code, 0);
    machine.set("exempt_syscalls", "i386:4");
    assert_eq!(machine.run(&strict).code, 3);
    assert_eq!(machine.run(&["status", "--check"]).code, 0);
    assert_eq!(machine.run(&["status", "--strict"]).code, 2);
    assert_eq!(Machine::booted_off().run(&strict).code, 3);
}

#[test]
fn what_is_hidden_is_not_called_missing() {
    let hide: [fn(&Machine); 5] = [
        |_| {},
        |machine| fs::create_dir_all(machine.path("sys/kernel")).unwrap(),
        |machine| fs::create_dir_all(machine.path("sys/kernel/firstfetch")).unwrap(),
        |machine| machine.write("proc/kallsyms", ""),
        |machine| {
            machine.write("sys/kernel/uevent_seqnum", "1\n");
            machine.write("proc/modules", "firstfetch 4096 0 - Live 0x0\n");
        },
    ];
    for hide in hide {
        let machine = Machine::loaded();
        fs::remove_dir_all(machine.path("sys")).unwrap();
        hide(&machine);

        let Outcome { code, stdout, .. } = machine.run(&["status", "--check"]);
        assert!(code == 3 && stdout.starts_with("Cannot tell"), "{stdout}");
        let status: Value =
            serde_json::from_str(&machine.run(&["status", "--json"]).stdout).unwrap();
        assert_eq!(status["state"], "hidden");
        assert_eq!(status.get("protected"), Some(&Value::Null));
        machine.fails(&["set", "mode=off"], "cannot be seen");
    }
}

#[test]
fn detect_is_not_protection() {
    let machine = Machine::loaded();
    machine.set("mode", "off [detect] enforce");
    assert!(machine.ok(&["status"]).contains("NOT protected"));
    assert_eq!(machine.run(&["status", "--check"]).code, 3);
}

#[test]
fn booted_off() {
    let machine = Machine::booted_off();
    assert!(machine.ok(&["status"]).contains("firstfetch=off"));
    assert_eq!(machine.json(&["status"])["state"], "booted_off");
}

#[test]
fn every_command_says_what_is_missing() {
    for (machine, state, advice) in [
        (Machine::unhooked(), "unhooked", "no firstfetch hooks"),
        (Machine::hooked(), "not_loaded", "modprobe firstfetch"),
    ] {
        let outcome = machine.run(&["status"]);
        assert_eq!(outcome.code, 3);
        assert!(outcome.stdout.contains(advice));
        let status: Value =
            serde_json::from_str(&machine.run(&["status", "--json"]).stdout).unwrap();
        assert_eq!(
            (&status["state"], &status["protected"]),
            (&json!(state), &json!(false))
        );

        for command in [
            &["set", "mode=off"][..],
            &["watch"],
            &["report"],
            &["profile"],
        ] {
            machine.fails(command, advice);
        }
    }
}

#[test]
fn errors_are_json_too() {
    let outcome = Machine::hooked().run(&["--json", "report"]);
    let error: Value = serde_json::from_str(&outcome.stderr).unwrap();
    assert!(error["error"].as_str().unwrap().contains("modprobe"));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_status() {
    for (machine, args, code) in [
        (Machine::loaded(), &["status"][..], 0),
        (Machine::hooked(), &["status"], 3),
        (Machine::hooked(), &["man"], 0),
        (Machine::hooked(), &["completions", "bash"], 0),
    ] {
        // Shut down, not just dropped: another test's child may hold a copy for a moment.
        let (writer, _reader) = UnixStream::pair().unwrap();
        writer.shutdown(std::net::Shutdown::Write).unwrap();
        let output = machine
            .command(args)
            .stdout(OwnedFd::from(writer))
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &*output.stderr),
            (Some(code), &[][..])
        );
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let machine = Machine::loaded();
    let full = File::create("/dev/full").unwrap();
    let output = machine.command(&["status"]).stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}
