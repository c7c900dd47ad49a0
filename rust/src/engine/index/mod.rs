// SPDX-License-Identifier: GPL-2.0

//! Finding things by address: a sorted list, and then a tree over that list.

mod node;
mod trail;
mod tree;

use core::cell::Cell;
use core::iter;
use core::marker::PhantomData;
use core::ops::Range as Span;

use super::addr::UserAddr;
use super::host::{Memory, Refusal};
use super::store::{Room, Store, Use};

pub(super) use node::Node;
use node::NodeRef;
use trail::Trail;
use tree::{Member, Tree};

/// A list of up to this many nodes is as quick to walk as the trail is to search.
const SHORT: usize = 4;

/// A search puts one of this many nodes that it walks past into the tree.
const STRIDE: usize = 4;

/// The threshold of an index that is made on demand, which only a large operation does.
const SMALL_THRESHOLD: usize = 8;

/// A list of nodes in the order of their starts, and a tree over it once it is long.
///
/// The tree grows only where a search has had to walk, so fetches that come in order never pay
/// for it. Each walk shortens the next, which keeps a search logarithmic on average.
///
/// Searching and inserting take `&self` and clearing takes `&mut self`, so no node is seen after
/// its index has been cleared.
///
/// # Invariants
///
/// `len` nodes lie between the sentinels `head` and `tail`, so every address has a node on each
/// side. `tree` has some of them, in the same order. The value of every node is a `T`.
pub(super) struct Index<T> {
    head: NodeRef,
    tail: NodeRef,
    len: Cell<usize>,
    threshold: usize,
    tree: Tree,
    trail: Trail,
    values: PhantomData<Cell<T>>,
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
            len: Cell::new(0),
            threshold,
            tree: Tree::default(),
            trail: Trail::new(head),
            values: PhantomData,
        }
    }

    /// Forgets every node. From now on, the list becomes a tree past `threshold` nodes.
    pub(super) fn clear(&mut self, threshold: usize) {
        self.head.next.set(self.tail);
        (self.trail, self.tree) = (Trail::new(self.head), Tree::default());
        (self.len, self.threshold) = (Cell::new(0), threshold);
    }

    pub(super) fn len(&self) -> usize {
        self.len.get()
    }

    /// Whether one more node would turn the list into a tree.
    pub(super) fn is_at_threshold(&self) -> bool {
        self.len() == self.threshold
    }

    /// Ties one of this index's nodes to a borrow of the index.
    fn lend(&self, node: NodeRef) -> &Node<T> {
        // SAFETY: The node is live, and only cells in it change, while the index is borrowed.
        unsafe { node.0.cast().as_ref() }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Node<T>> + Clone {
        iter::successors(Some(self.lend(self.head.next())), |node| Some(node.next()))
            .take(self.len())
    }

    /// The last node that starts at or below `addr`, which is below [`UserAddr::MAX`].
    #[inline]
    pub(super) fn seek(&self, addr: UserAddr) -> &Node<T> {
        self.lend(self.find(addr))
    }

    /// The nodes that may overlap `span`: the one that `seek` gives, and those that start in it.
    pub(super) fn around(&self, span: Span<UserAddr>) -> impl Iterator<Item = &Node<T>> {
        let first = (span.start < span.end).then(|| self.seek(span.start));
        iter::successors(first, |node| Some(node.next())).take_while(move |it| it.start < span.end)
    }

    #[inline]
    fn find(&self, addr: UserAddr) -> NodeRef {
        let node = (self.trail.guess().step_to(addr)).unwrap_or_else(|| self.search(addr));
        self.trail.push(node);
        node
    }

    #[inline(never)]
    fn search(&self, addr: UserAddr) -> NodeRef {
        let near = (self.len() > SHORT).then(|| self.trail.nearest(addr));
        let mut node = near.filter(|near| near.start <= addr).unwrap_or(self.head);
        if self.len() > self.threshold {
            return node.step_to(addr).unwrap_or_else(|| self.descend(addr));
        }
        while node.next().start <= addr {
            node = node.next();
        }
        node
    }

    /// Gets as near to `addr` as the tree knows, and walks from there.
    fn descend(&self, addr: UserAddr) -> NodeRef {
        let mut member = self.tree.last_up_to(addr);
        let mut node = member.map_or(self.head, Member::node);
        loop {
            for _ in 0..STRIDE {
                if addr < node.next().start {
                    return node;
                }
                node = node.next();
            }
            // `member` is the tree's last node up to `addr`. `node` comes later in the list and
            // starts at or below `addr`, so neither it nor any between is in the tree.
            member = Some(self.tree.insert(member, node));
        }
    }

    /// Adds a node after `previous`, which is what [`seek`](Self::seek) gives for `start`.
    #[inline]
    pub(super) fn insert<'a>(
        &'a self,
        previous: &'a Node<T>,
        room: Room<Node<T>>,
        start: UserAddr,
        value: T,
    ) -> &'a Node<T> {
        let node = NodeRef::place(room, start, value, Some(previous.next.get()));
        previous.next.set(node);
        self.len.set(self.len().wrapping_add(1));
        self.lend(node)
    }

    /// Whether the invariants hold.
    #[cfg(not(MODULE))]
    pub(super) fn is_sound(&self) -> bool {
        let nodes = iter::successors(Some(self.head.next()), |node| Some(node.next()));
        let nodes = nodes.take(self.len());
        let last = (nodes.clone()).try_fold(self.head, |it, next| {
            (it.start <= next.start).then_some(next)
        });
        last.is_some_and(|last| last.next() == self.tail) && self.tree.is_sound(nodes)
    }
}

/// A range has no default, so safe code cannot move one away from the start that it counts from.
impl<T: Default> Index<T> {
    /// Makes an empty index whose sentinels are in `store`, and have the default value.
    pub(super) fn new_in(store: &mut Store<impl Memory>, what: Use) -> Result<Self, Refusal> {
        store.reserve::<[Node<T>; 2]>(what)?;
        let sentinels = [store.make_room(what)?, store.make_room(what)?];
        Ok(Self::new(sentinels, |_| T::default(), SMALL_THRESHOLD))
    }

    /// As [`seek`](Self::seek). Returns the addresses up to the next node, and the value.
    pub(super) fn seek_mut(&mut self, addr: UserAddr) -> (Span<UserAddr>, &mut T) {
        let node = self.find(addr);
        let span = node.start..node.next().start;
        // SAFETY: The node is live, and no other is lent while the index is borrowed exclusively.
        (span, unsafe {
            &mut (*node.0.cast::<Node<T>>().as_ptr()).value
        })
    }
}
