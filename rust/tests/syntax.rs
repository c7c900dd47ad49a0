// SPDX-License-Identifier: GPL-2.0

//! The module's parsers of knob values.

#[allow(dead_code)]
#[path = "../../module/syntax.rs"]
mod syntax;

use syntax::{Choice, Chosen, NamePairs, SyscallSet};

#[test]
fn sizes() {
    for (text, value) in [
        ("0", 0),
        ("007", 7),
        (" 4096\r\n", 4096),
        ("64k", 64 << 10),
        ("64 KiB", 64 << 10),
        ("2M", 2 << 20),
        ("4g\n", 4 << 30),
    ] {
        assert_eq!(syntax::size(text.as_bytes()), Some(value), "{text:?}");
    }
    for text in [
        "",
        "\n",
        "K",
        "-1",
        "+1",
        "1.5K",
        "0x10",
        "1 2",
        "1T",
        "1KK",
        "1iB",
        "1\0",
        "18446744073709551616",
        "17179869184G",
    ] {
        assert_eq!(syntax::size(text.as_bytes()), None, "{text:?}");
    }
}

#[test]
fn flags_and_choices() {
    assert_eq!(
        [b"0 ", b"1\n", b"2\n"].map(|text| syntax::flag(text)),
        [Some(false), Some(true), None]
    );
    assert_eq!(bool::parse(b"\tON\r\n"), Some(true));
    assert_eq!(bool::parse(b"o"), None);
    assert_eq!(bool::parse(b"on off"), None);
    assert_eq!(Chosen(false).to_string(), "[off] on");
}

#[test]
fn system_calls() {
    let shown = |text: &str| SyscallSet::parse(text.as_bytes()).map(|set| set.to_string());
    assert_eq!(
        shown("X32:515, i386:4 64\r\n1,,x86_64:1").unwrap(),
        "1,64,i386:4,x32:515"
    );
    assert_eq!(shown("\n").unwrap(), "");
    for text in [
        "1024",
        "read",
        "arm:1",
        "i386:",
        ":1",
        "x32:1:2",
        "-1",
        "4294967297",
    ] {
        assert_eq!(shown(text), None, "{text:?}");
    }
}

#[test]
fn pairs_of_names() {
    let pairs = NamePairs(b" count/copy_strings,\r\nf.isra.0/g ");
    assert!(pairs.is_valid());
    assert_eq!(pairs.to_string(), "count/copy_strings,f.isra.0/g");
    assert!(pairs.contains(b"count", b"copy_strings"));
    assert!(!pairs.contains(b"copy_strings", b"count"));
    for text in ["a", "a/", "/b", "a/b/c", "a/b\x1b", "a/\u{e9}"] {
        assert!(!NamePairs(text.as_bytes()).is_valid(), "{text:?}");
    }
}
