// SPDX-License-Identifier: GPL-2.0

//! Finding things by address: a sorted list, and then a tree over that list.

mod node;
mod trail;
mod tree;

use core::iter;

use super::addr::UserAddr;
use super::store::Room;

pub(super) use node::{Node, NodeRef};
use trail::Trail;
use tree::Tree;

/// A list of up to this many nodes is as quick to walk as the trail is to search.
const SHORT: usize = 4;

/// A search puts one of this many nodes that it walks past into the tree.
const STRIDE: usize = 4;

/// A list of nodes in the order of their starts, and a tree over it once it is long.
///
/// The tree grows only where a search has had to walk, so fetches that come in order never pay
/// for it. Each walk shortens the next, which keeps a search logarithmic on average.
///
/// # Invariants
///
/// `len` nodes lie between the sentinels `head` and `tail`, so every address has a node on each
/// side. `tree` has some of them, in the same order.
pub(super) struct Index<T> {
    head: NodeRef<T>,
    tail: NodeRef<T>,
    len: usize,
    threshold: usize,
    tree: Tree<T>,
    trail: Trail<T>,
}

impl<T> Index<T> {
    /// Makes an empty index. `sentinel` gives the values that stand at both ends.
    pub(super) fn new(
        [head, tail]: [Room<Node<T>>; 2],
        sentinel: impl Fn(UserAddr) -> T,
        threshold: usize,
    ) -> Self {
        let tail = NodeRef::place(tail, UserAddr::MAX, sentinel(UserAddr::MAX), None);
        let head = NodeRef::place(head, UserAddr::MIN, sentinel(UserAddr::MIN), Some(tail));
        Self {
            head,
            tail,
            len: 0,
            threshold,
            tree: Tree::EMPTY,
            trail: Trail::new(head),
        }
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.head.next.set(self.tail);
        self.trail = Trail::new(self.head);
        self.tree = Tree::EMPTY;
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

    /// Whether one more node would turn the list into a tree.
    pub(super) fn is_at_threshold(&self) -> bool {
        self.len == self.threshold
    }

    fn is_tree(&self) -> bool {
        self.len > self.threshold
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = NodeRef<T>> + Clone + '_ {
        iter::successors(Some(self.head.next()), |node| Some(node.next())).take(self.len)
    }

    /// Whether `node` holds something, and is not the sentinel before them all.
    pub(super) fn is_entry(&self, node: NodeRef<T>) -> bool {
        node != self.head
    }

    /// The last node that starts at or below `addr`, which is below [`UserAddr::MAX`].
    #[inline]
    pub(super) fn seek(&mut self, addr: UserAddr) -> NodeRef<T> {
        let node = (self.trail.guess().step_to(addr)).unwrap_or_else(|| self.search(addr));
        self.trail.push(node);
        node
    }

    #[inline(never)]
    fn search(&mut self, addr: UserAddr) -> NodeRef<T> {
        let near = (self.len > SHORT).then(|| self.trail.nearest(addr));
        let mut node = near.filter(|near| near.start <= addr).unwrap_or(self.head);
        if self.is_tree() {
            return node.step_to(addr).unwrap_or_else(|| self.descend(addr));
        }
        while node.next().start <= addr {
            node = node.next();
        }
        node
    }

    /// Gets as near to `addr` as the tree knows, and walks from there.
    #[inline]
    fn descend(&mut self, addr: UserAddr) -> NodeRef<T> {
        let mut member = self.tree.last_up_to(addr);
        let mut node = member.unwrap_or(self.head);
        loop {
            for _ in 0..STRIDE {
                if addr < node.next().start {
                    return node;
                }
                node = node.next();
            }
            // SAFETY: `member` is the tree's last node up to `addr`. `node` comes later in the
            // list and starts at or below `addr`, so neither it nor any between is in the tree.
            unsafe { self.tree.insert(member, node) };
            member = Some(node);
        }
    }

    /// Adds a node after `previous`, which is what [`seek`](Self::seek) gives for `start`.
    #[inline]
    pub(super) fn insert(
        &mut self,
        previous: NodeRef<T>,
        room: Room<Node<T>>,
        start: UserAddr,
        value: T,
    ) -> NodeRef<T> {
        let node = NodeRef::place(room, start, value, Some(previous.next()));
        previous.next.set(node);
        self.len = self.len.wrapping_add(1);
        node
    }

    /// Whether the invariants hold.
    #[cfg(not(MODULE))]
    pub(super) fn is_sound(&self) -> bool {
        let last = self.iter().try_fold(self.head, |before, node| {
            (before.start <= node.start).then_some(node)
        });
        last.is_some_and(|last| last.next() == self.tail) && self.tree.is_sound(self.iter())
    }
}
