// SPDX-License-Identifier: GPL-2.0

//! A session's memory, and the budget that one operation has of it.

use core::mem::{align_of, size_of};
use core::ptr::NonNull;
use core::slice;

use super::addr::PAGE_SIZE;
use super::host::{Buffer, Memory, Need, Refusal, RegionKind};
use super::region::{Link, Owned, Region};
use super::scratch::{wipe, READ_AHEAD};

/// The least size of the buffers that an operation borrows.
pub const MIN_BUFFER_SIZE: usize = 1 << 10;

/// An operation that copies a lot gets larger buffers for that, in powers of two up to this size.
pub const LARGE_BUFFER_SIZE: usize = 32 << 10;

/// The least size of the two buffers that a session keeps.
pub const MIN_HEAD_SIZE: usize = 2 << 10;

/// The size of the largest item in the metadata region. Every borrowed buffer has room for one.
const LARGEST_ITEM: usize = MIN_BUFFER_SIZE - size_of::<Link>();

/// Copies and their ranges get one part in this many of the budget. The rest is for digests.
const COPY_SHARE: usize = 4;

/// An operation's requests are [modest](Need::Modest) until it has borrowed more than this for
/// data: enough for 64 KiB of arguments, and a page of payload that is too small to be bulk.
const MODEST_BYTES: u32 = 68 << 10;

/// What memory is wanted for, which sets its budget and its [`Need`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// A copy or a range, which a digest can replace.
    Copy,
    /// Many copies, for which a smaller buffer would do.
    Large,
    /// A copy of what a monitor is shown.
    Shown,
    /// Something that makes digests quicker, or lets them replay more.
    Optional,
    /// Something that the fetch cannot do without.
    Required,
}

/// Room in the metadata region for a `T`. It is valid until that region is rewound.
pub(super) struct Room<T>(NonNull<T>);

impl<T> Room<T> {
    /// # Safety
    ///
    /// `start` is aligned memory for a `T`, which nothing else uses while the store lives.
    pub(super) unsafe fn at(start: NonNull<T>) -> Self {
        Self(start)
    }

    pub(super) fn into_raw(self) -> NonNull<T> {
        self.0
    }

    pub(super) fn write(self, value: T) -> Owned<T> {
        // SAFETY: The room is aligned and sized for a `T`, and nothing else refers to it.
        unsafe {
            self.0.as_ptr().write(value);
            Owned::new(self.0)
        }
    }
}

pub(super) type PageBytes = [u8; PAGE_SIZE];

/// A page that has been borrowed on its own, and the one before it.
struct PageLink(NonNull<u8>, Option<Owned<PageLink>>);

