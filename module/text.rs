// SPDX-License-Identifier: GPL-2.0

//! Formatting, into buffers, files and the kernel log.

use core::ffi::c_void;
use core::fmt::{self, Arguments, Display, Formatter, Write};

use kernel::{bindings, c_str};

use crate::glue;
use crate::syntax::Syscall;

/// Writes into a slice, and fails where that ends.
pub(crate) struct Cursor<'a> {
    buffer: &'a mut [u8],
    len: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }
}

impl Write for Cursor<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.len.saturating_add(text.len());
        let room = self.buffer.get_mut(self.len..end).ok_or(fmt::Error)?;
        room.iter_mut()
            .zip(text.bytes())
            .for_each(|(to, byte)| *to = byte);
        self.len = end;
        Ok(())
    }
}

/// Only counts what is written.
struct Measure(usize);

impl Write for Measure {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = self.0.saturating_add(text.len());
        Ok(())
    }
}

/// How many bytes `value` takes as text.
pub(crate) fn width(value: impl Display) -> usize {
    let mut measure = Measure(0);
    write!(measure, "{value}").map_or(usize::MAX, |()| measure.0)
}

/// A `struct seq_file` that is being shown.
#[repr(transparent)]
pub(crate) struct SeqFile(*mut bindings::seq_file);

impl SeqFile {
    pub(crate) fn line(&self, text: Arguments<'_>) {
        let text: *const Arguments<'_> = &text;
        // SAFETY: Only the glue makes a `SeqFile`, for the length of a call. `%pA`
        // takes `Arguments`.
        unsafe {
            bindings::seq_printf(self.0, c_str!("%pA\n").as_char_ptr(), text.cast::<c_void>())
        };
    }
}

/// Logs a line as an error, without the module's name before it.
pub(crate) fn log_line(text: Arguments<'_>) {
    let text: *const Arguments<'_> = &text;
    // SAFETY: The format is `KERN_ERR "%pA\n"`, and `%pA` takes `Arguments`.
    #[cfg(CONFIG_PRINTK)]
    unsafe {
        bindings::_printk(c_str!("\x013%pA\n").as_char_ptr(), text.cast::<c_void>())
    };
}

/// The rate limits that `glue/task.c` defines.
#[derive(Clone, Copy)]
pub(crate) enum Limit {
    Refusals,
    Reports,
}

impl Limit {
    pub(crate) fn allows(self) -> bool {
        // SAFETY: The glue has a limit for each variant.
        unsafe { glue::ff_ratelimit(self as _) }
    }
}

/// What a scope belongs to: a system call, or else a request.
#[derive(Clone, Copy)]
pub(crate) struct Caller(pub(crate) Option<Syscall>);

impl Display for Caller {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(syscall) => syscall.fmt(f),
            None => f.write_str("request"),
        }
    }
}

/// Bytes up to a NUL, with all that could end a quotation or a line escaped.
pub(crate) struct Escaped<'a>(pub(crate) &'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for &byte in self.0.iter().take_while(|&&byte| byte != 0) {
            match byte {
                // Without a colon, a name cannot pass for the title of a report.
                b' '..=b'~' if !matches!(byte, b'"' | b'\\' | b':') => f.write_char(byte.into())?,
                _ => write!(f, "\\x{byte:02x}")?,
            }
        }
        Ok(())
    }
}
