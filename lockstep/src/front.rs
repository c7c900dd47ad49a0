// SPDX-License-Identifier: GPL-2.0

//! What the variants of a group know of each other's progress.

use std::cell::Cell;
use std::time::Duration;

use crate::request::Event;

#[derive(Default)]
pub struct Front {
    /// How many calls the furthest variant has come to, and the last of them.
    pub furthest: Cell<(u64, Event)>,
    /// The longest that the furthest variant has run between two calls.
    pub longest: Cell<Duration>,
    /// Once the leader has ended, how many calls it came to.
    pub end: Cell<Option<u64>>,
    /// How many variants are still served by a task.
    pub members: Cell<usize>,
}

impl Front {
    pub fn has_ended(&self) -> bool {
        self.end.get().is_some()
    }
}
