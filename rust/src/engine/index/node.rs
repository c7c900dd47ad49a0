// SPDX-License-Identifier: GPL-2.0

//! One entry of an index.

use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ops::Deref;
use core::ptr::NonNull;

use super::super::addr::UserAddr;
use super::super::store::Room;

/// A node's place in a tree.
pub(super) struct Links {
    /// The parent or null, plus one if this node is red. That saves a word in each node.
    pub(super) parent_and_colour: Cell<*mut u8>,
    pub(super) children: [Cell<Option<NodeRef>>; 2],
}

/// A `value` for the addresses from `start` on.
///
/// Code outside this directory sees a node only through a borrow of its index.
#[repr(C)]
pub(in super::super) struct Node<T> {
    pub(in super::super) start: UserAddr,
    pub(super) next: Cell<NodeRef>,
    /// These are set when the node enters a tree, which few do.
    pub(super) links: Cell<MaybeUninit<Links>>,
    pub(in super::super) value: T,
}

impl<T> Node<T> {
    /// The node that follows. After the last comes a sentinel that starts at [`UserAddr::MAX`].
    pub(in super::super) fn next(&self) -> &Self {
        // SAFETY: The next node is in the same index, so it has a `T` too and is borrowed as long.
        unsafe { self.next.get().0.cast().as_ref() }
    }
}

/// A pointer to a node, through which all but the value can be seen.
///
/// # Invariants
///
/// Only its index keeps it, and forgets it when it is cleared. It points to a node that was made
/// in a [`Room`], and was not derived from a reference.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct NodeRef(pub(super) NonNull<Node<()>>);

impl NodeRef {
    /// Makes a node in `room`. Without a `next`, it is its own.
    pub(super) fn place<T>(
        room: Room<Node<T>>,
        start: UserAddr,
        value: T,
        next: Option<Self>,
    ) -> Self {
        let this = Self(room.into_raw().cast());
        let node = Node {
            start,
            value,
            next: Cell::new(next.unwrap_or(this)),
            links: Cell::new(MaybeUninit::uninit()),
        };
        // SAFETY: The room is for a node, and nothing else has it.
        unsafe { this.0.cast::<Node<T>>().as_ptr().write(node) };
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

impl Deref for NodeRef {
    type Target = Node<()>;

    fn deref(&self) -> &Node<()> {
        // SAFETY: By the invariant the node is live. Every node starts with these fields.
        unsafe { self.0.as_ref() }
    }
}
