// SPDX-License-Identifier: GPL-2.0

//! A fetch: split at the edges of what is held, and served piece by piece.
//!
//! A partial hit merges held and fresh bytes in its destination, and records
//! only the gaps. Held bytes are never moved or stored twice, so time is linear
//! in the bytes fetched, and memory in the distinct bytes, whatever the pattern.

use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};
use core::slice;

use super::addr::UserAddr;
use super::cache::Cache;
use super::host::{Host, Origin, Purpose};

/// Private space on the stack for bytes that are not going to be kept.
pub(super) type Scratch = MaybeUninit<[u8; SCRATCH_SIZE]>;
pub(super) const SCRATCH_SIZE: usize = 256;

/// Where a fetch stops, short of its length. The byte it stops at is included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// Nowhere.
    End,
    /// At a zero byte.
    Zero,
    /// At a byte that is not zero.
    NonZero,
}

/// What may stand in for a copy of bytes that were not fetched before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staging {
    /// Nothing, while there is memory for a copy.
    Private,
    /// Their extent.
    Direct,
    /// A pin on the destination, which will not change; or else their extent.
    Stable,
}

/// One read of user memory.
#[derive(Clone, Copy, Debug)]
pub struct Fetch {
    /// The first byte to read.
    pub addr: UserAddr,
    /// The most bytes to read.
    pub len: usize,
    /// Where they go, if they are wanted. Others may see and write this memory.
    pub dst: Option<NonNull<u8>>,
    /// Where to stop early.
    pub until: Until,
    /// Why they are read.
    pub purpose: Purpose,
    /// How they may be remembered.
    pub staging: Staging,
    /// Who reads them.
    pub origin: Origin,
    /// If false, double fetches are only reported: the fetch delivers fresh
    /// bytes and is not refused.
    pub enforce: bool,
}

/// How a fetch ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It read every byte.
    Done,
    /// It read the byte that it was to stop at.
    Found,
    /// The host could not read the next byte.
    Fault,
    /// The next byte was read before, and its first value was not kept.
    Lost,
    /// There is no memory to remember the next byte with.
    NoMemory,
}

/// The result of a fetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// How many bytes were delivered. All of them are remembered.
    pub len: usize,
    /// Why there were no more.
    pub status: Status,
}

impl Outcome {
    pub(super) fn refused(status: Status) -> Self {
        Self { len: 0, status }
    }
}

impl Fetch {
    /// The first `len` bytes of this fetch, or all if it has fewer.
    pub(super) fn first(self, len: usize) -> Self {
        let len = len.min(self.len);
        Self { len, ..self }
    }

    /// What is left of this fetch after `len` bytes.
    pub(super) fn after(self, len: usize) -> Self {
        Self {
            addr: self.addr.plus(len),
            len: self.len.wrapping_sub(len),
            dst: self
                .dst
                .and_then(|dst| NonNull::new(dst.as_ptr().wrapping_add(len))),
            ..self
        }
    }

    /// As much as is worth reading ahead when the end is not known.
    pub(super) fn bite(self) -> Self {
        self.first(SCRATCH_SIZE.min(self.addr.left_in_page()))
    }

    /// Serves this fetch by calls of `step`, each of which serves a part of what is left.
    #[inline(always)]
    pub(super) fn in_steps(self, mut step: impl FnMut(Self) -> Outcome) -> Outcome {
        let (mut len, mut status) = (0, Status::Done);
        while len < self.len && status == Status::Done {
            let part = step(self.after(len));
            len = len.wrapping_add(part.len);
            status = part.status;
        }
        Outcome { len, status }
    }

    /// The outcome of this fetch, if `len` bytes could be read.
    pub(super) fn reached(self, len: usize) -> Outcome {
        let status = if len < self.len {
            Status::Fault
        } else {
            Status::Done
        };
        Outcome { len, status }
    }

