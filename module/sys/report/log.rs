// SPDX-License-Identifier: GPL-2.0

//! The kernel log, and text that users control.

use core::ffi::c_void;
use core::fmt::{self, Arguments, Display, Formatter, Write};
use core::ptr;

use crate::settings::syscalls::Abi;

/// `pr_err!` for any type with `core`'s `Display`. Linux 7.3 wants a trait of its own.
macro_rules! error {
    ($($text:tt)+) => { kernel::pr_err!("{}", core::format_args!($($text)+)) };
}

/// The same for `pr_notice!`.
macro_rules! notice {
    ($($text:tt)+) => { kernel::pr_notice!("{}", core::format_args!($($text)+)) };
}

pub(crate) use {error as pr_err, notice as pr_notice};

/// Logs a line as an error, without the module's name before it.
#[cfg_attr(not(CONFIG_PRINTK), allow(unused_variables))]
pub(crate) fn line(text: Arguments<'_>) {
    let [soh, level, _nul] = *kernel::bindings::KERN_ERR;
    let format = [soh, level, b'%', b'p', b'A', b'\n', 0];
    let text = ptr::from_ref(&text).cast::<c_void>();
    // SAFETY: The format ends in a NUL, and its `%pA` takes a pointer to `Arguments`.
    #[cfg(CONFIG_PRINTK)]
    unsafe {
        kernel::bindings::_printk(format.as_ptr(), text)
    };
}

/// What scanners of the log take for a crash, even without a colon after it.
const ALARMS: [&[u8]; 3] = [b"BUG", b"Kernel panic", b"Oops"];

/// Displays bytes so that they cannot end a quotation or a line, or pass for a kernel report.
pub(crate) struct Escaped<'a>(pub(crate) &'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (at, byte) in self.0.iter().enumerate() {
            let before = self.0.get(..at).unwrap_or_default();
            let text = self.0.get(at..).unwrap_or_default();
            let follows = |abi: &Abi| before.ends_with(abi.name().as_bytes());
            let plain = match byte {
                b'"' | b'\\' => false,
                // The title of a report is a word and a colon. `i386:4` and `arm:4` are none.
                b':' => {
                    before.last().is_some_and(u8::is_ascii_digit) || Abi::ALL.iter().any(follows)
                }
                b' '..=b'~' => !ALARMS.iter().any(|alarm| text.starts_with(alarm)),
                _ => false,
            };
            if plain {
                f.write_char(char::from(*byte))?;
            } else {
                write!(f, "\\x{byte:02x}")?;
            }
        }
        Ok(())
    }
}
