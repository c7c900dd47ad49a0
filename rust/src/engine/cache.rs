// SPDX-License-Identifier: GPL-2.0

//! A cache's life, and its memory.

use core::ptr::NonNull;

use super::host::{Event, Host, Memory, RegionKind};
use super::index::{Index, RANGE_SIZE};
use super::notes::Notes;
use super::pins::Pins;
use super::range::{Hold, NewRange, RangeRef};
use super::region::Region;

/// Copies get one part in this many of [`Limits::max_bytes`], so that there is
/// metadata left to record extents with when they have run out.
const COPY_SHARE: usize = 4;

/// The ranges that [`Cache::reserve`] makes room for.
const RESERVED_RANGES: usize = 4;

/// What one operation may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// With more ranges than this, the list becomes a tree.
    pub tree_threshold: usize,
    /// The most bytes of buffers, the two head buffers included.
    pub max_bytes: usize,
    /// The most bytes of pinned pages.
    pub pin_limit: usize,
}

/// What one operation has fetched. It serves one operation after another.
///
/// Dropping it leaks whatever [`clear`](Self::clear) would have given back.
///
/// # Invariants
///
/// The ranges of `index` are in `metadata`, whose cursor is aligned for one.
/// Their copies are in `data`. Extra buffers have `buffer_size` bytes.
pub struct Cache {
    pub(super) notes: Notes,
    pub(super) index: Index,
    pub(super) metadata: Region,
    pub(super) data: Region,
    pub(super) pins: Pins,
    pub(super) limits: Limits,
    buffer_size: usize,
}

impl Cache {
    /// The least size of a buffer, and of what is given as the metadata head.
    pub const MIN_BUFFER: usize = Index::SENTINELS_SIZE + RESERVED_RANGES * RANGE_SIZE;

    /// Makes an empty cache around two head buffers. The one for data may be empty.
    ///
    /// # Safety
    ///
    /// The cache alone uses both buffers, for its life. `metadata` is aligned
    /// for a pointer. It and `buffer_size` are at least [`Self::MIN_BUFFER`].
    /// Every [`Memory`] that the cache is given later shares one allocator.
    pub unsafe fn new(
        metadata: NonNull<[u8]>,
        data: NonNull<[u8]>,
        buffer_size: usize,
        limits: Limits,
    ) -> Self {
        let sentinels = metadata.as_ptr().cast::<u8>();
        let rest = metadata.len().wrapping_sub(Index::SENTINELS_SIZE);
        // SAFETY: The buffers are ours, and the sentinels fit the first.
        let mut cache = unsafe {
            let ranges = NonNull::new_unchecked(sentinels.add(Index::SENTINELS_SIZE));
            Self {
                notes: Notes::NONE,
                index: Index::new(sentinels, limits.tree_threshold),
                metadata: Region::new(NonNull::slice_from_raw_parts(ranges, rest)),
                data: Region::new(data),
                pins: Pins::default(),
                limits,
                buffer_size,
            }
        };
        cache.set_limits(limits);
        cache
    }

    /// Forgets everything, and gives back all but the head buffers.
    pub fn clear(&mut self, memory: &mut impl Memory) {
        // SAFETY: Every `Memory` of this cache shares an allocator, and once the
        // index is clear nothing refers to the regions.
        unsafe {
            self.pins.release(memory, &self.index);
            self.index.clear();
            self.metadata
                .release(memory, RegionKind::Metadata, self.buffer_size);
            self.data
                .release(memory, RegionKind::Data, self.buffer_size);
        }
    }

    /// [Clears](Self::clear) the cache and sets new limits.
    pub fn begin(&mut self, memory: &mut impl Memory, limits: Limits) {
        self.clear(memory);
        self.set_limits(limits);
    }

    fn set_limits(&mut self, limits: Limits) {
        let spare = (self.metadata.head().len() / RANGE_SIZE).saturating_sub(RESERVED_RANGES);
        self.notes.limit_to(spare.min(limits.tree_threshold));
        self.index.set_threshold(limits.tree_threshold);
        self.limits = limits;
    }

