// SPDX-License-Identifier: GPL-2.0

//! One entry of an index.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ops::Deref;
use core::ptr::NonNull;

use super::super::addr::UserAddr;
use super::super::store::Room;

/// A `value` for the addresses from `start` on.
///
/// Code outside this directory sees a node only through a borrow of its index.
pub(in super::super) struct Node<T> {
    pub(in super::super) start: UserAddr,
    pub(in super::super) value: T,
    pub(super) next: Cell<NodeRef<T>>,
    /// Set when the node enters a tree, which few do.
    pub(super) links: Cell<MaybeUninit<Links<T>>>,
}

impl<T> Node<T> {
    /// The node that follows. After the last comes a sentinel that starts at [`UserAddr::MAX`].
    pub(in super::super) fn next(&self) -> &Self {
        // SAFETY: The next node is in the same index, which is borrowed for as long as `self` is.
        unsafe { self.next.get().0.as_ref() }
    }
}

/// A node's place in a tree.
pub(super) struct Links<T> {
    /// The parent or null, plus one if this node is red. That saves a word in each node.
    pub(super) parent_and_colour: *mut u8,
    pub(super) left: Option<NodeRef<T>>,
    pub(super) right: Option<NodeRef<T>>,
}

impl<T> Clone for Links<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Links<T> {}

/// A pointer to a node.
///
/// # Invariants
///
/// Only its index keeps it, and forgets it when it is cleared. It points to a node that was made
/// in a [`Room`], and was not derived from a reference.
pub(super) struct NodeRef<T>(pub(super) NonNull<Node<T>>);

impl<T> NodeRef<T> {
    /// Makes a node in `room`. Without a `next`, it is its own.
    #[inline]
    pub(super) fn place(
        room: Room<Node<T>>,
        start: UserAddr,
        value: T,
        next: Option<Self>,
    ) -> Self {
        let this = Self(room.into_raw());
        let node = Node {
            start,
            value,
            next: Cell::new(next.unwrap_or(this)),
            links: Cell::new(MaybeUninit::uninit()),
        };
        // SAFETY: The room is for a node, and nothing else has it.
        unsafe { this.0.as_ptr().write(node) };
        this
    }

    pub(super) fn next(self) -> Self {
        self.next.get()
    }

    /// The last node that starts at or below `addr`, if that is this one or the next.
    #[inline]
    pub(super) fn step_to(self, addr: UserAddr) -> Option<Self> {
        let next = self.next();
        if addr < next.start {
            (self.start <= addr).then_some(self)
        } else {
            (addr < next.next().start).then_some(next)
        }
    }
}

impl<T> Deref for NodeRef<T> {
    type Target = Node<T>;

    fn deref(&self) -> &Node<T> {
        // SAFETY: By the invariant the node is live. Its value is borrowed exclusively only while
        // the whole index is.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Clone for NodeRef<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for NodeRef<T> {}
