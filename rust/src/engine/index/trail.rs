// SPDX-License-Identifier: GPL-2.0

//! Where the last few searches of an index ended, to guess where the next one will.
//!
//! A call that walks several arrays in step, as `sendmmsg` does, comes back to the same place in
//! the list after a fixed number of fetches. One array is the case in which that number is one.

use super::super::addr::UserAddr;
use super::node::NodeRef;

/// The most arrays that can be followed.
const LENGTH: usize = 8;

/// A ring of nodes, the latest at `turn`.
///
/// # Invariants
///
/// Each is a node of the index, or the sentinel before them all.
pub(super) struct Trail<T> {
    turn: usize,
    /// How many turns before the latest the last good guess was found.
    lag: usize,
    nodes: [NodeRef<T>; LENGTH],
}

impl<T> Trail<T> {
    pub(super) fn new(head: NodeRef<T>) -> Self {
        Self {
            turn: 0,
            lag: 0,
            nodes: [head; LENGTH],
        }
    }

    #[inline]
    fn back(&self, lag: usize) -> NodeRef<T> {
        let [first, ..] = &self.nodes;
        *(self.nodes.get(self.turn.wrapping_sub(lag) % LENGTH)).unwrap_or(first)
    }

    #[inline]
    pub(super) fn push(&mut self, node: NodeRef<T>) {
        self.turn = self.turn.wrapping_add(1);
        if let Some(latest) = self.nodes.get_mut(self.turn % LENGTH) {
            *latest = node;
        }
    }

    #[inline]
    pub(super) fn guess(&self) -> NodeRef<T> {
        self.back(self.lag)
    }

    /// The node that starts closest below `addr`, or at it. The next guess looks as far back.
    #[inline]
    pub(super) fn nearest(&mut self, addr: UserAddr) -> NodeRef<T> {
        let (mut best, mut least) = (0, usize::MAX);
        for (at, node) in self.nodes.iter().enumerate() {
            // For a node above `addr` this wraps, and so is large.
            let distance = node.start.distance_to(addr);
            if distance < least {
                (best, least) = (at, distance);
            }
        }
        self.lag = self.turn.wrapping_sub(best);
        self.guess()
    }
}
