// SPDX-License-Identifier: GPL-2.0

//! An operation that is a batch of messages, each of which fetches as if it were the first.
//!
//! Usually each message is simply an operation of its own. That will not do if a monitor has
//! looked, or may yet look back. The session then keeps its ranges, and a later message cuts the
//! bytes that it fetches out of those that only an earlier message has read. Digests are shared by
//! all the messages.

use super::addr::UserAddr;
use super::cache::Cache;
use super::host::{Event, Host, Memory};
use super::range::RangeRef;
use super::store::Use;

impl<M: Memory> Cache<M> {
    pub(super) fn next_message(&mut self) -> bool {
        if !self.rules.monitored && !(self.log.is_spilled && self.is_shown) {
            return false;
        }
        // The log is closed. A record that it has failed to spill binds this message too.
        self.take_up();
        self.message = self.message.next();
        true
    }

    /// Makes a gap of the `len` bytes at `addr` in `range`, which an earlier message fetched.
    /// If there is no memory for that, the range binds every message from now on.
    #[cold]
    pub(super) fn reopen(
        &mut self,
        host: &mut impl Host,
        range: RangeRef,
        (addr, len): (UserAddr, usize),
    ) {
        let rest = addr.plus(len);
        if rest < range.end() {
            let Ok(room) = self.store.make_room(Use::Record) else {
                return range.bind();
            };
            if self.ranges.is_at_threshold() {
                host.notify(Event::TreeConversion);
            }
            self.ranges.insert(range, room, rest, range.part_from(rest));
        }
        range.value.end.set(addr);
    }
}
