// SPDX-License-Identifier: GPL-2.0

//! User memory that can change under every read.

use std::ops::Range;
use std::sync::LazyLock;

use firstfetch_engine::{Dest, Event, Host, Reread, UserAddr};

use super::memory::POISON;

/// Has long strings, short ones and runs of zeros. Memory repeats it, out of step with pages.
static PATTERN: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let byte = |addr: usize| match (addr / 700, addr * 31 % 101) {
        (0, _) => 0,
        (1, mixed) => mixed as u8 + 1,
        (_, mixed) => (mixed % 23) as u8,
    };
    (0..2801).map(byte).collect()
});

pub struct User {
    /// The memory from address 0 on. All else is unreadable.
    pub bytes: Vec<u8>,
    /// This is unreadable too.
    pub hole: Range<usize>,
    /// Every byte changes as soon as it has been read.
    pub racing: bool,
    /// Destinations fault once this many more bytes have been delivered from what is held.
    pub deliverable: usize,
    /// A quick step gives up after this many bytes, although the next could be read.
    pub patience: usize,
    pub events: Vec<Event>,
    pub rereads: Vec<Reread>,
    /// The address and bytes of each read since this was last cleared.
    pub reads: Vec<(usize, Vec<u8>)>,
}

impl User {
    pub fn new(size: usize) -> Self {
        Self {
            bytes: PATTERN.repeat(size / PATTERN.len() + 1)[..size].to_vec(),
            hole: 0..0,
            racing: false,
            deliverable: usize::MAX,
            patience: usize::MAX,
            events: Vec::new(),
            rereads: Vec::new(),
            reads: Vec::new(),
        }
    }

    pub fn is_readable(&self, addr: usize) -> bool {
        addr < self.bytes.len() && !self.hole.contains(&addr)
    }

    /// Gives each byte of `span` another value.
    pub fn change(&mut self, span: Range<usize>) {
        for byte in self.bytes.iter_mut().take(span.end).skip(span.start) {
            *byte = (*byte + 7) % POISON;
        }
    }

    /// Reads up to `len` bytes, as the kernel would.
    pub fn load(&mut self, addr: usize, len: usize) -> Vec<u8> {
        let mut end = addr.saturating_add(len).min(self.bytes.len());
        if addr < self.hole.end && !self.hole.is_empty() {
            end = end.min(self.hole.start);
        }
        let bytes = self.bytes.get(addr..end).unwrap_or_default().to_vec();
        if self.racing {
            self.change(addr..addr + bytes.len());
        }
        self.reads.push((addr, bytes.clone()));
        bytes
    }

    /// Reads up to `len` bytes, as a quick step would.
    pub fn load_quickly(&mut self, addr: usize, len: usize) -> Vec<u8> {
        self.load(addr, len.min(self.patience))
    }

    /// What each read of `addr` saw.
    pub fn seen(&self, addr: usize) -> impl Iterator<Item = u8> + '_ {
        let reads = self.reads.iter();
        reads.filter_map(move |(start, bytes)| bytes.get(addr.checked_sub(*start)?).copied())
    }
}

// SAFETY: It writes the bytes that it counts.
unsafe impl Host for User {
    fn read(&mut self, src: UserAddr, dest: Dest<'_>) -> usize {
        let bytes = self.load(src.0, dest.room());
        let start = dest.start().expect("a read into nowhere").as_ptr();
        // SAFETY: The destination has room for as many bytes as were asked for.
        unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        bytes.len()
    }

    fn deliver(&mut self, bytes: &[u8], dest: Dest<'_>) -> usize {
        let len = bytes.len().min(self.deliverable);
        self.deliverable -= len;
        if let Some(start) = dest.start() {
            // SAFETY: The destination has room for all of `bytes`.
            unsafe { start.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), len) };
        }
        len
    }

    fn reread(&mut self, reread: Reread, _: &mut [u8]) {
        self.rereads.push(reread);
    }

    fn notify(&mut self, event: Event) {
        self.events.push(event);
    }
}
