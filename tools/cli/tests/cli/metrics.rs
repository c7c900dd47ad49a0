// SPDX-License-Identifier: GPL-2.0

use std::fs::{self, Permissions};
use std::os::unix::fs::{symlink, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;

use rustix::fs::{mknodat, FileType, Mode, CWD};

use crate::machine::Machine;

fn samples(machine: &Machine) -> Vec<String> {
    let text = machine.ok(&["metrics"]);
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(Into::into).collect()
}

#[test]
fn counters_and_settings() {
    let machine = Machine::loaded();
    machine.set("mode", "off [detect] enforce");
    machine.set("lock", "1");
    machine.set("exempt_syscalls", "1,i386:4");
    let expected = [
        "firstfetch_double_fetches_total 7",
        r#"firstfetch_exemptions{knob="exempt_cgroups"} 0"#,
        r#"firstfetch_exemptions{knob="exempt_syscalls"} 2"#,
        "firstfetch_fetches_total 12345",
        concat!(
            r#"firstfetch_info{version=""#,
            env!("CARGO_PKG_VERSION"),
            r#""} 1"#
        ),
        "firstfetch_loaded 1",
        "firstfetch_locked 1",
        r#"firstfetch_mode{mode="detect"} 1"#,
        r#"firstfetch_mode{mode="enforce"} 0"#,
        r#"firstfetch_mode{mode="off"} 0"#,
    ];
    assert_eq!(samples(&machine), expected);
}

#[test]
fn a_new_file_is_a_counter_and_bytes_held_a_gauge() {
    let machine = Machine::loaded();
    machine.set("stats/brand_new", "3");
    machine.set("stats/bytes_held", "8192");
    let text = machine.ok(&["metrics"]);
    assert!(text.contains("_brand_new_total counter\nfirstfetch_brand_new_total 3\n"));
    assert!(text.contains("_bytes_held gauge\nfirstfetch_bytes_held 8192\n"));
}

#[test]
fn text_cannot_become_a_sample() {
    let machine = Machine::loaded();
    machine.set("version", "1\"} 1\nforged\\ 2");
    let escaped = r#"firstfetch_info{version="1\"} 1\nforged\\ 2"} 1"#;
    assert!(samples(&machine).contains(&escaped.into()));
    machine.set("stats/a 1\nforged", "1");
    machine.fails(&["metrics"], "cannot export");
}

#[test]
fn a_missing_module_is_a_sample_but_a_hidden_one_an_error() {
    let expected = "# HELP firstfetch_loaded 1 if the module is loaded.\n\
        # TYPE firstfetch_loaded gauge\nfirstfetch_loaded 0\n";
    assert_eq!(Machine::hooked().ok(&["metrics"]), expected);
    let machine = Machine::loaded();
    fs::remove_dir_all(machine.path("sys")).unwrap();
    machine.fails(&["metrics"], "cannot be seen");
}

#[test]
fn a_file_is_replaced_whole_or_left_alone() {
    let machine = Machine::loaded();
    fs::create_dir(machine.path("out")).unwrap();
    let path = machine.path("out/firstfetch.prom");
    let args = ["metrics", "--output", path.to_str().unwrap()];
    assert_eq!(machine.ok(&args), "");
    let first = fs::metadata(&path).unwrap();
    assert_eq!(first.mode() & 0o777, 0o644);

    machine.ok(&args);
    assert_ne!(fs::metadata(&path).unwrap().ino(), first.ino());
    let text = machine.ok(&["metrics"]);
    machine.set("stats/fetches", "many");
    machine.fails(&args, "not a number");
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
    assert_eq!(fs::read_dir(machine.path("out")).unwrap().count(), 1);

    let directory = machine.path("out");
    let args = ["metrics", "--output", directory.to_str().unwrap()];
    Machine::loaded().fails(&args, "not a regular file");
}

/// selftests/controls/cli_test.sh has the cases that take a second user, or a device.
#[test]
fn what_mv_would_replace_is_replaced() {
    let machine = Machine::loaded();
    let text = machine.ok(&["metrics"]);
    machine.write("target", "kept");
    machine.write("read-only", "old");
    fs::set_permissions(machine.path("read-only"), Permissions::from_mode(0o440)).unwrap();
    symlink("target", machine.path("link")).unwrap();
    symlink("nowhere", machine.path("dangling")).unwrap();
    symlink("loop", machine.path("loop")).unwrap();
    mknodat(CWD, machine.path("fifo"), FileType::Fifo, Mode::RUSR, 0).unwrap();
    UnixListener::bind(machine.path("socket")).unwrap();

    for name in ["read-only", "link", "dangling", "loop", "fifo", "socket"] {
        let path = machine.path(name);
        machine.ok(&["metrics", "--output", path.to_str().unwrap()]);
        let mode = if name == "read-only" { 0o440 } else { 0o644 };
        let found = fs::symlink_metadata(&path).unwrap().mode();
        assert_eq!(found, libc::S_IFREG | mode, "{name}");
        assert_eq!(fs::read_to_string(path).unwrap(), text, "{name}");
    }
    assert_eq!(fs::read_to_string(machine.path("target")).unwrap(), "kept");
}

#[test]
fn a_link_to_a_directory_or_to_standard_output_stays() {
    let machine = Machine::loaded();
    for (name, target) in [("directory", "sys"), ("stdout", "/proc/self/fd/1")] {
        let link = machine.path(name);
        symlink(target, &link).unwrap();
        let args = ["metrics", "--output", link.to_str().unwrap()];
        machine.fails(&args, "not a regular file");
        assert!(link.is_symlink());
    }
}
