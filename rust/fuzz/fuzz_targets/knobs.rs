// SPDX-License-Identifier: GPL-2.0

//! Whatever a knob accepts must read back as text that means the same.

#![no_main]

#[allow(dead_code)]
#[path = "../../../module/syntax.rs"]
mod syntax;

use libfuzzer_sys::fuzz_target;
use syntax::{Choice, NamePairs, SyscallSet};

fuzz_target!(|text: &[u8]| {
    let noisy = [b" \t", &text.to_ascii_uppercase()[..], b"\r\n"].concat();
    assert_eq!(syntax::size(text), syntax::size(&noisy));
    assert_eq!(bool::parse(text), bool::parse(&noisy));
    assert!(SyscallSet::parse(text) == SyscallSet::parse(&noisy));

    if let Some(number) = syntax::number(text) {
        assert_eq!(String::from_utf8_lossy(text).trim().parse(), Ok(number));
        assert_eq!(syntax::size(text), Some(number));
    }
    if let Some(set) = SyscallSet::parse(text) {
        assert!(SyscallSet::parse(set.to_string().as_bytes()) == Some(set));
    }
    if NamePairs(text).is_valid() {
        let shown = NamePairs(text).to_string();
        assert!(shown.bytes().all(|byte| byte.is_ascii_graphic()));
        for (first, second) in shown.split(',').filter_map(|pair| pair.split_once('/')) {
            assert!(NamePairs(text).contains(first.as_bytes(), second.as_bytes()));
        }
    }
});
