// SPDX-License-Identifier: GPL-2.0

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::machine::Machine;

pub const PAIRS: &str = "sys/kernel/debug/firstfetch/pairs";
pub const READ_BACKS: &str = "sys/kernel/debug/firstfetch/read_backs";

fn machine() -> Machine {
    let machine = Machine::loaded();
    machine.write(READ_BACKS, "");
    machine.write(
        PAIRS,
        "# count\tchanged\tsuppressed\tsyscall\tfirst\tsecond\n\
         90\t0\t0\tx86_64:59\tmeasure+0x1/0x20\tcopy_strings+0x2/0x30\n\
         5\t2\t0\ti386:54\tcheck+0x2/0x10 [my_driver]\tuse+0x2/0x10 [my_driver]\n\
         1\t0\t1\trequest\t0xffffffffc0000010\t0xffffffffc0000020\n",
    );
    machine
}

/// The note that sysfs shows for a build.
pub fn build_id(id: &[u8; 8]) -> Vec<u8> {
    [&b"\x04\0\0\0\x08\0\0\0\x03\0\0\0GNU\0"[..], id].concat()
}

/// Builds a module whose two functions are both at address zero, in different sections.
pub fn build_driver(machine: &Machine, path: &str, debug: &str) -> String {
    machine.write(
        "driver.c",
        "void check(void) {}\n\
         __attribute__((section(\".text.other\"))) void use(void) {}\n",
    );
    machine.write(path, "");
    let status = Command::new("cc")
        .args([
            debug,
            "-r",
            "-nostdlib",
            "-Wl,--build-id=0x0123456789abcdef",
            "-o",
        ])
        .args([machine.path(path), machine.path("driver.c")])
        .status();
    assert!(status.unwrap().success());
    machine.path(path).to_str().unwrap().into()
}

#[test]
fn changed_pairs_come_first() {
    assert_eq!(
        machine().ok(&["report"]),
        "check / use in i386:ioctl: 5 seen, 2 changed\n  \
           first   check+0x2/0x10 [my_driver]\n  \
           second  use+0x2/0x10 [my_driver]\n\n\
         measure / copy_strings in execve: 90 seen, 0 changed\n  \
           first   measure+0x1/0x20\n  \
           second  copy_strings+0x2/0x30\n\n\
         2 pairs of call sites; --all adds 1 suppressed.\n"
    );
}

#[test]
fn read_backs_are_told_apart() {
    let machine = machine();
    machine.write(
        READ_BACKS,
        "1\t1\t0\ti386:54\tcheck+0x2/0x10 [my_driver]\tuse+0x2/0x10 [my_driver]\n",
    );
    let text = machine.ok(&["report"]);
    assert!(text.contains("2 changed, 1 of them by the call itself (read-back)\n"));
    let pairs = &machine.json(&["report"])["pairs"];
    assert_eq!([&pairs[0]["read_backs"], &pairs[1]["read_backs"]], [1, 0]);
}

#[test]
fn filters() {
    let machine = machine();
    let changed = machine.json(&["report", "--changed"]);
    assert_eq!(changed["pairs"].as_array().unwrap().len(), 1);
    assert_eq!(
        changed["pairs"][0]["first"],
        json!({"function": "check", "offset": 2, "module": "my_driver", "source": null})
    );
    assert_eq!(
        machine.json(&["report", "--all"])["pairs"][2]["syscall"],
        "request"
    );
}

#[test]
fn lines_from_a_named_module() {
    let machine = machine();
    let module = build_driver(&machine, "my-driver.ko", "-g");
    let text = machine.ok(&["report", "--module", &module]);
    assert!(
        text.contains("driver.c:1\n  second") && text.contains("driver.c:2\n"),
        "{text}"
    );
}

#[test]
fn lines_from_an_installed_module_of_the_same_build() {
    let machine = machine();
    let module = build_driver(
        &machine,
        "usr/lib/debug/lib/modules/6.12.0/a/my-driver.ko",
        "-g",
    );
    machine.write(
        "lib/modules/6.12.0/modules.dep",
        "a/b.ko:\na/my-driver.ko.xz: a/b.ko\n",
    );
    let note = "sys/module/my_driver/notes/.note.gnu.build-id";
    let line = || machine.json(&["report"])["pairs"][0]["second"]["source"]["line"].clone();

    machine.write(note, build_id(b"\x01\x23\x45\x67\x89\xab\xcd\xef"));
    assert_eq!(line(), 2);

    machine.write(note, build_id(b"another!"));
    assert!(line().is_null());
    machine.fails(
        &["report", "--module", &module],
        "not the build that is running",
    );
}

#[test]
fn unusable_debug_files() {
    let machine = machine();
    let stripped = build_driver(&machine, "my_driver.ko", "-g0");
    machine.fails(&["report", "--module", &stripped], "no debug information");
    machine.fails(
        &["report", "--vmlinux", machine.path(PAIRS).to_str().unwrap()],
        "ELF",
    );
    machine.fails(&["report", "--vmlinux", "missing"], "No such file");
}

#[test]
fn says_when_sites_are_not_recorded() {
    let machine = machine();
    assert!(machine
        .run(&["report"])
        .stderr
        .contains("set report=changed"));
    machine.set("report", "off [changed] all");
    assert!(!machine
        .run(&["report"])
        .stderr
        .contains("set report=changed"));
}

#[test]
fn unreadable_table() {
    let machine = machine();
    machine.write(PAIRS, "1\t2\n");
    machine.fails(&["report"], "same source");
    fs::remove_file(machine.path(PAIRS)).unwrap();
    machine.fails(&["report"], "mount -t debugfs");
    machine.write("proc/mounts", "tmpfs /sys/kernel/debug tmpfs ro 0 0\n");
    machine.fails(&["report"], "hiding it");
    machine.write("proc/filesystems", "nodev\ttracefs\n");
    machine.fails(&["report"], "does not offer debugfs");
}
