// SPDX-License-Identifier: GPL-2.0

//! The engine's memory: buffers and page references, and the count of what is held.

use core::ptr::NonNull;

use super::account::Credit;
use super::counters::Counter;
use super::pressure::{self, Terms};
use super::{c, slabs};
use crate::arch::nospec;
use crate::engine::{Buffer, Dest, Memory, Need};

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
}

impl KernelMemory {
    /// # Safety
    ///
    /// The [`Provider`](super::provider::Provider) is attached, and drops this before it goes.
    pub(super) unsafe fn new() -> Self {
        Self {
            borrowed: 0,
            credit: Credit::default(),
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
        let Terms { how, overdraft } =
            pressure::grant(need, buffer.size, self.borrowed, &mut self.credit)?;
        // SAFETY: By the invariant the cache is live. The call sleeps only where a fault could.
        let start = NonNull::new(unsafe { c::ff_slab_alloc(slab, how) })?;
        // SAFETY: The buffer is new, and from this cache. A charge too sleeps only where it may.
        unsafe {
            if !c::ff_slab_charge(start.as_ptr(), how)
                && (pressure::limits().excess >= overdraft || !c::ff_slab_overdraw(start.as_ptr()))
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

    #[inline(always)]
    fn mask_below(index: usize, size: usize) -> usize {
        nospec::mask_below(index, size)
    }
}

/// Names the cgroup that the current task's buffers are charged to, and no other until the next boot.
pub(super) fn payer() -> u64 {
    // SAFETY: It only reads the current task's state.
    unsafe { c::ff_memcg_serial() }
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
