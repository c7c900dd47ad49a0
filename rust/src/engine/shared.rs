// SPDX-License-Identifier: GPL-2.0

//! The reads that one operation has made of pages which user space shares with the kernel.
//!
//! Nothing is replayed here. The log only says which earlier read a later one repeats.

#![forbid(unsafe_code)]

use core::ops::Range;

/// The code that has made a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reader {
    /// Identifies the read in the source, however often the compiler has duplicated it.
    pub place: usize,
    /// The address of the code.
    pub ip: usize,
    /// Where its function returns to.
    pub caller: usize,
}

#[derive(Clone, Copy)]
struct Read {
    start: u64,
    end: u64,
    reader: Reader,
    /// No one earlier read has all of these bytes.
    is_first: bool,
}

impl Read {
    fn common(&self, bytes: &Range<u64>) -> Option<Range<u64>> {
        Some(self.start.max(bytes.start)..self.end.min(bytes.end)).filter(|it| !it.is_empty())
    }
}

/// Reads by their physical addresses, in the order in which they were made.
///
/// A full log forgets reads from its middle. It then still shows a second pass over a long table,
/// by the table's first entries, and a field that is read twice within a short time.
pub struct SharedLog {
    reads: [Read; Self::CAPACITY],
    len: usize,
}

impl SharedLog {
    /// How many reads it holds.
    pub const CAPACITY: usize = 128;

    /// It is all zeroes.
    pub const EMPTY: Self = Self {
        reads: [Read {
            start: 0,
            end: 0,
            reader: Reader {
                place: 0,
                ip: 0,
                caller: 0,
            },
            is_first: false,
        }; Self::CAPACITY],
        len: 0,
    };

    /// Begins another operation.
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Logs a read. Calls `repeats` with the first reader of any of its bytes, and those bytes.
    ///
    /// A reader that comes back to the same bytes is a loop, such as one that polls a ring. Its
    /// last turn is forgotten, so that it is paired only with what came before the loop.
    pub fn add(
        &mut self,
        bytes: Range<u64>,
        reader: Reader,
        mut repeats: impl FnMut(Reader, Range<u64>),
    ) {
        let (mut is_first, mut last_turn) = (true, None);
        for (index, read) in self.reads.iter().take(self.len).enumerate() {
            let Some(common) = read.common(&bytes) else {
                continue;
            };
            if (read.reader.place, read.reader.caller) == (reader.place, reader.caller) {
                last_turn = Some(index);
                break;
            } else if read.is_first {
                is_first &= common != bytes;
                repeats(read.reader, common);
            }
        }
        if let Some(turn) = last_turn {
            self.forget_from(turn, |_, read| read.common(&bytes).is_some());
        } else if self.len == Self::CAPACITY {
            self.forget_from(Self::CAPACITY / 2, |nth, _| nth < Self::CAPACITY / 4);
        }
        if let Some(free) = self.reads.get_mut(self.len) {
            *free = Read {
                start: bytes.start,
                end: bytes.end,
                reader,
                is_first,
            };
            self.len = self.len.saturating_add(1);
        }
    }

    /// Removes those reads from `start` on that are `unwanted`, which counts them from zero.
    fn forget_from(&mut self, start: usize, unwanted: impl Fn(usize, &Read) -> bool) {
        let rest = self.reads.get_mut(start..self.len).unwrap_or_default();
        let mut kept = 0usize;
        for nth in 0..rest.len() {
            let read = rest.get(nth).copied().filter(|read| !unwanted(nth, read));
            if let Some((place, read)) = rest.get_mut(kept).zip(read) {
                *place = read;
                kept = kept.saturating_add(1);
            }
        }
        self.len = start.saturating_add(kept);
    }
}
