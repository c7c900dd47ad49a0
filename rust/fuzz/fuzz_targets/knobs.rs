// SPDX-License-Identifier: GPL-2.0

//! Whatever a knob accepts must read back as plain text that means the same.

#![no_main]

use firstfetch_settings::kind::{Kind, MAX_VALUE};
use firstfetch_settings::syscalls::Names;
use firstfetch_settings::table::Knob;
use firstfetch_settings::words;
use libfuzzer_sys::fuzz_target;

/// A name that every ABI has, one that only the first has, and one that it lacks.
const NAMES: Names = Names([
    &[(1, "write"), (156, "_sysctl")],
    &[(4, "write"), (102, "socketcall")],
    &[(1, "write")],
]);

fn standard(kind: Kind, text: &[u8]) -> Option<String> {
    kind.parse(text, &NAMES).ok().map(|value| value.to_string())
}

fn check(kind: Kind, text: &[u8]) {
    let value = standard(kind, text);
    let padded = ["\u{feff} \t".as_bytes(), text, b",\r\n"].concat();
    assert_eq!(value, standard(kind, &padded));
    // Only the names of functions and cgroups have a case.
    if !matches!(kind, Kind::Pairs | Kind::Cgroups) {
        assert_eq!(value, standard(kind, &text.to_ascii_uppercase()));
    }

    let Some(value) = value else {
        return;
    };
    assert!(value.len() <= MAX_VALUE && value.bytes().all(|byte| byte.is_ascii_graphic()));
    let mut shown = String::new();
    kind.show(&kind.parse(text, &NAMES).unwrap(), &mut shown)
        .unwrap();
    for again in [&value, &shown] {
        assert_eq!(standard(kind, again.as_bytes()).as_ref(), Some(&value));
    }
}

fuzz_target!(|text: &[u8]| {
    for knob in Knob::ALL {
        check(knob.entry().kind, text);
    }
    if let Ok(text) = std::str::from_utf8(text) {
        if let Ok(number) = text.parse() {
            assert_eq!(words::size(text), Some(number));
        }
    }
});
