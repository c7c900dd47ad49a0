// SPDX-License-Identifier: GPL-2.0

//! The fast paths' bookkeeping: a miss, in a scope that only enforces.
//!
//! A context's `first_ticket` and `next_ticket` say when they apply. Two of them
//! leave the index behind, which [`Task::settle`] makes good: the first fetches
//! are only noted, and the kernel streams payload by itself.

use crate::abi::{Stream, Task};
use crate::context::Context;
use crate::engine::{Purpose, Staged, UserAddr};
use crate::memory::KernelMemory;
use crate::scope::Ticket;
use crate::stats::{self, Counter};

/// The index is behind in a scope that has either of these.
const UNSETTLED: Ticket = Ticket(Ticket::NOTED.0 | Ticket::STREAMED.0);

impl Task {
    /// The context of a scope that has fetched nothing, and can begin by a shortcut.
    #[inline(always)]
    fn fresh(&mut self) -> Option<&mut Context> {
        let ticket = self.ticket;
        self.innermost()
            .filter(|context| ticket == context.first_ticket)
    }

    /// Notes the scope's first fetch, if this is it, and returns its slot.
    ///
    /// # Safety
    ///
    /// The slot is filled or retracted before the hook returns.
    #[inline(always)]
    pub(crate) unsafe fn note_first(
        &mut self,
        addr: UserAddr,
        len: usize,
        purpose: Purpose,
    ) -> Option<*mut u8> {
        let slot = self.fresh()?.cache.note_first(addr, len, purpose)?;
        self.ticket |= Ticket::STARTED | Ticket::NOTED;
        stats::count_fetch();
        Some(slot)
    }

    /// Notes a further fetch, if all so far are notes, and returns its slot.
    ///
    /// # Safety
    ///
    /// As for [`note_first`](Self::note_first).
    #[inline(always)]
    pub(crate) unsafe fn note(
        &mut self,
        addr: UserAddr,
        len: usize,
        purpose: Purpose,
    ) -> Option<*mut u8> {
        let ticket = self.ticket;
        let context = self
            .innermost()
            .filter(|context| ticket == context.next_ticket | Ticket::NOTED)?;
        // SAFETY: `NOTED` without `STREAMED` comes from `note_first`.
        let slot = unsafe { context.cache.note(addr, len, purpose)? };
        stats::count_fetch();
        Some(slot)
    }

    /// Lets the kernel stream the declared payload, if it is the scope's first fetch.
    #[inline(always)]
    pub(crate) fn stream_first(&mut self, addr: UserAddr) -> bool {
        let Some(context) = self.fresh() else {
            return false;
        };
        context.cache.note_extent(addr);
        self.stream = Stream {
            next: addr,
            end: UserAddr::MAX,
        };
        self.ticket |= Ticket::STARTED | UNSETTLED;
        stats::count_fetch();
        Counter::Extents.add(1);
        true
    }

    /// Brings the index up to date. The scope has started, and has a context.
    #[inline(always)]
    pub(crate) fn settle(&mut self) {
        let (ticket, streamed_to) = (self.ticket, self.stream.next);
        let Some(Context { cache, .. }) = self.innermost().filter(|_| ticket.has(UNSETTLED)) else {
            return;
        };
        // SAFETY: Either flag says that its shortcut was the last use of the context.
        // `first_ticket` is only set if the cache takes notes, and the end of the last
        // scope stopped any borrowing. The kernel keeps within the stream.
        unsafe {
            if !ticket.has(Ticket::NOTED) {
                cache.stretch(streamed_to);
            } else {
                if ticket.has(Ticket::STREAMED) {
                    *cache.noted_end() = streamed_to;
                }
                cache.index_notes();
            }
        }
        self.ticket = ticket.without(UNSETTLED);
    }

    /// The context of a scope that has started and can go on with claims.
    #[inline(always)]
    pub(crate) fn claimable(&mut self) -> Option<&mut Context> {
        let ticket = self.ticket;
        let next = self.innermost()?.next_ticket;
        if ticket != next {
            if ticket.without(UNSETTLED) != next {
                return None;
            }
            self.settle();
        }
        self.innermost()
    }

    /// Claims a copy for a fetch that cannot be a note, and returns its slot.
    ///
    /// # Safety
    ///
    /// The slot is filled or retracted before the hook returns.
    #[inline(always)]
    pub(crate) unsafe fn claim(
        &mut self,
        addr: UserAddr,
        len: usize,
        purpose: Purpose,
    ) -> Option<*mut u8> {
        // SAFETY: By the caller's promise.
        let slot = unsafe { self.claimable()?.cache.claim(addr, len, purpose)? };
        stats::count_fetch();
        Some(slot)
    }

    /// Claims the declared payload, which goes straight to `dst`. Unless it is
    /// pinned, the kernel is to stream it.
    ///
    /// # Safety
    ///
    /// `dst` is that of the copy in progress. If it is pinned, it is filled or
    /// retracted before the hook returns.
    #[inline(always)]
    pub(crate) unsafe fn claim_payload(
        &mut self,
        dst: *const u8,
        addr: UserAddr,
        len: usize,
    ) -> Option<Staged> {
        let stable = self.payload.is_stable().then_some(dst);
        if let Some(context) = self.fresh() {
            // SAFETY: The end of the last scope stopped any borrowing.
            unsafe { context.cache.rewind() };
            self.ticket |= Ticket::STARTED;
        }
        // While it streams, the kernel does not ask for a reserve.
        let Context { cache, .. } = self
            .claimable()
            .filter(|context| context.cache.has_reserve())?;
        // SAFETY: By the caller's promise, and the site has said that `dst` is stable.
        let staged =
            unsafe { cache.claim_payload(&mut KernelMemory::Available, addr, len, stable)? };
        stats::count_fetch();
        if staged != Staged::Pinned {
            let end = cache.gap_end();
            self.stream = Stream { next: addr, end };
            self.ticket |= Ticket::STREAMED;
            Counter::Extents.add(usize::from(staged == Staged::NewExtent));
        } else if !self.ticket.has(Ticket::CLEANUP) {
            self.set_ticket(self.ticket | Ticket::CLEANUP);
        }
        Some(staged)
    }

    /// Takes back the last `len` bytes of what was just noted or claimed.
    ///
    /// # Safety
    ///
    /// The hook in progress did that, for `len` bytes or more.
    #[inline(always)]
    pub(crate) unsafe fn retract(&mut self, len: usize) {
        let noted = self.ticket.has(Ticket::NOTED);
        let Some(Context { cache, .. }) = self.innermost() else {
            return;
        };
        // SAFETY: By the caller's promise.
        unsafe {
            if noted {
                let end = cache.noted_end();
                *end = UserAddr(end.0.wrapping_sub(len));
            } else {
                cache.retract(len);
            }
        }
    }

    /// Whether an atomic copy is sure of room to record itself.
    #[inline(always)]
    pub(crate) fn has_reserve(&mut self) -> bool {
        let ticket = self.ticket;
        self.innermost().is_some_and(|context| {
            ticket == context.first_ticket
                || ticket == context.next_ticket | Ticket::NOTED
                || ticket == context.next_ticket && context.cache.has_reserve()
        })
    }
}
