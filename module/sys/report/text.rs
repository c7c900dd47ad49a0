// SPDX-License-Identifier: GPL-2.0

//! Formatting into memory, without allocating.

use core::fmt::{self, Display, Write};

/// Text in a buffer of a fixed size. A write that does not fit fails.
pub(crate) struct Text<B> {
    buffer: B,
    len: usize,
}

impl<B: AsRef<[u8]>> Text<B> {
    pub(crate) const fn new(buffer: B) -> Self {
        Self { buffer, len: 0 }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.buffer.as_ref().get(..self.len).unwrap_or_default()
    }

    pub(crate) fn as_str(&self) -> &str {
        core::str::from_utf8(self.as_bytes()).unwrap_or_default()
    }
}

impl<const N: usize> Text<[u8; N]> {
    pub(crate) const EMPTY: Self = Self::new([0; N]);

    /// Replaces the text. One that is too long leaves it empty.
    pub(crate) fn set(&mut self, text: impl Display) {
        self.len = 0;
        if write!(self, "{text}").is_err() {
            self.len = 0;
        }
    }
}

impl<B: AsMut<[u8]>> Write for Text<B> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.len.saturating_add(text.len());
        let room = self.buffer.as_mut().get_mut(self.len..end);
        for (to, byte) in room.ok_or(fmt::Error)?.iter_mut().zip(text.bytes()) {
            *to = byte;
        }
        self.len = end;
        Ok(())
    }
}
