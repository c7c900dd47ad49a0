// SPDX-License-Identifier: GPL-2.0

//! Where the last few searches of an index ended, to guess where the next one will.
//!
//! A call that walks several arrays in step, as `execve` does, comes back to the same place in
//! the list after a fixed number of fetches. One array is the case in which that number is one.

use core::cell::Cell;

use super::super::addr::UserAddr;
use super::node::NodeRef;

/// The most arrays that can be followed.
const LENGTH: usize = 8;

/// A ring of nodes of the index, the latest at `turn`.
pub(super) struct Trail {
    turn: Cell<usize>,
    /// How many turns before the latest the last good guess was found.
    lag: Cell<usize>,
    nodes: [Cell<NodeRef>; LENGTH],
}

impl Trail {
    pub(super) fn new(head: NodeRef) -> Self {
        Self {
            turn: Cell::new(0),
            lag: Cell::new(0),
            nodes: [head; LENGTH].map(Cell::new),
        }
    }

    /// The place of the node that was pushed `lag` turns before the latest.
    fn back(&self, lag: usize) -> &Cell<NodeRef> {
        let [first, ..] = &self.nodes;
        (self.nodes.get(self.turn.get().wrapping_sub(lag) % LENGTH)).unwrap_or(first)
    }

    pub(super) fn push(&self, node: NodeRef) {
        self.turn.set(self.turn.get().wrapping_add(1));
        self.back(0).set(node);
    }

    pub(super) fn guess(&self) -> NodeRef {
        self.back(self.lag.get()).get()
    }

    /// The node that starts closest below `addr`, or at it. The next guess looks as far back.
    pub(super) fn nearest(&self, addr: UserAddr) -> NodeRef {
        let (mut best, mut least) = (0, usize::MAX);
        for (at, node) in self.nodes.iter().enumerate() {
            // For a node above `addr` this wraps, and so is large.
            let distance = node.get().start.distance_to(addr);
            if distance < least {
                (best, least) = (at, distance);
            }
        }
        self.lag.set(self.turn.get().wrapping_sub(best));
        self.guess()
    }
}
