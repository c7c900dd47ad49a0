// SPDX-License-Identifier: GPL-2.0

//! The parser of knob values that the module and the command share.

mod docs;

use firstfetch_settings::error::Expected;
use firstfetch_settings::kind::{Kind, MAX_VALUE};
use firstfetch_settings::syscalls::{Caller, Names, Syscall};
use firstfetch_settings::table::Knob;

/// A few calls of x86-64, i386 and x32, in place of a kernel's tables.
const NAMES: Names = Names([
    &[(0, "read"), (1, "write"), (16, "ioctl"), (156, "_sysctl")],
    &[
        (3, "read"),
        (4, "write"),
        (54, "ioctl"),
        (102, "socketcall"),
    ],
    &[(0, "read"), (1, "write"), (514, "ioctl")],
]);

const ANY_SIZE: Kind = Kind::Size {
    min: 0,
    max: u64::MAX,
};

/// The standard spelling of `text`, if it is valid.
fn standard(kind: Kind, text: &str) -> Option<String> {
    kind.parse(text.as_bytes(), &NAMES)
        .ok()
        .map(|value| value.to_string())
}

#[track_caller]
fn means(kind: Kind, texts: &[&str], value: &str) {
    for text in texts {
        assert_eq!(standard(kind, text).as_deref(), Some(value), "{text:?}");
    }
}

#[track_caller]
fn refuses(kind: Kind, texts: &[&str]) {
    for text in texts {
        assert_eq!(standard(kind, text), None, "{text:?}");
    }
}

fn shown(kind: Kind, text: &str) -> String {
    let mut out = String::new();
    kind.show(&kind.parse(text.as_bytes(), &NAMES).unwrap(), &mut out)
        .unwrap();
    out
}

#[test]
fn sizes() {
    means(ANY_SIZE, &["0", "0K", "0x0"], "0");
    means(ANY_SIZE, &["007", "+7", "7B", "7 bytes"], "7");
    means(ANY_SIZE, &[" 4096\r\n", "0x1000", "0X4k"], "4096");
    means(
        ANY_SIZE,
        &["64k", "64 KiB", "64kB", "64Ki", "64\u{a0}KB"],
        "65536",
    );
    means(ANY_SIZE, &["2M", "2MB", "2 mib"], "2097152");
    means(ANY_SIZE, &["4g\n", "4GB"], "4294967296");
    means(ANY_SIZE, &["0x1b"], "27");
    refuses(
        ANY_SIZE,
        &[
            "", "\n", "K", "-1", "1.5K", "1 2", "1T", "1KK", "1iB", "1\0",
        ],
    );
    refuses(
        ANY_SIZE,
        &["0x", "+", "1e3", "1a", "1,024", "1.024", "1'024", "\u{661}"],
    );
    refuses(ANY_SIZE, &["18446744073709551616", "17179869184G"]);
}

#[test]
fn booleans() {
    let yes = [
        "1\n", "01", "y", "Y", "yes", "t", "TRUE", "\tON\r\n", "enabled",
    ];
    let no = [
        "0 ", "00", "n", "N", "No", "f", "false", "off", "of", "disable",
    ];
    for (kind, on, off) in [(Kind::Flag, "1", "0"), (Kind::Switch, "on", "off")] {
        means(kind, &yes, on);
        means(kind, &no, off);
        refuses(
            kind,
            &["", "2\n", "o", "on off", "10", "once", "full", "-1"],
        );
        assert_eq!(kind.bare().unwrap().to_string(), on);
    }
    assert_eq!(shown(Kind::Switch, "0"), "[off] on");
}

#[test]
fn false_is_off_but_true_is_no_choice() {
    for kind in [Knob::Mode, Knob::Report].map(|knob| knob.entry().kind) {
        means(kind, &["0", "N", "false", "OFF"], "off");
        refuses(kind, &["1", "on", "y", "", "[off]"]);
        assert!(kind.bare().is_err());
    }
}

