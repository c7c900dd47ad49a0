// SPDX-License-Identifier: GPL-2.0

//! A red-black tree laid over some nodes of the list, to search it.
//!
//! Nodes are never removed one by one, so there is no deletion.

use core::cell::Cell;
use core::iter;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use super::super::addr::UserAddr;
use super::node::{Links, Node, NodeRef};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

impl Side {
    fn other(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}

/// A node that is in the tree.
///
/// # Invariants
///
/// Its `links` are initialised, and lead only to nodes of the tree.
pub(super) struct Member<T>(NodeRef<T>);

impl<T> Clone for Member<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Member<T> {}

impl<T> PartialEq for Member<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 .0 == other.0 .0
    }
}

impl<T> Member<T> {
    /// A red node with no links yet.
    fn new(node: NodeRef<T>) -> Self {
        node.links.set(MaybeUninit::new(Links {
            parent_and_colour: ptr::null_mut::<u8>().wrapping_add(1),
            left: None,
            right: None,
        }));
        Self(node)
    }

    pub(super) fn node(self) -> NodeRef<T> {
        self.0
    }

    fn links(self) -> Links<T> {
        // SAFETY: By the invariant, the links of a member are initialised.
        unsafe { self.0.links.get().assume_init() }
    }

    fn update(self, change: impl FnOnce(&mut Links<T>)) {
        let mut links = self.links();
        change(&mut links);
        self.0.links.set(MaybeUninit::new(links));
    }

    fn is_red(self) -> bool {
        self.links().parent_and_colour as usize & 1 != 0
    }

    fn parent(self) -> Option<Self> {
        let parent = (self.links().parent_and_colour).wrapping_sub(usize::from(self.is_red()));
        NonNull::new(parent.cast()).map(|parent| Self(NodeRef(parent)))
    }

    fn set(self, parent: Option<Self>, red: bool) {
        let parent = parent.map_or(ptr::null_mut(), |parent| parent.0 .0.as_ptr().cast::<u8>());
        self.update(|links| links.parent_and_colour = parent.wrapping_add(usize::from(red)));
    }

    fn paint(self, red: bool) {
        self.set(self.parent(), red);
    }

    fn child(self, side: Side) -> Option<Self> {
        match side {
            Side::Left => self.links().left.map(Self),
            Side::Right => self.links().right.map(Self),
        }
    }

    fn side_of(self, child: Self) -> Side {
        if self.child(Side::Left) == Some(child) {
            Side::Left
        } else {
            Side::Right
        }
    }

    fn adopt(self, side: Side, child: Option<Self>) {
        let node = child.map(|child| child.0);
        self.update(|links| match side {
            Side::Left => links.left = node,
            Side::Right => links.right = node,
        });
        if let Some(child) = child {
            child.set(Some(self), child.is_red());
        }
    }
}

/// The tree. Its order is that of the list.
pub(super) struct Tree<T> {
    root: Cell<Option<Member<T>>>,
}

impl<T> Tree<T> {
    pub(super) fn new() -> Self {
        let root = Cell::new(None);
        Self { root }
    }

    /// The last node that starts at or below `addr`.
    pub(super) fn last_up_to(&self, addr: UserAddr) -> Option<Member<T>> {
        let mut found = None;
        let mut next = self.root.get();
        while let Some(node) = next {
            if node.0.start <= addr {
                found = Some(node);
                next = node.child(Side::Right);
            } else {
                next = node.child(Side::Left);
            }
        }
        found
    }

    /// Adds `node`, which is not in the tree, right after `previous` or before all others.
    #[inline(never)]
    pub(super) fn insert(&self, previous: Option<Member<T>>, node: NodeRef<T>) -> Member<T> {
        let new = Member::new(node);
        let later = previous.map_or(self.root.get(), |previous| previous.child(Side::Right));
        let next = iter::successors(later, |node| node.child(Side::Left)).last();
        match (next, previous) {
            (Some(next), _) => next.adopt(Side::Left, Some(new)),
            (None, Some(previous)) => previous.adopt(Side::Right, Some(new)),
            (None, None) => self.root.set(Some(new)),
        }
        self.rebalance(new);
        new
    }

    /// Restores the colours after `node` has become red.
    fn rebalance(&self, mut node: Member<T>) {
        while let Some(mut parent) = node.parent() {
            let (true, Some(grandparent)) = (parent.is_red(), parent.parent()) else {
                return;
            };
            let side = grandparent.side_of(parent);
            grandparent.paint(true);
            if let Some(uncle) = grandparent
                .child(side.other())
                .filter(|uncle| uncle.is_red())
            {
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
    fn lift(&self, node: Member<T>, parent: Member<T>) {
        let side = parent.side_of(node);
        match parent.parent() {
            Some(above) => above.adopt(above.side_of(parent), Some(node)),
            None => {
                self.root.set(Some(node));
                node.set(None, node.is_red());
            }
        }
        parent.adopt(side, node.child(side.other()));
        node.adopt(side.other(), Some(parent));
    }

    /// Whether this is a red-black tree of nodes from `list`, in its order.
    #[cfg(not(MODULE))]
    pub(super) fn is_sound<'a>(&'a self, mut list: impl Iterator<Item = &'a Node<T>>) -> bool {
        let root = self.root.get();
        !root.is_some_and(Member::is_red) && self.black_height(root, None, &mut list).is_some()
    }

    #[cfg(not(MODULE))]
    fn black_height<'a>(
        &'a self,
        node: Option<Member<T>>,
        parent: Option<Member<T>>,
        list: &mut impl Iterator<Item = &'a Node<T>>,
    ) -> Option<u32> {
        let Some(node) = node else {
            return Some(0);
        };
        let left = self.black_height(node.child(Side::Left), Some(node), list)?;
        let in_order = list.any(|listed| ptr::eq(listed, &*node.0));
        let right = self.black_height(node.child(Side::Right), Some(node), list)?;
        let red_twice = node.is_red() && parent.is_some_and(Member::is_red);
        (in_order && left == right && !red_twice && node.parent() == parent)
            .then_some(left.saturating_add(u32::from(!node.is_red())))
    }
}
