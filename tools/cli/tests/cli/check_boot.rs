// SPDX-License-Identifier: GPL-2.0

//! `check` without a file: all that the next boot depends on.

use std::fs::{self, Permissions};
use std::os::unix::fs::{symlink, PermissionsExt};

use crate::machine::{Machine, Outcome};

const SETTINGS: &str = "etc/modprobe.d/firstfetch.conf";
const IMAGE: &str = "boot/initrd.img-6.12.0";
const INDEX: &str = "lib/modules/6.12.0/modules.dep";

pub fn installed() -> Machine {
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
        ("module-blacklist=\"firstfetch\"\n", "blacklisted"),
        ("-- modprobe.blacklist=firstfetch,a\n", "blacklisted"),
        ("rd.driver.blacklist=firstfetch\n", "blacklisted"),
        ("nomodule\n", "loads no module"),
        ("-- firstfetch.mode=off\n", "\"mode=off\" replaces"),
        ("\"firstfetch.mode=off\"\n", "\"mode=\"off\"\" replaces"),
        ("firstfetch.lock\n", "the lock with mode=detect"),
        ("\"firstfetch.lock\"\n", "modprobe ignores"),
        ("firstfetch.ko.mode=off\n", "modprobe ignores"),
        ("firstfetch.mode=\"off\n", "modprobe ignores"),
        ("first-fetch.mode=off\n", "not to firstfetch"),
    ] {
        machine.write("proc/cmdline", cmdline);
        expect(&machine, 3, text);
    }
    for cmdline in [
        "module_blacklist=firstfetch module_blacklist=a\n",
        "nomodule=0 -- module_blacklist=firstfetch nomodule\n",
        "modprobe.blacklist=\"firstfetch\"\n",
        "a=\"b firstfetch.mode=off\" c=firstfetch.mode=off\n",
        "\"firstfetch.suppress=a.cold / b\"\n",
    ] {
        machine.write("proc/cmdline", cmdline);
        expect(&machine, 0, "detect\n");
    }
}

#[test]
fn every_file_that_modprobe_reads_counts() {
    let machine = installed();
    machine.write("etc/modprobe.d/other.alias", "alias a b\n");
    machine.write("etc/modprobe.d/long.conf", "blacklist a\n".repeat(30_000));
    machine.write("run/modprobe.d/z.conf", "options firstfetch mode=off\n");
    expect(&machine, 0, "z.conf: note: a reboot empties /run");

    machine.write("usr/local/lib/modprobe.d", "install first* /bin/false\n");
    expect(&machine, 3, "lib/modprobe.d:1: problem: modprobe runs");
    machine.write("lib/modprobe.d/z.alias", "options firstfetch mode=off\n");
    expect(&machine, 3, "Stored settings\n  mode  off\n");
    expect(&machine, 3, "z.alias: problem: modprobe reads this file");

    let machine = installed();
    fs::remove_file(machine.path(SETTINGS)).unwrap();
    symlink("moved", machine.path(SETTINGS)).unwrap();
    expect(&machine, 3, "this link leads nowhere");
}

const HOOKED_MAP: &str = "1000 T _text\n2000 T firstfetch_attach\n";

/// The start of an x86 kernel.
fn bz_image(release: &str) -> Vec<u8> {
    let mut image = vec![0; 0x1000];
    image[0x202..0x206].copy_from_slice(b"HdrS");
    image[0x20e..0x210].copy_from_slice(&0x400_u16.to_le_bytes());
    image.splice(0x600..0x600, format!("{release} (a@b) #1 SMP").bytes());
    image
}

#[test]
fn boot_after_a_second_installkernel() {
    let machine = installed();
    machine.write("boot/vmlinuz-6.12.0.old", "");
    machine.write("boot/config-6.12.0.old", "CONFIG_FIRSTFETCH=y\n");
    machine.write("boot/vmlinuz-6.12.0.sig", "");
    machine.write("boot/vmlinuz-6.12.0.dpkg-tmp", "");
    symlink("vmlinuz-6.12.0", machine.path("boot/vmlinuz")).unwrap();
    symlink("vmlinuz-6.12.0.old", machine.path("boot/vmlinuz.old")).unwrap();
    symlink("removed", machine.path("boot/vmlinuz-6.1.0")).unwrap();
    let expected = "/boot/vmlinuz-6.12.0.old: note: this is an earlier build, which the installed \
        module may not fit\nStored settings\n  mode  detect\nNo problems.\n";
    assert_eq!(machine.ok(&["check"]), expected);

    machine.write("boot/config-6.12.0.old", "CONFIG_SMP=y\n");
    expect(&machine, 0, "old: note: this earlier build has no hooks");

    // The second build has lost the option, and the first one's module is still there.
    machine.write("boot/config-6.12.0.old", "CONFIG_FIRSTFETCH=y\n");
    machine.write("boot/config-6.12.0", "CONFIG_SMP=y\n");
    expect(&machine, 3, "6.12.0: problem: this kernel lacks");
    expect(&machine, 3, "no kernel here has");
}

#[test]
fn boot_after_the_install_script_of_an_architecture() {
    for (image, contents, map) in [
        ("vmlinuz", bz_image("6.12.0"), "System.map"),
        ("vmlinuz-mine", bz_image("6.12.0"), "System.map-mine"),
        ("vmlinux-6.12.0", Vec::new(), "System.map-6.12.0"),
    ] {
        let (machine, map) = (installed(), format!("boot/{map}"));
        fs::remove_dir_all(machine.path("boot")).unwrap();
        machine.write(&format!("boot/{image}"), contents);
        machine.write(&map, HOOKED_MAP);
        expect(&machine, 0, "No problems");

        machine.write(IMAGE, "");
        expect(&machine, 3, "initrd.img-6.12.0: problem: cannot tell");
        fs::remove_file(machine.path(IMAGE)).unwrap();

        machine.write(SETTINGS, "options firstfetch tracers\n");
        expect(&machine, 3, "lacks CONFIG_FIRSTFETCH_INSPECT");
        let inspect = "3000 T firstfetch_serve_monitors\n";
        machine.write(&map, [HOOKED_MAP, inspect].concat());
        expect(&machine, 0, "No problems");

        machine.write(&map, "1000 T _text\n");
        expect(&machine, 3, "cannot load the module");
        machine.write(&map, "ffff B The symbols are in another package\n");
        expect(&machine, 0, "No problems");

        machine.write(&map, HOOKED_MAP);
        machine.write(INDEX, "");
        expect(&machine, 3, "has the hooks but no module");
    }
}

#[test]
fn a_kernel_of_no_known_release_is_noted() {
    let machine = installed();
    machine.write("boot/vmlinuz", bz_image("../6.12.0"));
    expect(&machine, 0, "/boot/vmlinuz: note: neither");
    machine.write("boot/vmlinuz.old", bz_image("6.12.0"));
    machine.write("boot/System.old", "1000 T _text\n");
    expect(&machine, 0, "old: note: this earlier build has no hooks");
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
        pack("etc/modprobe.d/site.conf", "alias firstfetch off\n");
        expect(&machine, 3, "stale, and has an alias");

        machine.write(&tool, "#!/bin/sh\necho damaged >&2; exit 1\n");
        expect(&machine, 3, "failed: damaged");
    }
}