#[test]
fn a_choice_takes_what_its_file_shows() {
    let mode = Knob::Mode.entry().kind;
    for word in ["off", "detect", "enforce"] {
        means(mode, &[&shown(mode, word)], word);
    }
    refuses(
        mode,
        &[
            "off detect enforce",
            "[off] [detect] enforce",
            "off [detect]",
        ],
    );
    refuses(mode, &["off [detect] enforce x", "[detect] off enforce"]);
}

#[test]
fn what_surrounds_a_value_means_nothing() {
    for knob in Knob::ALL {
        let entry = knob.entry();
        let value = standard(entry.kind, entry.default).unwrap();
        for (before, after) in [
            (" \t", " \r\n"),
            ("\u{feff}", "\u{200b}"),
            ("\u{a0}", "\u{202f}"),
            ("'", "'"),
            ("\" ", " \""),
            ("\u{201c}", "\u{201d}"),
            ("", ","),
            ("'", "';"),
        ] {
            means(
                entry.kind,
                &[&format!("{before}{}{after}", entry.default)],
                &value,
            );
        }
    }
    // This is what the loader leaves of mode="detect", with a comma after it.
    means(Knob::Mode.entry().kind, &["detect\","], "detect");
}

#[test]
fn half_a_quotation_is_not_half_a_list() {
    let invalid = Kind::Syscalls.parse(b"'read", &NAMES).unwrap_err();
    assert_eq!(invalid.expected, Expected::ClosingQuote);
}

