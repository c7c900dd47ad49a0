// SPDX-License-Identifier: GPL-2.0

//! The ranges of one operation, in address order.

use core::iter;
use core::mem::size_of;

use super::addr::UserAddr;
use super::host::{Origin, Purpose};
use super::range::{NewRange, Range, RangeRef};
use super::tree::Tree;

/// The metadata that one range takes.
pub(super) const RANGE_SIZE: usize = size_of::<Range>();

/// A sorted list of disjoint ranges, and a tree over it once it is long.
///
/// # Invariants
///
/// `len` ranges lie between the empty sentinels `head` and `tail`, so every
/// address has a range on each side. `finger` is one of them, or `head`. `tree`
/// has them all if there are more than `threshold`, and is unused otherwise.
pub(super) struct Index {
    head: RangeRef,
    tail: RangeRef,
    /// The range used last: most fetches continue from there.
    finger: RangeRef,
    len: usize,
    threshold: usize,
    tree: Tree,
}

impl Index {
    /// The memory that [`new`](Self::new) takes.
    pub(super) const SENTINELS_SIZE: usize = 2 * RANGE_SIZE;

    /// # Safety
    ///
    /// `sentinels` is aligned memory of [`SENTINELS_SIZE`](Self::SENTINELS_SIZE)
    /// bytes, which the index has for life.
    pub(super) unsafe fn new(sentinels: *mut u8, threshold: usize) -> Self {
        // No real extent is a monitor's, so no fetch extends a sentinel.
        let at = |addr| NewRange::extent(addr, 0, Purpose::Monitor, Origin::default());
        // SAFETY: There is room for two ranges.
        let (head, tail) = unsafe {
            let tail = RangeRef::place(sentinels.add(RANGE_SIZE), at(UserAddr::MAX), None);
            (
                RangeRef::place(sentinels, at(UserAddr::MIN), Some(tail)),
                tail,
            )
        };
        Self {
            head,
            tail,
            finger: head,
            len: 0,
            threshold,
            tree: Tree::default(),
        }
    }

    pub(super) fn clear(&mut self) {
        self.head.next.set(self.tail);
        self.finger = self.head;
        self.len = 0;
    }

    /// Clears the index, since the threshold says what form it has.
    pub(super) fn set_threshold(&mut self, threshold: usize) {
        self.clear();
        self.threshold = threshold;
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn is_tree(&self) -> bool {
        self.len > self.threshold
    }

    /// Whether it would still be a list with one more range.
    pub(super) fn stays_list(&self) -> bool {
        self.len < self.threshold
    }

    pub(super) fn finger(&self) -> RangeRef {
        self.finger
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = RangeRef> + '_ {
        iter::successors(Some(self.head.next.get()), |range| Some(range.next.get())).take(self.len)
    }

    /// The last range that starts below `bound`, found without the tree.
    #[inline(always)]
    pub(super) fn walk_to(&self, bound: UserAddr) -> RangeRef {
        let mut range = if self.finger.start < bound {
            self.finger
        } else {
            self.head
        };
        while range.next.get().start < bound {
            range = range.next.get();
        }
        range
    }

    /// The range that has `addr`, or else the one before the gap that has it.
    pub(super) fn seek(&mut self, addr: UserAddr) -> RangeRef {
        let bound = UserAddr(addr.0.saturating_add(1));
        let next = self.finger.next.get();
        let close = self.finger.start < bound && bound <= next.next.get().start;
        self.finger = if close || !self.is_tree() {
            self.walk_to(bound)
        } else {
            self.tree.last_before(bound).unwrap_or(self.head)
        };
        self.finger
    }

    /// Grows `range` by `len` bytes of the gap after it.
    #[inline(always)]
    pub(super) fn extend(&mut self, range: RangeRef, len: usize) {
        range.end.set(range.end.get().plus(len));
        self.finger = range;
    }

    /// Adds `new`, which lies in the gap after `previous`, to the list alone.
    ///
    /// # Safety
    ///
    /// `slot` is as [`RangeRef::place`] needs it. The index
    /// [stays a list](Self::stays_list), or the caller mends the tree.
    #[inline(always)]
    pub(super) unsafe fn link(&mut self, previous: RangeRef, slot: *mut u8, new: NewRange) {
        // SAFETY: By the caller's promise.
        let range = unsafe { RangeRef::place(slot, new, Some(previous.next.get())) };
        previous.next.set(range);
        self.finger = range;
        self.len = self.len.wrapping_add(1);
    }

    /// Adds `new`, which lies in the gap after `previous`.
    ///
    /// # Safety
    ///
    /// `slot` is as [`RangeRef::place`] needs it.
    pub(super) unsafe fn insert(&mut self, previous: RangeRef, slot: *mut u8, new: NewRange) {
        let was_tree = self.is_tree();
        // SAFETY: By the caller's promise, and the tree is mended below.
        unsafe { self.link(previous, slot, new) };
        if was_tree {
            let previous = (previous != self.head).then_some(previous);
            // SAFETY: By the invariant, the tree had every range until now.
            unsafe { self.tree.insert(previous, self.finger) };
        } else if self.is_tree() {
            self.tree = Tree::from_list(self.head.next.get(), self.len);
        }
    }

    /// Whether the invariants hold.
    pub(super) fn is_sound(&self) -> bool {
        let last = self.iter().try_fold(self.head, |before, range| {
            (before.end.get() <= range.start && range.start <= range.end.get()).then_some(range)
        });
        last.is_some_and(|last| last.next.get() == self.tail)
            && (!self.is_tree() || self.tree.is_sound(self.iter()))
    }
}
