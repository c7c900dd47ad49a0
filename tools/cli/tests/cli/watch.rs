// SPDX-License-Identifier: GPL-2.0

//! What a mock can show. `selftests/controls/cli_test.sh` watches a real kernel.

use std::fs;

use crate::machine::Machine;

#[test]
fn says_why_it_would_see_nothing() {
    Machine::booted_off().fails(&["watch"], "firstfetch=off");

    let machine = Machine::loaded();
    machine.fails(&["watch"], "mount -t tracefs");
    let lockdown = "none integrity [confidentiality]\n";
    machine.write("sys/kernel/security/lockdown", lockdown);
    machine.fails(&["watch"], "lockdown");
    machine.set("mode", "[off] detect enforce");
    machine.fails(&["watch"], "set mode=detect");
}

#[test]
fn removes_its_own_instance_and_those_of_dead_watchers() {
    let machine = Machine::loaded();
    let instances = machine.path("sys/kernel/tracing/instances");
    for name in ["firstfetch-watch-1", "firstfetch-watch-2", "other"] {
        fs::create_dir_all(instances.join(name)).unwrap();
    }
    // A directory that is not empty stands in for an instance that the kernel knows to be in use.
    fs::write(instances.join("firstfetch-watch-1/trace_pipe"), "").unwrap();

    machine.fails(&["watch"], "trace_pipe");
    let mut left: Vec<_> = fs::read_dir(instances)
        .unwrap()
        .map(|e| e.unwrap().file_name())
        .collect();
    left.sort();
    assert_eq!(left, ["firstfetch-watch-1", "other"]);
}

#[test]
fn a_filter_that_names_nothing_is_refused() {
    for filter in [
        "--pid=0",
        "--pid=",
        "--pid=1,x",
        "--uid=",
        "--uid=0 || 1",
        "--uid=no-such",
    ] {
        assert_eq!(
            Machine::loaded().run(&["watch", filter]).code,
            2,
            "{filter}"
        );
    }
    Machine::loaded().fails(&["watch", "--cgroup="], "names no cgroup");
    Machine::loaded().fails(&["watch", "--cgroup=/a/*"], "wildcard");
}

#[test]
fn limits_must_be_positive() {
    for limit in ["--count=0", "--count=-1", "--duration=0", "--duration=soon"] {
        assert_eq!(Machine::loaded().run(&["watch", limit]).code, 2, "{limit}");
    }
}
