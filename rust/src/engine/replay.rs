// SPDX-License-Identifier: GPL-2.0

//! A hit: the part of a fetch that was fetched before.

#![forbid(unsafe_code)]

use super::addr::UserAddr;
use super::buffer::ReadBuffer;
use super::cursor::{Cursor, Reader, Step};
use super::host::{Change, Host, Refusal};
use super::scratch::Scratch;

/// Explains why the bytes at `addr` are no longer `old`. Those that could not be read again
/// do not count as changed.
#[cold]
#[inline(never)]
fn explain(
    addr: UserAddr,
    (old, fresh): (&[u8], &[u8]),
    is_output: &mut impl FnMut(UserAddr) -> bool,
) -> Change {
    let mut pairs = old.iter().zip(fresh).enumerate();
    if pairs.clone().all(|(_, (old, fresh))| old == fresh) {
        return Change::Unchanged;
    }
    match pairs.all(|(at, (old, fresh))| old == fresh || is_output(addr.plus(at))) {
        true => Change::ReadBack,
        false => Change::Changed,
    }
}

/// Takes a third of the instructions that the kernel's `memcmp` does, which tests after each word.
#[inline]
fn is_same(old: &[u8], fresh: &[u8]) -> bool {
    const BLOCK: usize = 64;

    let word = |bytes: &[u8]| bytes.try_into().map_or(0, u64::from_ne_bytes);
    let (olds, freshes) = (old.chunks_exact(BLOCK), fresh.chunks_exact(BLOCK));
    let is_rest_same = olds.remainder() == freshes.remainder();
    let differences = olds.zip(freshes).fold(0, |found, (old, fresh)| {
        let words = old.chunks_exact(8).zip(fresh.chunks_exact(8));
        words.fold(found, |found, (old, fresh)| found | word(old) ^ word(fresh))
    });
    old.len() == fresh.len() && is_rest_same && differences == 0
}

impl<H: Host> Cursor<'_, H> {
    /// Serves the next bytes, whose first value is `held`.
    ///
    /// They are read all the same, so that a fetch faults where it would without the cache, and
    /// so that changes are noticed. A monitor is shown them even if they cannot be read.
    #[inline]
    pub(super) fn replay(
        &mut self,
        first: Reader,
        mut held: &[u8],
        mut is_output: impl FnMut(UserAddr) -> bool,
    ) -> Step {
        let start = self.addr;
        #[cfg(any(provoke, not(MODULE)))]
        let overlap = held.len();
        let (mut change, mut step) = (Change::Unchanged, Ok(()));
        Scratch::with(|scratch| {
            while step.is_ok() && !held.is_empty() {
                let room = scratch.room(held.len());
                let wanted = room.len();
                let fresh = ReadBuffer::uninit(room).fill(self.host, self.addr, self.sample);
                #[cfg(any(provoke, not(MODULE)))]
                if !self.enforce && self.reader.purpose.doubles(first.purpose) {
                    let reread = super::host::Reread {
                        first: first.origin,
                        second: self.reader.origin,
                        overlap,
                        offset: start.distance_to(self.addr),
                    };
                    self.host.reread(reread, fresh);
                }
                let fresh = &*fresh;
                let is_shown = self.enforce && self.is_monitor();
                let len = if is_shown { wanted } else { fresh.len() };
                let old = held.get(..len).unwrap_or_default();
                let ready = self.cut(if self.enforce { old } else { fresh }, wanted);
                let delivered = ..ready.bytes.len();
                let old = old.get(delivered).unwrap_or_default();
                if !fresh
                    .get(delivered)
                    .is_some_and(|fresh| is_same(old, fresh))
                {
                    change = change.max(explain(self.addr, (old, fresh), &mut is_output));
                }
                held = held.get(delivered.end..).unwrap_or_default();
                step = self.deliver(ready);
            }
        });
        self.report(first, (start, start.distance_to(self.addr)), change, true);
        step
    }

    /// Serves the next `len` bytes, of which only the extent is held.
    pub(super) fn cross_extent(&mut self, first: Reader, len: usize) -> Step {
        if !self.is_payload_after(first) {
            if self.enforce {
                self.report(first, (self.addr, len), Change::Unknown, false);
                return Err(Refusal::Lost.into());
            }
            self.waive(Refusal::Lost);
        }
        self.read_current(first, len, Change::Unknown)
    }

    /// Serves the next `len` bytes as they are now, although `first` has read them.
    pub(super) fn read_current(&mut self, first: Reader, len: usize, change: Change) -> Step {
        let start = self.addr;
        let step = self.pass_through(len);
        self.report(first, (start, start.distance_to(self.addr)), change, false);
        step
    }
}
