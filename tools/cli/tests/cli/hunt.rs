// SPDX-License-Identifier: GPL-2.0

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use crate::machine::Machine;
use crate::report::{PAIRS, READ_BACKS};

const OLD: &str = "5\t0\t0\tx86_64:16\told+0x1/0x9 [a]\told+0x2/0x9 [a]\n";

fn machine() -> Machine {
    let machine = Machine::loaded();
    machine.set("report", "off [changed] all");
    machine.write(PAIRS, OLD);
    machine.write(READ_BACKS, "");
    machine
}

fn assert_restored(machine: &Machine) {
    assert_eq!(
        [machine.get("mode"), machine.get("report")],
        ["enforce\n", "changed\n"]
    );
}

/// Returns once the workload is running.
fn start(machine: &Machine) -> Child {
    let workload = "echo ready; exec >&- 2>&-; while kill -0 $PPID; do sleep 0.1; done";
    let mut command = machine.command(&["hunt", "--", "sh", "-c", workload]);
    let mut hunt = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(hunt.stderr.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    assert_eq!((&*line, &*machine.get("mode")), ("ready\n", "detect\n"));
    hunt
}

#[test]
fn lists_what_the_workload_added() {
    let machine = machine();
    let rows = OLD.replace("old", "new") + &OLD.replace("old", "other").replace("[a]", "[b]");
    let script = format!(
        "echo noise; printf '{rows}' >>{}",
        machine.path(PAIRS).display()
    );
    let outcome = machine.run(&[
        "hunt", "--module", "a", "--check", "--", "sh", "-c", &script,
    ]);
    assert_eq!(outcome.code, 3, "{}", outcome.stderr);
    assert!(outcome.stdout.starts_with("new / new in ioctl: 5 seen"));
    assert!(outcome.stdout.ends_with("\n1 new pair of call sites.\n"));
    assert!(outcome.stderr.contains("noise") && outcome.stderr.contains("FIRSTFETCH_PROVOKE"));
    assert_restored(&machine);
}

#[test]
fn provokes_nothing_without_the_flag() {
    let machine = machine();
    machine.set("provoke", "off");
    let script = format!("printf '{OLD}' >>{}", machine.path(PAIRS).display());
    let outcome = machine.run(&["hunt", "--", "sh", "-c", &script]);
    assert!(outcome.stdout.contains("old / old in ioctl: 5 seen"));
    assert!(outcome.stderr.contains("pass --disposable"));
}

#[test]
fn a_pair_that_crashed_the_machine_counts_even_if_it_does_not_return() {
    let machine = machine();
    let crash = r#"{"verdict": "kernel_complained", "seed": 0, "runs": 1, "partial": false}"#;
    machine.write("journal", format!(r#"{{"a+0x1/b+0x2": {crash}}}"#));
    let journal = format!("--journal={}", machine.path("journal").display());
    let outcome = machine.run(&["hunt", "--check", "--disposable", &journal, "true"]);
    assert_eq!(outcome.code, 1);
    assert!(outcome
        .stderr
        .contains("a+0x1/b+0x2 was seen before a crash"));
    assert!(!machine.path("journal").exists());
}

#[test]
fn restores_the_knobs_after_a_failure() {
    let machine = machine();
    machine.fails(&["hunt", "--", "/no/such/program"], "cannot run");
    assert_restored(&machine);
    assert!(machine
        .run(&["hunt", "--timeout", "50ms", "sleep", "600"])
        .stderr
        .contains("timed out"));
    assert_restored(&machine);
}

#[test]
fn restores_the_knobs_after_any_signal() {
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        let machine = machine();
        let mut hunt = start(&machine);
        machine.fails(&["hunt", "true"], "another hunt is running");
        // SAFETY: It takes no pointer, and the process is our child, not yet waited for.
        unsafe { libc::kill(hunt.id() as i32, signal) };
        // The guardian has this pipe too, until it has done its work.
        hunt.stderr
            .take()
            .unwrap()
            .read_to_end(&mut Vec::new())
            .unwrap();
        assert!(!hunt.wait().unwrap().success());
        assert_restored(&machine);
    }
}

#[test]
fn changes_nothing_on_a_locked_machine() {
    let machine = machine();
    machine.set("lock", "1");
    let before = machine.snapshot();
    machine.fails(&["hunt", "true"], "locked");
    assert_eq!(machine.snapshot(), before);
}
