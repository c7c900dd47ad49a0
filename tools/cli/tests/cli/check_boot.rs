// SPDX-License-Identifier: GPL-2.0

//! `check` without a file: all that the next boot depends on.

use std::fs::{self, Permissions};
use std::os::unix::fs::{symlink, PermissionsExt};

use crate::machine::{Machine, Outcome};

const SETTINGS: &str = "etc/modprobe.d/firstfetch.conf";
const IMAGE: &str = "boot/initrd.img-6.12.0";
const INDEX: &str = "lib/modules/6.12.0/modules.dep";

fn installed() -> Machine {
    let machine = Machine::hooked();
    machine.write("boot/vmlinuz-6.12.0", "");
    machine.write("boot/config-6.12.0", "CONFIG_FIRSTFETCH=y\n");
    machine.write(INDEX, "kernel/a.ko:\nupdates/firstfetch.ko.xz:\n");
    machine.write("lib/modules/6.12.0/updates/firstfetch.ko.xz", "");
    machine.write(SETTINGS, "options firstfetch mode=detect\n");
    machine
}

#[track_caller]
fn expect(machine: &Machine, status: i32, text: &str) {
    let Outcome {
        code,
        stdout,
        stderr,
    } = machine.run(&["check"]);
    assert!(
        code == status && stdout.contains(text),
        "{code}: {stdout}{stderr}"
    );
}

#[test]
fn files_are_read_by_name_and_etc_hides_lib() {
    let machine = installed();
    machine.write(
        "lib/modprobe.d/firstfetch.conf",
        "options firstfetch lock\n",
    );
    machine.write("lib/modprobe.d/z.conf", "options firstfetch mode=off\n");
    machine.write("etc/modprobe.d/other.conf", "not our mistake\n");
    machine.write("etc/modprobe.d/firstfetch.txt", "options firstfetch lock\n");
    let replaces = "/lib/modprobe.d/z.conf:1: problem: \"mode=off\" replaces \"mode=detect\" \
        of /etc/modprobe.d/firstfetch.conf:1\n";
    expect(&machine, 3, replaces);

    symlink("/dev/null", machine.path("etc/modprobe.d/z.conf")).unwrap();
    expect(&machine, 0, "Stored settings\n  mode  detect\nNo problems.");
    expect(&machine, 0, "firstfetch.txt: note: modprobe skips");
}

#[test]
fn the_kernels_command_line_has_the_last_word() {
    let machine = installed();
    for (cmdline, text) in [
        ("ro firstfetch.mode=off\n", "\"mode=off\" replaces"),
        ("firstfetch=off\n", "booted with firstfetch=off"),
        ("module_blacklist=a,firstfetch\n", "blacklisted"),
    ] {
        machine.write("proc/cmdline", cmdline);
        expect(&machine, 3, text);
    }
}

#[test]
fn a_hooked_kernel_needs_its_module_and_a_rescue_kernel_does_not() {
    let machine = installed();
    machine.write("boot/vmlinuz-6.12.1", "");
    machine.write("boot/config-6.12.1", "CONFIG_SMP=y\n");
    expect(
        &machine,
        0,
        "vmlinuz-6.12.1: note: this kernel has no module",
    );
    machine.write("boot/config-6.12.1", "CONFIG_FIRSTFETCH=y\n");
    expect(
        &machine,
        3,
        "vmlinuz-6.12.1: problem: this kernel has the hooks",
    );
    fs::remove_dir_all(machine.path("lib/modules/6.12.0/updates")).unwrap();
    expect(&machine, 3, "no kernel here has");
    expect(&Machine::hooked(), 3, "cannot be checked");
}

#[test]
fn tracers_need_the_inspect_hooks() {
    let machine = installed();
    machine.write(SETTINGS, "options firstfetch tracers\n");
    expect(&machine, 3, "lacks CONFIG_FIRSTFETCH_INSPECT");
    machine.write("boot/config-6.12.0", "CONFIG_FIRSTFETCH_INSPECT=y\n");
    expect(&machine, 0, "No problems");
}

#[test]
fn live_settings_that_a_reboot_loses_are_noted() {
    let machine = Machine::loaded();
    expect(
        &machine,
        3,
        "not after a reboot: pin_limit=1M tree_threshold=63\n",
    );
}

/// The mock's image is a directory, which its tool copies.
#[test]
fn a_stale_initramfs() {
    for (tool, script, marker, part, remedy) in [
        (
            "unmkinitramfs",
            "cp -r \"$1\"/. \"$2\"",
            "usr/sbin/update-initramfs",
            "main",
            "update-initramfs -u -k 6.12.0",
        ),
        (
            "lsinitrd",
            "[ $1 = --unpack ] && cp -r \"$2\"/. .",
            "usr/bin/dracut",
            ".",
            "dracut --force --kver 6.12.0",
        ),
    ] {
        let machine = installed();
        let pack = |path, text| machine.write(&format!("{IMAGE}/{part}/{path}"), text);
        fs::create_dir(machine.path(IMAGE)).unwrap();
        pack("init", "");
        expect(&machine, 3, "cannot tell which settings it holds: neither");

        let tool = format!("usr/bin/{tool}");
        machine.write(marker, "");
        machine.write(&tool, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(machine.path(&tool), Permissions::from_mode(0o755)).unwrap();
        expect(&machine, 0, "note: it lacks the module");

        pack(INDEX, "updates/firstfetch.ko:\n");
        expect(
            &machine,
            3,
            &format!("boots with mode=enforce; run '{remedy}'"),
        );
        pack(SETTINGS, "options firstfetch mode=detetc\n");
        expect(&machine, 3, "stale, and fails the load");
        pack(
            SETTINGS,
            "# Another comment.\noptions firstfetch mode=DETECT\n",
        );
        expect(&machine, 0, "No problems");

        machine.write(&tool, "#!/bin/sh\necho damaged >&2; exit 1\n");
        expect(&machine, 3, "failed: damaged");
    }
}
