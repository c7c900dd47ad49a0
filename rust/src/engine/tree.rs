// SPDX-License-Identifier: GPL-2.0

//! A red-black tree laid over the list of ranges, to search it.
//!
//! Ranges are never removed one by one, so there is no deletion.

use core::mem::MaybeUninit;

use super::addr::UserAddr;
use super::range::RangeRef;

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

/// A range's place in the tree.
#[derive(Clone, Copy, Default)]
pub(super) struct Links {
    parent: Option<Node>,
    left: Option<Node>,
    right: Option<Node>,
}

/// A range that is in the tree.
///
/// # Invariants
///
/// Its `links` are initialised.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Node(RangeRef);

impl Node {
    fn new(range: RangeRef, red: bool) -> Self {
        range.links.set(MaybeUninit::new(Links::default()));
        range.red.set(red);
        Self(range)
    }

    fn links(self) -> Links {
        // SAFETY: By the invariant.
        unsafe { self.0.links.get().assume_init() }
    }

    fn update(self, change: impl FnOnce(&mut Links)) {
        let mut links = self.links();
        change(&mut links);
        self.0.links.set(MaybeUninit::new(links));
    }

    fn is_red(self) -> bool {
        self.0.red.get()
    }

    fn child(self, side: Side) -> Option<Self> {
        match side {
            Side::Left => self.links().left,
            Side::Right => self.links().right,
        }
    }

    fn side_of(self, child: Self) -> Side {
        if self.links().left == Some(child) {
            Side::Left
        } else {
            Side::Right
        }
    }

    fn adopt(self, side: Side, child: Option<Self>) {
        self.update(|links| match side {
            Side::Left => links.left = child,
            Side::Right => links.right = child,
        });
        if let Some(child) = child {
            child.update(|links| links.parent = Some(self));
        }
    }
}

/// The tree. Its order is that of the list.
#[derive(Default)]
pub(super) struct Tree {
    root: Option<Node>,
}

impl Tree {
    /// Makes a tree of the `len` ranges from `first` on, in linear time.
    pub(super) fn from_list(mut first: RangeRef, len: usize) -> Self {
        // Halving fills every level but the last, which is painted red.
        let black_levels = len.saturating_add(1).checked_ilog2().unwrap_or(0);
        Self {
            root: Self::build(&mut first, len, black_levels),
        }
    }

    /// Recurses only as deep as the tree is high.
    fn build(next: &mut RangeRef, len: usize, black_levels: u32) -> Option<Node> {
        let children = len.checked_sub(1)?;
        let below = black_levels.saturating_sub(1);
        let left = Self::build(next, children / 2, below);
        let node = Node::new(*next, black_levels == 0);
        *next = next.next.get();
        node.adopt(Side::Left, left);
        node.adopt(Side::Right, Self::build(next, children.div_ceil(2), below));
        Some(node)
    }

    /// The last range that starts below `bound`.
    pub(super) fn last_before(&self, bound: UserAddr) -> Option<RangeRef> {
        let mut found = None;
        let mut next = self.root;
        while let Some(node) = next {
            if node.0.start < bound {
                found = Some(node.0);
                next = node.links().right;
            } else {
                next = node.links().left;
            }
        }
        found
    }

    /// Adds `range`, which follows `previous` in the list, or starts it.
    ///
    /// # Safety
    ///
    /// The tree is not empty, and has every range of the list but `range`.
    pub(super) unsafe fn insert(&mut self, previous: Option<RangeRef>, range: RangeRef) {
        let node = Node::new(range, true);
        // Of two neighbours in the list, one has a free slot facing the other.
        match previous.map(Node) {
            Some(parent) if parent.links().right.is_none() => parent.adopt(Side::Right, Some(node)),
            _ => Node(range.next.get()).adopt(Side::Left, Some(node)),
        }
        self.rebalance(node);
    }

    /// Restores the colours after `node` has become red.
    fn rebalance(&mut self, mut node: Node) {
        while let Some(mut parent) = node.links().parent {
            let (true, Some(grandparent)) = (parent.is_red(), parent.links().parent) else {
                return;
            };
            let side = grandparent.side_of(parent);
            grandparent.0.red.set(true);
            if let Some(uncle) = grandparent
                .child(side.other())
                .filter(|uncle| uncle.is_red())
            {
                parent.0.red.set(false);
                uncle.0.red.set(false);
                node = grandparent;
                continue;
            }
            if parent.side_of(node) != side {
                self.lift(node, parent);
                parent = node;
            }
            parent.0.red.set(false);
            self.lift(parent, grandparent);
            return;
        }
        node.0.red.set(false);
    }

    /// Rotates `node` into the place of its `parent`.
    fn lift(&mut self, node: Node, parent: Node) {
        let side = parent.side_of(node);
        match parent.links().parent {
            Some(above) => above.adopt(above.side_of(parent), Some(node)),
            None => {
                self.root = Some(node);
                node.update(|links| links.parent = None);
            }
        }
        parent.adopt(side, node.child(side.other()));
        node.adopt(side.other(), Some(parent));
    }

    /// Whether this is a red-black tree of exactly the ranges in `list`.
    pub(super) fn is_sound(&self, mut list: impl Iterator<Item = RangeRef>) -> bool {
        !self.root.is_some_and(Node::is_red)
            && Self::black_height(self.root, None, &mut list).is_some()
            && list.next().is_none()
    }

    fn black_height(
        node: Option<Node>,
        parent: Option<Node>,
        list: &mut impl Iterator<Item = RangeRef>,
    ) -> Option<u32> {
        let Some(node) = node else {
            return Some(0);
        };
        let left = Self::black_height(node.links().left, Some(node), list)?;
        let in_order = list.next() == Some(node.0);
        let right = Self::black_height(node.links().right, Some(node), list)?;
        let red_twice = node.is_red() && parent.is_some_and(Node::is_red);
        (in_order && left == right && !red_twice && node.links().parent == parent)
            .then_some(left.saturating_add(u32::from(!node.is_red())))
    }
}
