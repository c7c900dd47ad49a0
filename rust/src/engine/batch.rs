// SPDX-License-Identifier: GPL-2.0

//! An operation that is a batch of messages, each of which fetches as if it were the first.
//!
//! Usually each message is simply an operation of its own. That will not do if a monitor has
//! looked, or may yet look back. The session then keeps its ranges, and a later message cuts the
//! bytes that it fetches out of those that only an earlier message has read. Digests are shared by
//! all the messages.

#![forbid(unsafe_code)]

use super::cache::Operation;
use super::host::Memory;

/// The number of a message in a batch. Any other operation is one message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Message(pub(super) u16);

impl Message {
    pub(super) const FIRST: Self = Self(0);
    /// Stands for all messages. It fills the bits that a range has for the number.
    pub(super) const EVERY: Self = Self((1 << 14) - 1);
}

impl<M: Memory> Operation<'_, M> {
    pub(super) fn next_message(&mut self) -> bool {
        if !self.rules.monitored && !self.state.is_shown {
            return false;
        }
        // The log is closed. A record that it has failed to spill binds this message too.
        // Messages past the last number share what they fetch.
        self.state.message = Message(self.state.message.0.saturating_add(1)).min(Message::EVERY);
        true
    }
}