    /// Whether [`clear`](Self::clear) has anything to give back. If not, it
    /// can wait until the next operation that fetches.
    pub fn is_borrowing(&self) -> bool {
        self.metadata.extra_bytes() | self.data.extra_bytes() | self.pins.bytes() != 0
    }

    /// Whether a few more ranges can be recorded without a new buffer.
    pub fn has_reserve(&self) -> bool {
        self.metadata.room() >= RESERVED_RANGES * RANGE_SIZE
    }

    /// Tries to [have a reserve](Self::has_reserve), ahead of a fetch for which
    /// `memory` may have nothing.
    pub fn reserve(&mut self, memory: &mut impl Memory) {
        if !self.has_reserve() {
            self.grow(memory, RegionKind::Metadata);
        }
    }

    /// Stops replaying from the pinned page around `byte`, which may now change.
    pub fn unstage(&mut self, byte: *const u8) {
        self.pins.distrust(&self.index, byte);
    }

    /// The length of each range, in address order.
    pub fn ranges(&self) -> impl Iterator<Item = usize> + '_ {
        self.index
            .iter()
            .map(|range| range.len())
            .filter(|&len| len != 0)
    }

    /// The memory that is really in use: ranges, copies and pinned pages.
    pub fn bytes_used(&self) -> usize {
        self.index
            .iter()
            .filter(|range| range.kind.get().hold == Hold::Copy)
            .fold(self.pins.bytes(), |sum, range| {
                sum.saturating_add(range.len())
            })
            .saturating_add(self.index.len().saturating_mul(RANGE_SIZE))
    }

    /// Whether the index is sorted, and its tree balanced. For tests.
    pub fn is_sound(&self) -> bool {
        self.index.is_sound()
    }

    /// Adds a buffer to a region, if the budget and `memory` allow.
    pub(super) fn grow(&mut self, memory: &mut impl Memory, kind: RegionKind) -> bool {
        let size = self.buffer_size;
        let with_head = |region: &Region| region.extra_bytes().saturating_add(size);
        let (metadata, data) = (with_head(&self.metadata), with_head(&self.data));
        if metadata.saturating_add(data).saturating_add(size) > self.limits.max_bytes {
            return false;
        }
        let region = match kind {
            RegionKind::Metadata => &mut self.metadata,
            RegionKind::Data if data.saturating_add(size) > self.limits.max_bytes / COPY_SHARE => {
                return false
            }
            RegionKind::Data => &mut self.data,
        };
        // SAFETY: A region always gets the same kind and size, which is large enough.
        unsafe { region.grow(memory, kind, size) }
    }

    /// Whether [`add`](Self::add) can record `new`, after growing if need be.
    pub(super) fn make_room(
        &mut self,
        host: &mut impl Host,
        after: RangeRef,
        new: &NewRange,
    ) -> bool {
        self.metadata.room() >= RANGE_SIZE
            || after.continues_into(new)
            || self.grow(host, RegionKind::Metadata)
    }

    /// Records `new`, which lies in the gap that follows `after`.
    ///
    /// # Safety
    ///
    /// [`make_room`](Self::make_room) has just agreed to a range that differs at
    /// most in length, and the bytes of `new` are as [`Range`](super::range::Range) needs them.
    pub(super) unsafe fn add(&mut self, host: &mut impl Host, after: RangeRef, new: NewRange) {
        if after.continues_into(&new) {
            return self.index.extend(after, new.len);
        }
        let was_tree = self.index.is_tree();
        // SAFETY: `make_room` saw to the room, and the cursor is aligned.
        unsafe {
            self.index
                .insert(after, self.metadata.take(RANGE_SIZE), new)
        };
        if new.kind.hold == Hold::Extent {
            host.notify(Event::Extent);
        }
        if self.index.is_tree() != was_tree {
            host.notify(Event::TreeConversion);
        }
    }
}
