// SPDX-License-Identifier: GPL-2.0

//! The engine's memory: buffers and page references, and the count of what is held.

use core::ptr::NonNull;

use super::account::Credit;
use super::memcg;
use super::slabs;
use crate::arch::nospec;
use crate::engine::{Buffer, Dest, Memory, Need, Page};
use crate::sys::c;
use crate::sys::report::counters::Counter;

/// How hard to try for a buffer.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Effort {
    NoWait = 0,
    /// Reclaim for it, if the fetch could sleep.
    Reclaim = c::FF_ALLOC_RECLAIM,
    /// That, and at the last take it from the kernel's emergency reserves.
    Reserves = c::FF_ALLOC_RECLAIM | c::FF_ALLOC_RESERVES,
}

/// How to get a buffer.
pub(crate) struct Terms {
    pub(crate) effort: Effort,
    /// How far over its limit the cgroup may be, for the buffer still to be charged.
    pub(crate) overdraft: usize,
}

/// Gives the terms for a buffer, by its need and size, and by what the call has borrowed so far.
pub(crate) type Grant = fn(Need, usize, usize, &mut Credit) -> Option<Terms>;

/// One session's share of the kernel's memory, as far as the current context can have it.
///
/// # Invariants
///
/// The slab caches outlive it.
pub(crate) struct KernelMemory {
    /// The bytes of the buffers that go when the operation ends.
    borrowed: usize,
    /// It is repaid when there are none.
    credit: Credit,
    grant: Grant,
}

impl KernelMemory {
    /// # Safety
    ///
    /// The provider is attached, and drops this before it goes.
    pub(crate) unsafe fn new(grant: Grant) -> Self {
        Self {
            borrowed: 0,
            credit: Credit::default(),
            grant,
        }
    }

    fn count(&mut self, buffer: Buffer, bytes: isize) {
        Counter::BytesHeld.add(bytes as usize);
        if buffer.borrowed {
            self.borrowed = self.borrowed.wrapping_add_signed(bytes);
        }
        if self.borrowed == 0 {
            self.credit.repay();
        }
    }
}

// SAFETY: Slab objects have the size of their cache and are aligned to a cache line. A page with
// a reference is not freed.
unsafe impl Memory for KernelMemory {
    const PAGE_SIZE: usize = kernel::page::PAGE_SIZE;

    fn alloc(&mut self, buffer: Buffer, need: Need) -> Option<NonNull<u8>> {
        let slab = slabs::find(buffer)?.as_ptr();
        let Terms { effort, overdraft } =
            (self.grant)(need, buffer.size, self.borrowed, &mut self.credit)?;
        let how = effort as u32;
        // SAFETY: By the invariant the cache is live. The call sleeps only where a fault could.
        let start = NonNull::new(unsafe { c::ff_slab_alloc(slab, how) })?;
        // SAFETY: The buffer is new, and from this cache. A charge too sleeps only where it may.
        unsafe {
            if !c::ff_slab_charge(start.as_ptr(), how)
                && (memcg::limits().excess >= overdraft || !c::ff_slab_overdraw(start.as_ptr()))
            {
                c::ff_slab_free(slab, start.as_ptr());
                return None;
            }
        }
        self.count(buffer, buffer.size as isize);
        Some(start.cast())
    }

    unsafe fn free(&mut self, buffer: Buffer, start: NonNull<u8>) {
        if let Some(slab) = slabs::find(buffer) {
            // SAFETY: `alloc` took the buffer from this cache, and it is no longer used.
            unsafe { c::ff_slab_free(slab.as_ptr(), start.as_ptr().cast()) };
            self.count(buffer, (buffer.size as isize).wrapping_neg());
        }
    }

    #[inline(always)]
    fn pin(&mut self, dest: &Dest<'_>) -> Option<Page> {
        let start = dest.stable_start()?;
        Counter::Pins.add_one();
        Counter::BytesHeld.add(Self::PAGE_SIZE);
        // SAFETY: A stable destination is in a refcounted page, which its call site holds. So it
        // has a folio.
        Some(Page(unsafe {
            NonNull::new_unchecked(c::ff_get_folio(start.as_ptr().cast()).cast())
        }))
    }

    #[inline]
    unsafe fn unpin(&mut self, page: Page) {
        Counter::BytesHeld.subtract(Self::PAGE_SIZE);
        // SAFETY: `pin` took this reference.
        unsafe { c::ff_put_folio(page.0.as_ptr().cast()) };
    }

    fn is_atomic(&self) -> bool {
        is_atomic()
    }

    fn is_reentrant(&self) -> bool {
        // SAFETY: It only reads the state of this CPU.
        unsafe { c::ff_may_reenter_allocator() }
    }

    #[inline(always)]
    fn mask_below(index: usize, size: usize) -> usize {
        nospec::mask_below(index, size)
    }
}

/// The machine's memory, in bytes.
pub(crate) fn total() -> usize {
    // SAFETY: It only reads a counter.
    unsafe { c::ff_total_memory() }
}

/// How much of that could be had without swapping.
pub(crate) fn available() -> usize {
    // SAFETY: It only reads counters, and works in any context.
    unsafe { c::ff_available_memory() }
}

/// Whether page faults are disabled, so that a fetch's caller is ready for it to end short.
pub(crate) fn is_atomic() -> bool {
    // SAFETY: It only reads the current task's state.
    unsafe { c::ff_is_atomic() }
}

/// Whether the kernel wipes all memory that it frees.
pub(crate) fn wipes_on_free() -> bool {
    // SAFETY: It only tests a static key.
    unsafe { c::ff_wipes_on_free() }
}
