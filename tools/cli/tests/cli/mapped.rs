// SPDX-License-Identifier: GPL-2.0

//! Pairs of reads of shared pages, in reports, baselines and SARIF.

use serde_json::{json, Value};

use crate::machine::Machine;
use crate::report::PAIRS;

/// Each pair is its field, its two accesses and its two sites.
fn write(machine: &Machine, pairs: &[[&str; 5]]) {
    let site = |name: &str| format!("{name}/0x90");
    let (mut all, mut mapped) = (String::new(), String::new());
    for [field, how, how_again, first, second] in pairs {
        let sites = format!("{}\t{}\n", site(first), site(second));
        all += &format!("2\t0\t0\tx86_64:1\t{sites}");
        if !field.is_empty() {
            mapped += &format!("2\t{field}\t{how}\t{how_again}\t{sites}");
        }
    }
    machine.write(PAIRS, all);
    machine.write("sys/kernel/debug/firstfetch/mapped", mapped);
}

fn machine(pairs: &[[&str; 5]]) -> Machine {
    let machine = Machine::loaded();
    machine.set("mode", "off [detect] enforce");
    write(&machine, pairs);
    machine
}

const THREE_FIELDS: [[&str; 5]; 5] = [
    ["ring.head", "once", "once", "poll+0x1", "take+0x2"],
    ["slot.len", "once", "once", "check+0x1", "log+0x2"],
    ["slot.len", "once", "copy", "check+0x1", "use+0x2"],
    ["?", "plain", "plain", "peek+0x1", "peek+0x2"],
    ["?", "plain", "plain", "peek+0x1", "peek+0x3"],
];

#[test]
fn one_field_is_one_report_and_deliberate_reads_come_last() {
    assert_eq!(
        machine(&THREE_FIELDS).ok(&["report"]),
        "peek / peek in write: 4 seen, in mapped memory\n  \
           first   peek+0x1/0x90    plain read\n  \
           second  peek+0x2/0x90    plain read\n  \
           also    peek+0x3/0x90    plain read\n\n\
         check / use in write: 4 seen, of slot.len in mapped memory\n  \
           first   check+0x1/0x90    READ_ONCE\n  \
           second  use+0x2/0x90      copy\n  \
           also    log+0x2/0x90      READ_ONCE\n\n\
         poll / take in write: 2 seen, of ring.head in mapped memory\n  \
           first   poll+0x1/0x90    READ_ONCE\n  \
           second  take+0x2/0x90    READ_ONCE\n\n\
         3 pairs of call sites.\n"
    );
}

#[test]
fn json_and_sarif_say_the_kind() {
    let machine = machine(&[
        ["", "", "", "a+0x1", "b+0x1"],
        THREE_FIELDS[1],
        THREE_FIELDS[2],
    ]);
    let pairs = &machine.json(&["report"])["pairs"];
    assert_eq!(
        (&pairs[0]["kind"], pairs[0].get("field")),
        (&json!("user"), None)
    );
    assert_eq!(
        [&pairs[1]["kind"], &pairs[1]["field"]],
        ["mapped", "slot.len"]
    );
    assert_eq!(pairs[1]["second"]["access"], "copy");
    assert_eq!(pairs[1]["also"][0]["function"], "log");

    let log: Value = serde_json::from_str(&machine.ok(&["report", "--sarif"])).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][1]);
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&result["ruleId"], &rule["id"]], ["mapped-double-fetch"; 2]);
    assert_eq!(result["relatedLocations"].as_array().unwrap().len(), 2);
    assert_eq!(run["results"][0]["ruleId"], "double-fetch");
}

#[test]
fn a_baseline_accepts_neither_another_read_nor_another_field_nor_another_kind() {
    let machine = machine(&THREE_FIELDS);
    let baseline = machine.path("known.json");
    let baseline = baseline.to_str().unwrap();
    machine.ok(&["report", "--save", baseline]);
    let check = ["report", "--check", "--baseline", baseline];
    machine.ok(&check);

    let one_more = ["slot.len", "once", "plain", "check+0x1", "use+0x3"];
    write(&machine, &[&THREE_FIELDS[..], &[one_more]].concat());
    assert_eq!(machine.run(&check).code, 3);
    for field in ["slot.flags", ""] {
        write(&machine, &[[field, "once", "copy", "check+0x1", "use+0x2"]]);
        assert_eq!(machine.run(&check).code, 3, "{field}");
    }
}

#[test]
fn the_shipped_list_covers_its_fields_in_its_functions_alone() {
    let (field, site) = ("kvm_run.msr.data", "complete_fast_rdmsr+0x1");
    for (field, second, status) in [(field, site, 0), (field, "new+0x1", 3), ("new.x", site, 3)] {
        let machine = machine(&[[field, "plain", "plain", site, second]]);
        let code = machine.run(&["report", "--check"]).code;
        assert_eq!(code, status, "{field} {second}");
    }
}

#[test]
fn the_shipped_list_does_not_hide_a_further_plain_read() {
    let check = |pairs: &[[&str; 5]]| machine(pairs).run(&["report", "--check"]).code;
    let head = |access| ["io_rings.cq.head", "once", access, "a+0x1", "b+0x1"];
    assert_eq!([check(&[head("once")]), check(&[head("plain")])], [0, 3]);

    let [first, second, third] = [1, 2, 3].map(|at| format!("complete_fast_rdmsr+0x{at}"));
    let data = |again| ["kvm_run.msr.data", "plain", "plain", &*first, again];
    assert_eq!(check(&[data(&third)]), 0);
    assert_eq!(check(&[data(&second), data(&third)]), 3);
}
