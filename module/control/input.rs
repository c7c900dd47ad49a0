// SPDX-License-Identifier: GPL-2.0

//! Text from a module parameter or a sysfs file: its value, or a line in the log that says why not.

use core::fmt::{self, Display, Formatter};

use kernel::prelude::*;

use crate::arch::SYSCALL_NAMES;
use crate::settings::error::{Expected, Invalid};
use crate::settings::kind::Value;
use crate::settings::table::Knob;
use crate::sys::fs::parameters::{self, Given};
use crate::sys::fs::sysfs;
use crate::sys::report::log::{pr_err, Escaped};

/// The value that `knob` has as the module loads: its parameter's, or else its default.
pub(super) fn initial(knob: Knob) -> Result<Value<'static>> {
    let entry = knob.entry();
    match parameters::given(knob) {
        None => parse(knob, entry.default.as_bytes()),
        Some(Given::Bare) => entry.kind.bare().map_err(|why| refuse(knob, b"", why)),
        // The loader takes the second byte of a no-break space for white space, and splits there.
        Some(Given::Text([text @ .., 0xc2] | text)) => parse(knob, text),
    }
}

/// The value in one write to the file of `knob`.
pub(super) fn written(knob: Knob, text: &[u8]) -> Result<Value<'_>> {
    // sysfs cuts a longer write short, and half a list must not take effect.
    if text.len() > sysfs::MAX_TEXT {
        return Err(refuse(knob, text, Expected::AtMost(sysfs::MAX_TEXT).into()));
    }
    parse(knob, text)
}

fn parse(knob: Knob, text: &[u8]) -> Result<Value<'_>> {
    let value = knob.entry().kind.parse(text, &SYSCALL_NAMES);
    value.map_err(|why| refuse(knob, text, why))
}

fn refuse(knob: Knob, text: &[u8], why: Invalid<'_>) -> Error {
    let line = text.strip_suffix(b"\n").unwrap_or(text);
    let (name, text, expected) = (knob.name(), Quoted(line), why.expected);
    match why.item {
        Some((fault, item)) => {
            let item = Quoted(item.as_bytes());
            pr_err!("invalid value {text} for {name}: {fault} {item}: {expected}\n");
        }
        None => pr_err!("invalid value {text} for {name}: {expected}\n"),
    }
    EINVAL
}

/// Text in quotes, escaped, and cut short so that what follows it fits in a line of the log.
pub(super) struct Quoted<'a>(pub(super) &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.split_first_chunk::<96>() {
            Some((start, [_, ..])) => write!(f, "\"{}\"...", Escaped(start)),
            _ => write!(f, "\"{}\"", Escaped(self.0)),
        }
    }
}
