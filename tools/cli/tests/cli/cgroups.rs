// SPDX-License-Identifier: GPL-2.0

//! The `exempt_cgroups` knob.

use serde_json::json;

use crate::machine::Machine;

const FILE: &str = "etc/modprobe.d/firstfetch.conf";
const UNIT: &str = r"/system.slice/a\x2db.service";

#[test]
fn they_count_as_exemptions() {
    let machine = Machine::loaded();
    machine.ok(&["set", "exempt_cgroups=/a/,/b", "exempt_cgroups-=0::/b"]);
    assert_eq!(machine.get("exempt_cgroups"), "/a\n");
    assert!(machine.ok(&["status", "--check"]).contains("except for /a"));
    assert_eq!(machine.run(&["status", "--check", "--strict"]).code, 3);
    let metrics = machine.ok(&["metrics"]);
    assert!(metrics.contains(r#"firstfetch_exemptions{knob="exempt_cgroups"} 1"#));
    machine.fails(&["set", "exempt_cgroups=a.service"], "/proc/PID/cgroup");
}

#[test]
fn a_backslash_survives_modprobe() {
    let machine = Machine::loaded();
    machine.set("exempt_cgroups", UNIT);
    machine.ok(&["save"]);
    let file = machine.path(FILE);
    let check = ["check", file.to_str().unwrap()];
    assert_eq!(
        machine.json(&check)["knobs"]["exempt_cgroups"],
        json!([UNIT])
    );

    machine.write(FILE, format!("options firstfetch exempt_cgroups={UNIT}\n"));
    let typed = machine.run(&check);
    assert_eq!(typed.code, 3);
    assert!(typed.stdout.contains("backslash"), "{}", typed.stdout);
}
