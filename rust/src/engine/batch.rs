// SPDX-License-Identifier: GPL-2.0

//! An operation that is a batch of messages, each of which fetches as if it were the first.
//!
//! Usually each message is simply an operation of its own. That will not do if a monitor has
//! looked, or may yet look back. The session then keeps its ranges, and a later message cuts the
//! bytes that it fetches out of those that only an earlier message has read. Digests are shared by
//! all the messages.

#![forbid(unsafe_code)]

/// The number of a message in a batch. Any other operation is one message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Message(pub(super) u16);

impl Message {
    pub(super) const FIRST: Self = Self(0);
    /// Stands for all messages. It fills the bits that a range has for the number.
    pub(super) const EVERY: Self = Self((1 << 14) - 1);
}
