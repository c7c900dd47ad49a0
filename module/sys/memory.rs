// SPDX-License-Identifier: GPL-2.0

//! The engine's memory: buffers and page references, and the count of what is held.

use core::ptr::NonNull;

use super::counters::Counter;
use super::{c, pressure, slabs};
use crate::engine::{Buffer, Dest, Memory, Need};

/// The kernel's memory, as far as the current context can have it.
///
/// # Invariants
///
/// The slab caches and the tally of borrowed bytes outlive it.
pub(crate) struct KernelMemory(());

impl KernelMemory {
    /// # Safety
    ///
    /// The [`Provider`](super::provider::Provider) is attached, and drops this before it goes.
    pub(super) unsafe fn new() -> Self {
        Self(())
    }

    fn count(&self, buffer: Buffer, bytes: isize) {
        Counter::BytesHeld.add(bytes as usize);
        if buffer.borrowed {
            // SAFETY: By the invariant the tally is initialised.
            unsafe { c::ff_borrowed_add(bytes) };
        }
    }
}

// SAFETY: Slab objects have the size of their cache and are aligned to a cache line. A page with
// a reference is not freed.
unsafe impl Memory for KernelMemory {
    const PAGE_SIZE: usize = kernel::page::PAGE_SIZE;

    fn alloc(&mut self, buffer: Buffer, need: Need) -> Option<NonNull<u8>> {
        let (slab, how) = (slabs::find(buffer)?, pressure::grant(buffer, need)?);
        // SAFETY: By the invariant the cache is live. The call sleeps only where a fault could.
        let start = NonNull::new(unsafe { c::ff_slab_alloc(slab.as_ptr(), how) })?;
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

    fn pin(&mut self, dest: &Dest<'_>) -> bool {
        let Some(start) = dest.stable_start() else {
            return false;
        };
        // SAFETY: A stable destination is in a refcounted page, which its call site holds.
        unsafe { c::ff_get_page(start.as_ptr().cast()) };
        Counter::Pins.add(1);
        Counter::BytesHeld.add(Self::PAGE_SIZE);
        true
    }

    unsafe fn unpin(&mut self, byte: *const u8) {
        // SAFETY: `pin` took this reference.
        unsafe { c::ff_put_page(byte.cast()) };
        Counter::BytesHeld.subtract(Self::PAGE_SIZE);
    }

    fn is_atomic(&self) -> bool {
        is_atomic()
    }

    fn is_reentrant(&self) -> bool {
        // SAFETY: It only reads the state of this CPU.
        unsafe { c::ff_may_reenter_allocator() }
    }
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
