// SPDX-License-Identifier: GPL-2.0

//! A session's memory, and the budget that one operation has of it.

use core::mem::{align_of, size_of, MaybeUninit};
use core::ptr::NonNull;
use core::slice;

use super::host::{Buffer, Memory, Need, Refusal, RegionKind};
use super::region::Region;
use super::scratch::wipe;

/// The least size of a session's buffers.
pub const MIN_BUFFER_SIZE: usize = 1 << 10;

/// No one thing in the metadata region is larger, and every borrowed buffer has room for it.
const LARGEST_ITEM: usize = MIN_BUFFER_SIZE - size_of::<usize>();
const _: () = assert!(LARGEST_ITEM < MIN_BUFFER_SIZE);

/// Copies and their ranges get one part in this many of the budget. The rest is for digests.
const COPY_SHARE: usize = 4;

/// An operation's requests are [modest](Need::Modest) until it has borrowed more than this for
/// data: enough for 64 KiB of arguments, and a page of payload that is too small to be bulk.
const MODEST_BYTES: u32 = 68 << 10;

/// What memory is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// For something that a digest can stand in for.
    Copy,
    /// For a copy of what a monitor is shown.
    Shown,
    /// For something that makes digests quicker or more forgiving.
    Comfort,
    /// For something that the fetch cannot do without.
    Record,
}

/// Room in the metadata region for a `T`. It is valid until the store is released.
pub(super) struct Room<T>(NonNull<T>);

impl<T> Room<T> {
    /// # Safety
    ///
    /// `start` is aligned memory for a `T`, which nothing else uses while the store lives.
    pub(super) unsafe fn at(start: *mut T) -> Self {
        // SAFETY: Valid memory is not at null.
        Self(unsafe { NonNull::new_unchecked(start) })
    }

    #[inline(always)]
    pub(super) fn into_raw(self) -> NonNull<T> {
        self.0
    }

    #[inline(always)]
    pub(super) fn write(self, value: T) -> NonNull<T> {
        // SAFETY: The store has just handed out this memory, aligned and sized for a `T`.
        unsafe { self.0.as_ptr().write(value) };
        self.0
    }
}

/// The two regions, and the account of what has been borrowed for them.
///
/// # Invariants
///
/// The cursor of `metadata` is aligned for a `u64`. Both regions' borrowed buffers came from
/// `memory`, with `buffer_size` bytes. `borrowed` is zero only if there are none.
pub(super) struct Store<M> {
    pub(super) data: Region,
    metadata: Region,
    borrowed: usize,
    /// The part of that which is in the data region.
    borrowed_data: u32,
    buffer_size: usize,
    pub(super) max_bytes: usize,
    /// The most that the fetch in progress may ask for, if it may ask at all.
    pub(super) allowed: Option<Need>,
    pub(super) memory: M,
}

impl<M: Memory> Store<M> {
    /// # Safety
    ///
    /// The store alone uses both heads, for its life, and `metadata` is aligned for a `u64`.
    /// `buffer_size` is at least [`MIN_BUFFER_SIZE`].
    pub(super) unsafe fn new(
        memory: M,
        metadata: NonNull<[u8]>,
        data: NonNull<[u8]>,
        buffer_size: usize,
    ) -> Self {
        // SAFETY: Each region gets a head of its own, which outlives it.
        let (metadata, data) = unsafe { (Region::new(metadata), Region::new(data)) };
        Self {
            data,
            metadata,
            borrowed: 0,
            borrowed_data: 0,
            buffer_size,
            max_bytes: 0,
            allowed: None,
            memory,
        }
    }

    pub(super) fn buffer_size(&self) -> usize {
        self.buffer_size
    }

    pub(super) fn borrowed(&self) -> usize {
        self.borrowed
    }

    /// How many more of `T` the metadata region takes without another buffer.
    #[inline(always)]
    pub(super) fn room_for<T>(&self) -> usize {
        self.metadata
            .room()
            .checked_div(size_of::<T>())
            .unwrap_or(0)
    }

    /// Room for a `T`, if that needs no other buffer.
    #[inline(always)]
    pub(super) fn take<T>(&mut self) -> Option<Room<T>> {
        const {
            assert!(align_of::<T>() <= align_of::<u64>() && size_of::<T>() & 7 == 0);
            assert!(size_of::<T>() <= LARGEST_ITEM);
        }
        Some(Room(self.metadata.take(size_of::<T>())?.cast()))
    }

    /// Sees to it that [`take`](Self::take) has room for a `T`.
    #[inline(always)]
    pub(super) fn provide<T>(&mut self, what: Use) -> Result<(), Refusal> {
        match self.room_for::<T>() {
            0 => self.grow(RegionKind::Metadata, what),
            _ => Ok(()),
        }
    }

