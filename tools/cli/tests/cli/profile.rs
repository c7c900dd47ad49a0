// SPDX-License-Identifier: GPL-2.0

use serde_json::json;

use crate::machine::Machine;

const PROFILE: &str = "sys/kernel/debug/firstfetch/profile";

fn machine() -> Machine {
    let machine = Machine::loaded();
    machine.set("profile", "off [on]");
    machine.write(
        PROFILE,
        "# header\n\
         request calls=1 ranges=2 bytes=900 double_fetches=1 memory=3 peak_memory=3 \
         ranges_hist=0,0,1 size_hist=0,0,0,0,0,0,0,0,0,2 memory_hist=0,0,1\n\
         x86_64:1 calls=3 ranges=3 bytes=12 double_fetches=0 memory=3 peak_memory=1 \
         ranges_hist=0,3 size_hist=0,0,0,3 memory_hist=0,3\n",
    );
    machine
}

#[test]
fn table_and_histograms() {
    let text = machine().ok(&["profile"]);
    let lines: Vec<_> = text
        .lines()
        .map(|l| l.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        lines[1..4],
        [
            "write 3 3 12 0 1",
            "request 1 2 900 1 3",
            "total 4 5 912 1 3"
        ]
    );
    assert_eq!(lines[5], "Ranges per call");
    assert_eq!(lines[6], format!("1 3 75.0% {}", "#".repeat(40)));
}

#[test]
fn top_keeps_the_whole_total() {
    let profile = machine().json(&["profile", "--sort=bytes", "--top=1"]);
    assert_eq!(profile["syscalls"].as_array().unwrap().len(), 1);
    assert_eq!(profile["syscalls"][0]["syscall"], "request");
    assert_eq!(profile["total"]["calls"], 4);
}

#[test]
fn one_system_call() {
    let machine = machine();
    let total = &machine.json(&["profile", "write"])["total"];
    assert_eq!(
        total["bytes_per_range"],
        json!([{"min": 4, "max": 7, "count": 3}])
    );
    assert_eq!(machine.json(&["profile", "request"])["total"]["calls"], 1);
    assert_eq!(
        machine.ok(&["profile", "read"]),
        "No fetches have been profiled.\n"
    );
    machine.fails(&["profile", "wrte"], "unknown system call");
}

#[test]
fn switched_off() {
    let machine = machine();
    machine.set("profile", "[off] on");
    assert!(machine.ok(&["profile"]).contains("write"));
    machine.write(PROFILE, "# header\n");
    machine.fails(&["profile"], "set profile=on");
}