    /// Delivers the `len` bytes at `bytes`, up to the one to stop at.
    ///
    /// # Safety
    ///
    /// They are initialised, private and no more than `self.len`. The
    /// destination is as [`Cache::fetch`] needs it.
    pub(super) unsafe fn deliver(self, bytes: *const u8, len: usize) -> Outcome {
        // SAFETY: By the caller's promise.
        let mut each = unsafe { slice::from_raw_parts(bytes, len) }.iter();
        let stop = match self.until {
            Until::End => None,
            Until::Zero => each.position(|&byte| byte == 0),
            Until::NonZero => each.position(|&byte| byte != 0),
        };
        let outcome = stop.map_or(self.reached(len), |at| Outcome {
            len: at.wrapping_add(1),
            status: Status::Found,
        });
        if let Some(dst) = self.dst {
            // SAFETY: The destination has room, and is not private memory.
            unsafe { ptr::copy_nonoverlapping(bytes, dst.as_ptr(), outcome.len) };
        }
        outcome
    }

    /// Delivers user memory as it is now.
    ///
    /// # Safety
    ///
    /// The destination is as [`Cache::fetch`] needs it.
    pub(super) unsafe fn pass_through(self, host: &mut impl Host) -> Outcome {
        if let (Some(dst), Until::End) = (self.dst, self.until) {
            // SAFETY: By the caller's promise.
            return self.reached(unsafe { host.read(dst.as_ptr(), self.addr, self.len) });
        }
        let mut scratch = Scratch::uninit();
        let bytes = scratch.as_mut_ptr().cast();
        self.in_steps(|rest| {
            let bite = rest.bite();
            // SAFETY: A bite fits the scratch space, and only what was read is delivered.
            unsafe { bite.deliver(bytes, host.read(bytes, bite.addr, bite.len)) }
        })
    }
}

impl Cache {
    /// Reads user memory such that no byte is seen with two values.
    ///
    /// User memory is read even where it is held: a fetch faults where it would
    /// without the cache, and changes are noticed. A fetch that overlaps an
    /// extent and does not stop early is refused before it delivers anything.
    ///
    /// # Safety
    ///
    /// `fetch.dst` is valid for writes of `fetch.len` bytes, and is no memory of
    /// the cache's. If it is [`Stable`](Staging::Stable) it can be pinned, and
    /// what is delivered stays unchanged until [`unstage`](Self::unstage).
    pub unsafe fn fetch(&mut self, host: &mut impl Host, fetch: Fetch) -> Outcome {
        let possible = fetch.first(fetch.addr.distance_to(UserAddr::MAX));
        if self.refuses_outright(host, possible) {
            return Outcome::refused(Status::Lost);
        }
        let outcome = possible.in_steps(|rest| {
            let range = self.index.seek(rest.addr);
            // SAFETY: Each piece is a part of `fetch`, cut to lie in `range` or the gap after it.
            unsafe {
                if rest.addr < range.end.get() {
                    let piece = rest.first(rest.addr.distance_to(range.end.get()));
                    piece.replay(host, &range)
                } else {
                    let piece = rest.first(rest.addr.distance_to(range.next.get().start));
                    self.record(host, range, piece)
                }
            }
        });
        match outcome.status {
            Status::Done => fetch.reached(outcome.len),
            _ => outcome,
        }
    }

    fn refuses_outright(&mut self, host: &mut impl Host, fetch: Fetch) -> bool {
        if !fetch.enforce || fetch.until != Until::End || fetch.len == 0 {
            return false;
        }
        let end = fetch.addr.plus(fetch.len);
        let mut range = self.index.seek(fetch.addr);
        while range.start < end {
            let (from, to) = (range.start.max(fetch.addr), range.end.get().min(end));
            if from < to && fetch.needs_lost_bytes(&range) {
                range.report_lost(host, from, from.distance_to(to));
                return true;
            }
            range = range.next.get();
        }
        false
    }
}