    /// Room for a `T`, in another buffer if need be.
    pub(super) fn make_room<T>(&mut self, what: Use) -> Result<Room<T>, Refusal> {
        self.provide::<T>(what)?;
        self.take().ok_or(Refusal::NoMemory)
    }

    /// Sees to it that [`take`](Self::take) has room for any one thing.
    pub(super) fn provide_any(&mut self) -> Result<(), Refusal> {
        self.provide::<[u8; LARGEST_ITEM]>(Use::Record)
    }

    /// Adds a buffer to a region.
    #[inline(never)]
    pub(super) fn grow(&mut self, kind: RegionKind, what: Use) -> Result<(), Refusal> {
        let size = self.buffer_size;
        let start = self.borrow(kind, size, what)?;
        // SAFETY: The buffer is new, aligned and large enough, and only `release` frees it.
        unsafe { self.region(kind).push(start, size) };
        if kind == RegionKind::Data {
            self.borrowed_data = self.borrowed_data.saturating_add(size as u32);
        }
        Ok(())
    }

    fn region(&mut self, kind: RegionKind) -> &mut Region {
        match kind {
            RegionKind::Metadata => &mut self.metadata,
            RegionKind::Data => &mut self.data,
        }
    }

    /// Gets a buffer for this operation, if the budget and the memory allow.
    pub(super) fn borrow(
        &mut self,
        kind: RegionKind,
        size: usize,
        what: Use,
    ) -> Result<NonNull<u8>, Refusal> {
        let borrowed = self.borrowed.saturating_add(size);
        let (budget, need) = match what {
            Use::Copy if self.borrowed_data > MODEST_BYTES => {
                (self.max_bytes / COPY_SHARE, Need::Spare)
            }
            Use::Copy => (self.max_bytes / COPY_SHARE, Need::Modest),
            Use::Shown => (self.max_bytes / COPY_SHARE, Need::Essential),
            Use::Comfort => (self.max_bytes, Need::Modest),
            Use::Record => (self.max_bytes, Need::Essential),
        };
        if borrowed.saturating_add(self.buffer_size.saturating_mul(2)) > budget {
            return Err(Refusal::OverBudget);
        }
        let start = self
            .allowed
            .and_then(|most| {
                self.memory
                    .alloc(borrowed_buffer(kind, size), need.min(most))
            })
            .ok_or(Refusal::NoMemory)?;
        self.borrowed = borrowed;
        Ok(start)
    }

    /// Frees a buffer, after wiping it if it is `secret`.
    ///
    /// # Safety
    ///
    /// `start` came from [`borrow`](Self::borrow) with these arguments, and is no longer used.
    pub(super) unsafe fn give_back(
        &mut self,
        kind: RegionKind,
        size: usize,
        start: NonNull<u8>,
        secret: bool,
    ) {
        if secret {
            // SAFETY: The buffer has `size` bytes, and nothing else refers to them.
            wipe(unsafe {
                slice::from_raw_parts_mut(start.as_ptr().cast::<MaybeUninit<_>>(), size)
            });
        }
        // SAFETY: `borrow` asked for the buffer with this very description.
        unsafe { self.memory.free(borrowed_buffer(kind, size), start) };
        self.borrowed = self.borrowed.wrapping_sub(size);
    }

    /// Starts both regions again at their heads.
    ///
    /// # Safety
    ///
    /// Nothing is [borrowed](Self::borrowed), and nothing that was handed out is still used.
    #[inline(always)]
    pub(super) unsafe fn rewind(&mut self) {
        // SAFETY: By the invariant, neither region has a borrowed buffer.
        unsafe {
            self.data.rewind();
            self.metadata.rewind();
        }
    }

    /// Frees the regions' borrowed buffers and starts again at the heads. If the operation was
    /// `secret`, all that it wrote is wiped.
    ///
    /// # Safety
    ///
    /// Nothing that was handed out is still used.
    pub(super) unsafe fn release(&mut self, secret: bool) {
        self.borrowed_data = 0;
        for kind in [RegionKind::Data, RegionKind::Metadata] {
            let touched = self.region(kind).head_touched();
            // SAFETY: Nothing uses the region, and `grow` borrowed its buffers in this size.
            unsafe {
                while let Some(start) = self.region(kind).pop() {
                    self.give_back(kind, self.buffer_size, start, secret);
                }
                self.region(kind).rewind();
            }
            if secret {
                wipe(self.region(kind).unused(touched));
            }
        }
    }
}

fn borrowed_buffer(kind: RegionKind, size: usize) -> Buffer {
    Buffer {
        kind,
        size,
        borrowed: true,
    }
}