/// The two regions, and the account of what has been borrowed for them.
///
/// # Invariants
///
/// The cursor of `metadata` is aligned for a `u64`. Both regions' borrowed buffers came from
/// `memory`, and so did `pages`. `borrowed` is the sum of their sizes.
#[repr(C)]
pub(super) struct Store<M> {
    borrowed: usize,
    pub(super) data: Region,
    metadata: Region,
    /// How many of the borrowed bytes are in the data region.
    borrowed_data: u32,
    /// The most that the fetch in progress may ask for, if it may ask at all.
    pub(super) allowed: Option<Need>,
    pages: Option<Owned<PageLink>>,
    buffer_size: usize,
    max_bytes: usize,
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
            pages: None,
            memory,
        }
    }

    pub(super) fn borrowed(&self) -> usize {
        self.borrowed
    }

    /// Ensures that the metadata region has room for a `T`.
    pub(super) fn reserve<T>(&mut self, what: Use) -> Result<(), Refusal> {
        const {
            assert!(align_of::<T>() <= align_of::<u64>() && size_of::<T>() & 7 == 0);
            assert!(size_of::<T>() <= LARGEST_ITEM);
        }
        match self.metadata.room() < size_of::<T>() {
            true => self.grow(RegionKind::Metadata, self.buffer_size, what),
            false => Ok(()),
        }
    }

    /// Ensures that the metadata region has room for any one item.
    pub(super) fn reserve_any(&mut self) -> Result<(), Refusal> {
        self.reserve::<[u8; LARGEST_ITEM]>(Use::Required)
    }

    /// Room for a `T`, in another buffer if need be.
    pub(super) fn make_room<T>(&mut self, what: Use) -> Result<Room<T>, Refusal> {
        self.reserve::<T>(what)?;
        let start = self.metadata.take(size_of::<T>());
        Ok(Room(start.ok_or(Refusal::NoMemory)?.cast()))
    }

    /// Borrows a page of zeros for user bytes, with room for the `T` that describes it.
    pub(super) fn borrow_page<T>(
        &mut self,
        what: Use,
    ) -> Result<(Room<T>, Owned<PageBytes>), Refusal> {
        // With this room reserved, nothing fails once the page has been borrowed.
        self.reserve::<(PageLink, T)>(what)?;
        let start = self.borrow(RegionKind::Data, PAGE_SIZE, what)?;
        let link = self.make_room(what)?;
        self.pages = Some(link.write(PageLink(start, self.pages.take())));
        // SAFETY: The page is new and is initialised here. Only `release` uses its link.
        let page = unsafe {
            start.as_ptr().write_bytes(0, PAGE_SIZE);
            Owned::new(start.cast())
        };
        Ok((self.make_room(what)?, page))
    }

    /// Adds a buffer to the data region, for `len` more bytes or for some of them. Buffers double
    /// in size while memory is plentiful, since each has a fixed cost.
    pub(super) fn grow_data(&mut self, len: usize, what: Use) -> Result<(), Refusal> {
        let wanted = len
            .saturating_add(size_of::<Link>())
            .max(self.borrowed_data as usize);
        let large = wanted
            .min(LARGE_BUFFER_SIZE)
            .checked_next_power_of_two()
            .unwrap_or(0);
        if large > self.buffer_size && self.grow(RegionKind::Data, large, Use::Large).is_ok() {
            return Ok(());
        }
        self.grow(RegionKind::Data, self.buffer_size, what)
    }

    /// Adds a buffer to a region.
    #[inline(never)]
    fn grow(&mut self, kind: RegionKind, size: usize, what: Use) -> Result<(), Refusal> {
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
    fn borrow(&mut self, kind: RegionKind, size: usize, what: Use) -> Result<NonNull<u8>, Refusal> {
        let borrowed = self.borrowed.saturating_add(size);
        let (budget, need) = match what {
            Use::Copy if self.borrowed_data > MODEST_BYTES => {
                (self.max_bytes / COPY_SHARE, Need::Spare)
            }
            Use::Large if self.borrowed_data.saturating_add(size as u32) > MODEST_BYTES => {
                (self.max_bytes / COPY_SHARE, Need::Spare)
            }
            Use::Large => (self.max_bytes / COPY_SHARE, Need::Casual),
            Use::Copy => (self.max_bytes / COPY_SHARE, Need::Modest),
            Use::Shown => (self.max_bytes / COPY_SHARE, Need::Essential),
            Use::Optional => (self.max_bytes, Need::Modest),
            Use::Required => (self.max_bytes, Need::Essential),
        };
        if borrowed.saturating_add(self.data.head().len().saturating_mul(2)) > budget {
            return Err(Refusal::OverBudget);
        }
        let need = need.min(self.allowed.ok_or(Refusal::NoMemory)?);
        let start = self.memory.alloc(Buffer::new(kind, size, true), need);
        let start = start.ok_or(Refusal::NoMemory)?;
        self.borrowed = borrowed;
        Ok(start)
    }

    /// Frees a buffer, after wiping it if it is `secret`.
    ///
    /// # Safety
    ///
    /// `start` came from [`borrow`](Self::borrow) with these arguments, and is no longer used.
    unsafe fn give_back(
        &mut self,
        kind: RegionKind,
        size: usize,
        start: NonNull<u8>,
        secret: bool,
    ) {
        if secret {
            // SAFETY: The buffer has `size` bytes, and nothing else refers to them.
            wipe(unsafe { slice::from_raw_parts_mut(start.as_ptr().cast(), size) });
        }
        // SAFETY: `borrow` asked for the buffer with this very description.
        unsafe { self.memory.free(Buffer::new(kind, size, true), start) };
    }

    /// Starts the metadata region again at its head, and sets the operation's limits.
    ///
    /// # Safety
    ///
    /// Nothing is borrowed, and nothing that the metadata region handed out is still used.
    pub(super) unsafe fn begin(&mut self, buffer_size: usize, max_bytes: usize) {
        (self.buffer_size, self.max_bytes) = (buffer_size.max(MIN_BUFFER_SIZE), max_bytes);
        // A fetch reads a string this far before it looks for the end.
        self.data.note_touched(READ_AHEAD);
        // SAFETY: The contract is the same.
        unsafe { self.metadata.rewind() };
    }

    /// Frees all that was borrowed and starts again at the heads. If the operation was
    /// `secret`, all that it wrote is wiped.
    ///
    /// # Safety
    ///
    /// Nothing that was handed out is still used.
    pub(super) unsafe fn release(&mut self, secret: bool) {
        (self.borrowed, self.borrowed_data) = (0, 0);
        while let Some(mut link) = self.pages.take() {
            self.pages = link.1.take();
            // SAFETY: `borrow_page` borrowed this page, and by the contract it is no longer used.
            unsafe { self.give_back(RegionKind::Data, PAGE_SIZE, link.0, secret) };
        }
        for kind in [RegionKind::Data, RegionKind::Metadata] {
            let touched = secret.then(|| self.region(kind).take_touched());
            // SAFETY: Nothing uses the region, and `grow` borrowed its buffers.
            unsafe {
                while let Some(buffer) = self.region(kind).pop() {
                    self.give_back(kind, buffer.len(), buffer.cast(), secret);
                }
                self.region(kind).rewind();
            }
            if let Some(touched) = touched {
                wipe(self.region(kind).unused(touched));
            }
        }
    }
}
