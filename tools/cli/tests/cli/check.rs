// SPDX-License-Identifier: GPL-2.0

//! `check FILE`: the text of the settings.

use serde_json::{json, Value};

use crate::machine::{Machine, Outcome};

fn check(contents: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    let machine = Machine::unhooked();
    machine.write("settings", contents);
    let path = machine.path("settings");
    machine.run(&[&["check", path.to_str().unwrap()], options].concat())
}

fn verdict(contents: &str) -> Value {
    serde_json::from_str(&check(contents, &["--json"]).stdout).unwrap()
}

#[test]
fn what_the_module_takes_is_no_problem() {
    for (options, knob, value) in [
        ("lock", "lock", json!(1)),
        ("lock=Y lock=on", "lock", json!(1)),
        ("zero-copy=off dyndbg=+p", "zero_copy", json!(0)),
        ("max_bytes=128MB", "max_bytes", json!(128 << 20)),
        ("exempt_syscalls=write", "exempt_syscalls", json!(["write"])),
        ("suppress=\"a / b\"", "suppress", json!(["a/b"])),
        ("mode='detect'", "mode", json!("detect")),
        ("mode=detect, report=changed", "mode", json!("detect")),
        ("mode=detect\r\n\r\n", "mode", json!("detect")),
        ("profile \\\n\tmode=detect", "mode", json!("detect")),
        ("mode=detect\u{a0}profile", "mode", json!("detect")),
    ] {
        let verdict = verdict(&format!("\u{feff}# a\noptions firstfetch {options}"));
        assert_eq!(verdict["problems"], json!([]), "{options}");
        assert_eq!(verdict["knobs"][knob], value, "{options}");
    }
    let shipped = check(include_str!("../../../../packaging/modprobe.conf"), &[]);
    let expected = "Stored settings\n  mode  enforce\nNo problems.\n";
    assert_eq!((shipped.code, &*shipped.stdout), (0, expected));
}

#[test]
fn options_that_surprise() {
    for (options, cause, mode) in [
        (
            "mode=enforce # until May: mode=detect",
            "\"mode=detect\" in the comment",
            "detect",
        ),
        ("lokc=1", "did you mean lock?", "enforce"),
        ("Mode=detect", "did you mean mode?", "enforce"),
        (
            "exempt_syscalls=write, read",
            "needs double quotes",
            "enforce",
        ),
        ("-- mode=detect", "after \"--\"", "enforce"),
        (
            "mode=bad\noptions firstfetch mode=off",
            ":2: problem: \"mode=off\" replaces",
            "off",
        ),
        ("lock \\\r\n mode=detect\r\n", "before CRLF", "enforce"),
        (
            "dyndbg=\"a\noptions firstfetch mode=off",
            "never closed",
            "enforce",
        ),
    ] {
        let file = format!("options firstfetch {options}\n");
        let Outcome { code, stdout, .. } = check(&file, &[]);
        assert!(code == 3 && stdout.contains(cause), "{options}: {stdout}");
        assert_eq!(verdict(&file)["knobs"]["mode"], mode, "{options}");
    }
}

#[test]
fn options_that_fail_the_load() {
    for (options, cause) in [
        ("max_bytes=1.5G", "\"max_bytes=1.5G\" fails the load"),
        ("mode=enforce,report=changed", "not commas"),
        ("mode=enforce#now", "a line of its own"),
        ("mode=enforce # the best mode", "\"mode\" fails the load"),
        ("mode = detect", "no spaces around"),
        ("suppress='a / b'", "needs double quotes"),
    ] {
        let file = format!("options firstfetch {options}\n");
        let Outcome { code, stdout, .. } = check(&file, &[]);
        assert!(code == 3 && stdout.contains(cause), "{options}: {stdout}");
        assert_eq!(verdict(&file)["knobs"], Value::Null, "{options}");
    }
}

#[test]
fn lines_that_never_reach_the_module() {
    for (file, cause) in [
        ("\u{feff}options firstfetch mode=off\n", "byte order mark"),
        ("option firstfetch mode=off\n", "modprobe ignores"),
        ("mode=off\n", "modprobe ignores"),
        ("options fristfetch mode=off\n", "go to \"fristfetch\""),
        ("options firstfetch.ko mode=off\n", "not to firstfetch"),
        ("# a \\\noptions firstfetch mode=off\n", "backslash"),
        ("# a\roptions firstfetch mode=off\r", "carriage return"),
        ("o\0p\0t\0\n\0i\0o\0\n\0", "UTF-16"),
        ("blacklist firstfetch\n", "blacklisted"),
        ("install firstfetch /bin/true\n", "in place of loading"),
        ("install f[a-z]rst* a\ninstall * b\n", "in place of loading"),
        ("install * a\nsoftdep first* pre: b\n", ":2 names"),
        ("alias firstfetch off\n", "load \"off\" in place of"),
        ("alias *fetch a-b\r\n", "in place of firstfetch"),
        ("options first* mode=off\n", "takes no wildcard"),
        ("options f-f mode=off\nalias f_f firstfetch\n", "that alias"),
        ("alias firstfetch\n", "modprobe ignores"),
        ("install [firstfetch /bin/true\n", "modprobe ignores"),
        ("options firstfetch dyndbg=a\\", "end of the file"),
    ] {
        let verdict = verdict(file);
        let [problem] = &verdict["problems"].as_array().unwrap()[..] else {
            panic!("{file:?}: {verdict}");
        };
        assert!(
            problem["message"].as_str().unwrap().contains(cause),
            "{problem}"
        );
        assert_eq!(problem["line"], 1);
        assert_eq!(verdict["knobs"]["mode"], "enforce");
    }
}

#[test]
fn lines_that_leave_the_load_alone() {
    for file in [
        "blacklist first*\n",
        "install firstfetch? /bin/false\nremove firstfetch /bin/false\n",
        "alias ff firstfetch\nalias first off\n",
        "alias firstfetch other\nalias first* firstfetch\n",
        "softdep firstfetch pre: a post: b\n",
        "options * a=b\n",
    ] {
        assert_eq!(verdict(file)["problems"], json!([]), "{file:?}");
    }
}

#[test]
fn a_lock_without_enforcement_is_a_problem() {
    for (options, status) in [
        ("mode=off lock", 3),
        ("lock=yes\noptions firstfetch mode=Detect", 3),
        ("mode=enforce lock", 0),
        ("mode=off lock=0", 0),
    ] {
        let Outcome { code, stdout, .. } = check(format!("options firstfetch {options}\n"), &[]);
        let warns = stdout.contains(":1: problem: the lock with mode=");
        assert_eq!((code, warns), (status, status == 3), "{options}: {stdout}");
    }
}

#[test]
fn the_files_text_cannot_drive_a_terminal() {
    let stdout = check(b"options firstfetch \x1b[2J\xff mode=\x1b\n", &[]).stdout;
    assert!(stdout.contains(r"\u{1b}[2J") && !stdout.contains('\x1b'));
}

#[test]
fn a_file_that_cannot_be_read_is_a_failure() {
    let machine = Machine::unhooked();
    machine.fails(&["check", "/dev/zero"], "larger than 256K");
    machine.fails(&["check", "/nonexistent"], "/nonexistent: No such file");
    assert_eq!(check(vec![b'#'; 256 << 10], &[]).code, 0);
}
