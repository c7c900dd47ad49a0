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
    machine.fails(&["set", "exempt_cgroups=a"], "/proc/PID/cgroup");
}

fn with_cgroups(mount: &str, paths: &[&str]) -> Machine {
    let machine = Machine::loaded();
    for path in paths.iter().chain(&[""]) {
        machine.write(&format!("sys/fs/{mount}{path}/cgroup.procs"), "");
    }
    machine
}

#[test]
fn a_unit_stands_for_its_cgroup() {
    let running = "/web.slice/web-front.slice/nginx.service";
    let decoy = "/user.slice/user-7.slice/user@7.service/app.slice/idle.service";
    for mount in ["cgroup", "cgroup/unified"] {
        let machine = with_cgroups(mount, &[running, decoy]);
        for (typed, path) in [
            ("nginx.service", running),
            ("\u{feff}\"nginx.service\"\r\n", running),
            (r#"["/a", "idle.service"]"#, "/a,/system.slice/idle.service"),
            ("a-b-c.slice", "/a.slice/a-b.slice/a-b-c.slice"),
            (r"a\\x2db.service", UNIT),
            (
                "serial-getty@ttyS0.service",
                r"/system.slice/system-serial\x2dgetty.slice/serial-getty@ttyS0.service",
            ),
        ] {
            machine.ok(&["set", &format!("exempt_cgroups={typed}")]);
            assert_eq!(machine.get("exempt_cgroups").trim(), path, "{typed}");
        }
        for (typed, fault) in [
            ("-.slice", "whole machine"),
            ("a*.service", "wildcard"),
            ("a.timer", "slash"),
            ("nginx", "needs its suffix"),
        ] {
            machine.fails(&["set", &format!("exempt_cgroups={typed}")], fault);
        }
    }
}

#[test]
fn a_unit_that_has_stopped_can_be_removed() {
    let machine = with_cgroups("cgroup", &[]);
    machine.set(
        "exempt_cgroups",
        "/web.slice/a.service,/web.slice/data.service",
    );
    machine.ok(&["set", "exempt_cgroups-=a.service"]);
    assert_eq!(machine.get("exempt_cgroups"), "/web.slice/data.service\n");
}

/// `selftests/controls/cli_test.sh` has the notes that depend on who owns a cgroup.
#[test]
fn a_doubtful_entry_gets_a_note_once() {
    for (path, note) in [
        ("/system.slice/typo.service", "does not exist"),
        ("/user.slice", "on request"),
        ("/user.slice/user-7.slice", "on request"),
        ("/system.slice", "on request"),
        ("cron.service", "on request"),
    ] {
        let machine = with_cgroups("cgroup", &[]);
        let set = ["set", &format!("exempt_cgroups+={path}")];
        let first = machine.run(&set);
        assert!(
            first.code == 0 && first.stderr.contains(note),
            "{}",
            first.stderr
        );
        assert_eq!(machine.run(&set).stderr, "");

        machine.ok(&["save"]);
        let check = machine.run(&["check"]).stdout;
        assert!(
            check
                .lines()
                .any(|it| it.contains("note: ") && it.contains(note)),
            "{check}"
        );
    }
    let unmounted = Machine::loaded().run(&["set", "exempt_cgroups=/a"]);
    assert!(unmounted.stderr.contains("cannot tell"));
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
