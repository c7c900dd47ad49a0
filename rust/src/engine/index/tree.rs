// SPDX-License-Identifier: GPL-2.0

//! A red-black tree laid over some nodes of the list, to search it.
//!
//! Nodes are never removed one by one, so there is no deletion.

use core::cell::Cell;
use core::iter;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use super::super::addr::UserAddr;
use super::node::{Links, NodeRef};

/// Which child of a node is meant. `!side` is the other.
type Side = bool;
const LEFT: Side = false;
const RIGHT: Side = true;

/// A node that is in the tree.
///
/// # Invariants
///
/// Its `links` are initialised, and lead only to nodes of the tree.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Member(NodeRef);

impl Member {
    /// A red node with no links yet.
    fn new(node: NodeRef) -> Self {
        node.links.set(MaybeUninit::new(Links {
            parent_and_colour: Cell::new(ptr::null_mut::<u8>().wrapping_add(1)),
            children: Default::default(),
        }));
        Self(node)
    }

    pub(super) fn node(self) -> NodeRef {
        self.0
    }

    fn links(&self) -> &Links {
        // SAFETY: By the invariant they are initialised. No borrow of them lasts until a `new`.
        unsafe { (*self.0.links.as_ptr()).assume_init_ref() }
    }

    fn is_red(self) -> bool {
        self.links().parent_and_colour.get() as usize & 1 != 0
    }

    fn parent(self) -> Option<Self> {
        let parent = (self.links().parent_and_colour.get()).wrapping_sub(self.is_red().into());
        NonNull::new(parent.cast()).map(|parent| Self(NodeRef(parent)))
    }

    fn set(self, parent: Option<Self>, red: bool) {
        let parent = parent.map_or(ptr::null_mut(), |parent| parent.0 .0.as_ptr().cast::<u8>());
        (self.links().parent_and_colour).set(parent.wrapping_add(red.into()));
    }

    fn paint(self, red: bool) {
        self.set(self.parent(), red);
    }

    fn child(self, side: Side) -> Option<Self> {
        let [left, right] = &self.links().children;
        (if side == LEFT { left } else { right }).get().map(Self)
    }

    fn side_of(self, child: Self) -> Side {
        self.child(RIGHT) == Some(child)
    }

    fn adopt(self, side: Side, child: Option<Self>) {
        let [left, right] = &self.links().children;
        (if side == LEFT { left } else { right }).set(child.map(Self::node));
        if let Some(child) = child {
            child.set(Some(self), child.is_red());
        }
    }
}

/// The tree. Its order is that of the list.
#[derive(Default)]
pub(super) struct Tree {
    root: Cell<Option<Member>>,
}

impl Tree {
    /// The last node that starts at or below `addr`.
    pub(super) fn last_up_to(&self, addr: UserAddr) -> Option<Member> {
        let mut found = None;
        let mut next = self.root.get();
        while let Some(node) = next {
            if node.0.start <= addr {
                found = Some(node);
                next = node.child(RIGHT);
            } else {
                next = node.child(LEFT);
            }
        }
        found
    }

    /// Adds `node`, which is not in the tree, right after `previous` or before all others.
    #[inline(never)]
    pub(super) fn insert(&self, previous: Option<Member>, node: NodeRef) -> Member {
        let new = Member::new(node);
        let later = previous.map_or(self.root.get(), |previous| previous.child(RIGHT));
        let next = iter::successors(later, |node| node.child(LEFT)).last();
        match (next, previous) {
            (Some(next), _) => next.adopt(LEFT, Some(new)),
            (None, Some(previous)) => previous.adopt(RIGHT, Some(new)),
            (None, None) => self.root.set(Some(new)),
        }
        self.rebalance(new);
        new
    }

    /// Restores the colours after `node` has become red.
    fn rebalance(&self, mut node: Member) {
        while let Some(mut parent) = node.parent() {
            let (true, Some(grandparent)) = (parent.is_red(), parent.parent()) else {
                return;
            };
            let side = grandparent.side_of(parent);
            grandparent.paint(true);
            if let Some(uncle) = grandparent.child(!side).filter(|uncle| uncle.is_red()) {
                parent.paint(false);
                uncle.paint(false);
                node = grandparent;
                continue;
            }
            if parent.side_of(node) != side {
                self.lift(node, parent);
                parent = node;
            }
            parent.paint(false);
            self.lift(parent, grandparent);
            return;
        }
        node.paint(false);
    }

    /// Rotates `node` into the place of its `parent`.
    fn lift(&self, node: Member, parent: Member) {
        let side = parent.side_of(node);
        match parent.parent() {
            Some(above) => above.adopt(above.side_of(parent), Some(node)),
            None => {
                self.root.set(Some(node));
                node.set(None, node.is_red());
            }
        }
        parent.adopt(side, node.child(!side));
        node.adopt(!side, Some(parent));
    }

    /// Whether this is a red-black tree of nodes from `list`, in its order.
    #[cfg(not(MODULE))]
    pub(super) fn is_sound(&self, mut list: impl Iterator<Item = NodeRef>) -> bool {
        let root = self.root.get();
        !root.is_some_and(Member::is_red) && Self::black_height(root, None, &mut list).is_some()
    }

    #[cfg(not(MODULE))]
    fn black_height(
        node: Option<Member>,
        parent: Option<Member>,
        list: &mut impl Iterator<Item = NodeRef>,
    ) -> Option<u32> {
        let Some(node) = node else {
            return Some(0);
        };
        let left = Self::black_height(node.child(LEFT), Some(node), list)?;
        let in_order = list.any(|listed| listed == node.0);
        let right = Self::black_height(node.child(RIGHT), Some(node), list)?;
        let red_twice = node.is_red() && parent.is_some_and(Member::is_red);
        (in_order && left == right && !red_twice && node.parent() == parent)
            .then_some(left.saturating_add(u32::from(!node.is_red())))
    }
}
