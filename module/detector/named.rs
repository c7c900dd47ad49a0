// SPDX-License-Identifier: GPL-2.0

//! Pairs of call sites that an operator has named.

use crate::sys::fs::sysfs;
use crate::sys::process::stack::Symbol;
use crate::sys::report::text::Text;

/// What a sysfs file can show before its line feed.
const MAX_TEXT: usize = sysfs::MAX_TEXT - 1;

/// `FIRST/SECOND,FIRST/SECOND`, where each side is `function` or `function+0xOFFSET`.
pub(super) type NamedPairs = Text<[u8; MAX_TEXT]>;

impl NamedPairs {
    pub(super) fn is_empty(&self) -> bool {
        self.as_bytes().is_empty()
    }

    /// A first site that is not known may be any entry's.
    pub(super) fn cover(&self, first: Option<&Symbol>, second: &Symbol) -> bool {
        let names = |side: Option<&[u8]>, site: &Symbol| {
            side == Some(site.name()) || side == Some(site.place())
        };
        let mut entries = self.as_bytes().split(|&byte| byte == b',');
        entries.any(|entry| {
            let mut sides = entry.split(|&byte| byte == b'/');
            let sides = (sides.next(), sides.next());
            first.iter().all(|first| names(sides.0, first)) && names(sides.1, second)
        })
    }
}
