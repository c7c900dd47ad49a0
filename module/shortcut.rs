// SPDX-License-Identifier: GPL-2.0

//! The fast paths' bookkeeping: a miss, in a scope that only enforces.
//!
//! A context's `first_ticket` and `next_ticket` say when they apply. Two of them
//! leave the cache behind, which [`Task::settle`] makes good: the first fetch is
//! only noted, and the kernel streams payload by itself.

use crate::abi::{Stream, Task};
use crate::context::{Context, FirstFetch};
use crate::engine::{Purpose, Staged, UserAddr};
use crate::memory::KernelMemory;
use crate::scope::Ticket;
use crate::stats::{self, Counter};

impl Task {
    /// Notes the scope's first fetch, if this is it, and returns its slot.
    ///
    /// # Safety
    ///
    /// The slot is filled or retracted before the hook returns.
    #[inline(always)]
    pub(crate) unsafe fn defer(
        &mut self,
        addr: UserAddr,
        len: usize,
        purpose: Purpose,
    ) -> Option<*mut u8> {
        let ticket = self.ticket;
        let context = self
            .innermost()
            .filter(|context| ticket == context.first_ticket)?;
        let slot = Some(context.cache.first_slot()).filter(|slot| len <= slot.len())?;
        context.first = FirstFetch { addr, len, purpose };
        self.ticket = ticket | Ticket::STARTED | Ticket::DEFERRED;
        stats::count_fetch();
        Some(slot.as_ptr().cast())
    }

    /// Brings the cache up to date. The scope has started, and has a context.
    #[inline(always)]
    pub(crate) fn settle(&mut self) {
        let (ticket, streamed_to) = (self.ticket, self.stream.next);
        let Some(context) = self
            .innermost()
            .filter(|_| ticket.has(Ticket::DEFERRED | Ticket::STREAMED))
        else {
            return;
        };
        let FirstFetch { addr, len, purpose } = context.first;
        // SAFETY: Either flag says that its shortcut was the last use of the context.
        // `first_ticket` is only set for a threshold above 0, and the end of the last
        // scope stopped any borrowing. The kernel keeps within the stream.
        unsafe {
            if ticket.has(Ticket::DEFERRED) {
                context.cache.begin_with(addr, len, purpose);
            } else {
                context.cache.stretch(streamed_to);
            }
        }
        self.ticket = ticket.without(Ticket::DEFERRED | Ticket::STREAMED);
    }

    /// The context of a scope that has started and can go on with claims.
    #[inline(always)]
    pub(crate) fn claimable(&mut self) -> Option<&mut Context> {
        let ticket = self.ticket;
        let next = self.innermost()?.next_ticket;
        if ticket != next {
            if ticket.without(Ticket::DEFERRED | Ticket::STREAMED) != next {
                return None;
            }
            self.settle();
        }
        self.innermost()
    }

    /// Claims a copy for a fetch after the first, and returns its slot.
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

    /// Claims the declared payload, which goes straight to `dst`.
    ///
    /// # Safety
    ///
    /// `dst` is that of the copy in progress, and is filled or retracted before the hook returns.
    #[inline(always)]
    pub(crate) unsafe fn claim_payload(
        &mut self,
        dst: *const u8,
        addr: UserAddr,
        len: usize,
    ) -> Option<Staged> {
        let (ticket, stable) = (self.ticket, self.payload.is_stable().then_some(dst));
        let context = self.innermost()?;
        if ticket == context.first_ticket {
            // SAFETY: The end of the last scope stopped any borrowing.
            unsafe { context.cache.rewind() };
            self.ticket = ticket | Ticket::STARTED;
        }
        let memory = &mut KernelMemory::Available;
        // SAFETY: By the caller's promise, and the site has said that `dst` is stable.
        let staged = unsafe {
            self.claimable()?
                .cache
                .claim_payload(memory, addr, len, stable)?
        };
        stats::count_fetch();
        match staged {
            Staged::Pinned if !ticket.has(Ticket::CLEANUP) => {
                self.set_ticket(self.ticket | Ticket::CLEANUP)
            }
            Staged::NewExtent => Counter::Extents.add(1),
            _ => {}
        }
        Some(staged)
    }

    /// Lets the kernel read on from the extent just claimed, which ends at `next`.
    #[inline(always)]
    pub(crate) fn start_stream(&mut self, next: UserAddr) -> bool {
        // While it streams, the kernel does not ask for a reserve.
        let Some(context) = self
            .innermost()
            .filter(|context| context.cache.has_reserve())
        else {
            return false;
        };
        let end = context.cache.gap_end();
        self.stream = Stream { next, end };
        self.ticket |= Ticket::STREAMED;
        true
    }

    /// Takes back the last `len` bytes of what was just noted or claimed.
    ///
    /// # Safety
    ///
    /// The hook in progress did that, for `len` bytes or more.
    #[inline(always)]
    pub(crate) unsafe fn retract(&mut self, len: usize) {
        let deferred = self.ticket.has(Ticket::DEFERRED);
        match self.innermost() {
            Some(context) if deferred => context.first.len = context.first.len.wrapping_sub(len),
            // SAFETY: By the caller's promise.
            Some(context) => unsafe { context.cache.retract(len) },
            None => {}
        }
    }

    /// Whether an atomic copy is sure of room to record itself.
    #[inline(always)]
    pub(crate) fn has_reserve(&mut self) -> bool {
        let ticket = self.ticket;
        self.innermost().is_some_and(|context| {
            ticket == context.first_ticket
                || ticket == context.next_ticket | Ticket::DEFERRED
                || ticket == context.next_ticket && context.cache.has_reserve()
        })
    }
}