#[test]
fn system_calls() {
    let calls = Kind::Syscalls;
    means(
        calls,
        &["X32:515, i386:4 64\r\n1,,x86_64:1"],
        "1,64,i386:4,x32:515",
    );
    means(calls, &["\n", "(none)", "None", "[]"], "");
    means(
        calls,
        &[
            "WRITE",
            "SYS_write",
            "__NR_write",
            "write(2)",
            "amd64:write()",
        ],
        "1",
    );
    means(
        calls,
        &["ALL:ioctl", r#"["ioctl", "x32:ioctl", "ia32:0x36"]"#],
        "16,i386:54,x32:514",
    );
    means(calls, &["all:socketcall; __NR__sysctl"], "156,i386:102");
    refuses(
        calls,
        &[
            "1024",
            "arm:1",
            "i386:",
            ":1",
            "x32:1:2",
            "-1",
            "4294967297",
        ],
    );
    refuses(
        calls,
        &[
            "wrte",
            "all:1",
            "all:",
            "write(3)",
            "request",
            "read none",
            "[read",
        ],
    );
}

#[test]
fn pairs_of_names() {
    let list = "count/copy_strings,f.isra.0/g";
    means(Kind::Pairs, &[" count/copy_strings,\r\nf.isra.0/g "], list);
    means(
        Kind::Pairs,
        &["count / copy_strings f.isra.0\u{a0}/g, count/copy_strings"],
        list,
    );
    means(
        Kind::Pairs,
        &[r#"["count/copy_strings","f.isra.0/g"]"#],
        list,
    );
    means(Kind::Pairs, &["", "(none)"], "");
    refuses(
        Kind::Pairs,
        &[
            "a", "a/", "/b", "a/b/c", "a/b\x1b", "a/\u{e9}", "a/,b", "a/b c",
        ],
    );
}

#[test]
fn pairs_of_sites() {
    means(
        Kind::Pairs,
        &[
            "f+0x1a/g+0x2",
            "f+0x1a/0x40 / g+0x2/0x10",
            "f+0x1a/0x40 [driver] / g+0x2/0x10 [driver]",
        ],
        "f+0x1a/g+0x2",
    );
    means(Kind::Pairs, &["f / g+0x2/0x10"], "f/g+0x2");
    refuses(Kind::Pairs, &["f+/g", "f+0x/g", "f+0x1/0x40", "+0x1/g"]);
}

#[test]
fn cgroup_paths() {
    let list = r"/legacy,/system.slice/a\x2db.service";
    means(
        Kind::Cgroups,
        &[
            list,
            "/legacy/ //system.slice//a\\x2db.service\r\n/legacy",
            r"0::/legacy; /sys/fs/cgroup/system.slice/a\x2db.service",
            r#"["/legacy", "/system.slice/a\\x2db.service"]"#,
        ],
        list,
    );
    means(Kind::Cgroups, &["/sys/fs/cgroups"], "/sys/fs/cgroups");
    means(Kind::Cgroups, &["/unified,/Unified"], "/unified,/Unified");
    means(Kind::Cgroups, &["", "(none)", "[]"], "");
    refuses(Kind::Cgroups, &["/", "0::/", "/sys/fs/cgroup", "/a,//"]);
    refuses(Kind::Cgroups, &["a.service", "/a b/c", "1:cpu:/a", "~/a"]);
    refuses(
        Kind::Cgroups,
        &["/a/..", "/./a", "/a/*", "/a\x1b", "/\u{e9}"],
    );
    refuses(Kind::Cgroups, &["/sys/fs/cgroup/unified/a"]);
}

#[test]
fn a_list_fits_in_its_file() {
    let pair = |len: usize| format!("a/{}", "b".repeat(len - 2));
    means(Kind::Pairs, &[&pair(MAX_VALUE)], &pair(MAX_VALUE));
    refuses(Kind::Pairs, &[&pair(MAX_VALUE + 1)]);

    // What counts is the length as it reads back.
    let every: Vec<_> = Syscall::all().map(|call| call.to_string()).collect();
    assert!(standard(Kind::Syscalls, &every[..1024].join(",")).is_some());
    refuses(Kind::Syscalls, &[&every[..1100].join(",")]);
}

#[test]
fn errors_say_what_was_expected() {
    for (knob, text, item, expected) in [
        (Knob::Mode, &b"on"[..], None, "off|detect|enforce"),
        (Knob::Mode, b"\xff\xfeo\0", None, "UTF-8"),
        (Knob::Lock, b"2", None, "on or off"),
        (Knob::MaxBytes, b"1.5G", None, "256K to 4G"),
        (Knob::BufferSize, b"3K", None, "a power of two, 1K to 64K"),
        (Knob::ExemptSyscalls, b"read,wrte", Some("wrte"), "a name"),
        (
            Knob::ExemptSyscalls,
            b"arm:1",
            Some("arm"),
            "x86_64|i386|x32|all",
        ),
        (
            Knob::ExemptSyscalls,
            b"socketcall",
            Some("socketcall"),
            "i386:socketcall",
        ),
        (
            Knob::Suppress,
            b"a/b, c d, e/f",
            Some("c d"),
            "FIRST/SECOND",
        ),
    ] {
        let invalid = knob.entry().kind.parse(text, &NAMES).unwrap_err();
        assert_eq!(invalid.item.map(|(_, item)| item), item);
        assert!(
            invalid.expected.to_string().contains(expected),
            "{invalid:?}"
        );
    }
}

#[test]
fn a_dispatched_number_belongs_to_one_abi() {
    let caller = |nr, compat| Caller(Syscall::of(nr, compat)).named(&NAMES).to_string();
    assert_eq!(caller(1, false), "write (x86_64:1)");
    assert_eq!(caller(4, true), "write (i386:4)");
    assert_eq!(caller(0x4000_0202, false), "ioctl (x32:514)");
    assert_eq!(caller(1023, false), "x86_64:1023");
    for (nr, compat) in [(-1, false), (1024, false), (0x4000_0001, true)] {
        assert_eq!(Syscall::of(nr, compat), None);
    }
    assert_eq!(Caller(Syscall::of(1, false)).to_string(), "x86_64:1");
    assert_eq!(Caller(None).to_string(), "request");
}
