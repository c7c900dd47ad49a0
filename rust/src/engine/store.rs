// SPDX-License-Identifier: GPL-2.0

//! A session's memory, and the budget that one operation has of it.

use core::mem::{align_of, size_of, MaybeUninit};
use core::ptr::NonNull;
use core::slice;

use super::host::{Buffer, Memory, Need, Refusal, RegionKind};
use super::region::Region;
use super::scratch::wipe;

/// The least size of the buffers that an operation borrows.
pub const MIN_BUFFER_SIZE: usize = 1 << 10;

/// The least size of the two buffers that a session keeps.
pub const MIN_HEAD_SIZE: usize = 2 << 10;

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

    #[inline]
    pub(super) fn into_raw(self) -> NonNull<T> {
        self.0
    }

    #[inline]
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
#[repr(C)]
pub(super) struct Store<M> {
    borrowed: usize,
    pub(super) data: Region,
    metadata: Region,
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
    pub(super) unsafe fn new(memory: M, metadata: NonNull<[u8]>, data: NonNull<[u8]>) -> Self {
        // SAFETY: Each region gets a head of its own, which outlives it.
        let (metadata, data) = unsafe { (Region::new(metadata), Region::new(data)) };
        Self {
            data,
            metadata,
            borrowed: 0,
            borrowed_data: 0,
            buffer_size: MIN_BUFFER_SIZE,
            max_bytes: 0,
            allowed: None,
            memory,
        }
    }

    /// Sets the size of the buffers that it borrows, unless it has some.
    pub(super) fn set_buffer_size(&mut self, size: usize) {
        if self.borrowed == 0 {
            self.buffer_size = size.max(MIN_BUFFER_SIZE);
        }
    }

    pub(super) fn borrowed(&self) -> usize {
        self.borrowed
    }

    /// How many more of `T` the metadata region takes without another buffer.
    #[inline]
    pub(super) fn room_for<T>(&self) -> usize {
        self.metadata
            .room()
            .checked_div(size_of::<T>())
            .unwrap_or(0)
    }

    /// Room for a `T`, if that needs no other buffer.
    #[inline]
    pub(super) fn take<T>(&mut self) -> Option<Room<T>> {
        const {
            assert!(align_of::<T>() <= align_of::<u64>() && size_of::<T>() & 7 == 0);
            assert!(size_of::<T>() <= LARGEST_ITEM);
        }
        Some(Room(self.metadata.take(size_of::<T>())?.cast()))
    }

    /// Sees to it that [`take`](Self::take) has room for a `T`.
    #[inline]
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
        if borrowed.saturating_add(self.data.head().len().saturating_mul(2)) > budget {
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

    /// Starts the metadata region again at its head.
    ///
    /// # Safety
    ///
    /// That region has borrowed nothing, and nothing that it handed out is still used.
    pub(super) unsafe fn rewind_metadata(&mut self) {
        // SAFETY: By the contract.
        unsafe { self.metadata.rewind() };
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
            let touched = secret.then(|| self.region(kind).take_touched());
            // SAFETY: Nothing uses the region, and `grow` borrowed its buffers in this size.
            unsafe {
                while let Some(start) = self.region(kind).pop() {
                    self.give_back(kind, self.buffer_size, start, secret);
                }
                self.region(kind).rewind();
            }
            if let Some(touched) = touched {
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
