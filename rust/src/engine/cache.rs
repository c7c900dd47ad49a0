// SPDX-License-Identifier: GPL-2.0

//! The state of a session, and how it passes from one operation to the next.

use super::addr::UserAddr;
use super::cursor::Message;
use super::digest::Digests;
use super::host::{Memory, Need};
use super::index::Index;
use super::log::Log;
use super::outputs::Outputs;
use super::pins::Pins;
use super::range::Range;
use super::results::Results;
use super::store::Store;

/// How a session treats its operations.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// If false, double fetches are only reported: every fetch delivers memory as it is now,
    /// and none is refused.
    pub enforce: bool,
    /// The quick step may serve fetches. Otherwise the host hears of each one, with its origin.
    pub quick: bool,
    /// With more ranges than this, the list becomes a tree.
    pub tree_threshold: usize,
    /// The size of the buffers that an operation borrows.
    pub buffer_size: usize,
    /// The most bytes of buffers for one operation, the two head buffers included.
    pub max_bytes: usize,
    /// The most bytes of pinned pages for one operation.
    pub pin_limit: usize,
    /// Payload of this size or more is *bulk*, and is not copied.
    pub bulk_size: u64,
    /// Tracers may look, so [`Session::fetch`](super::Session::fetch) copies the start of bulk
    /// payload after all.
    pub monitored: bool,
    /// The session hears of what an operation [writes](super::Session::wrote).
    pub hears_writes: bool,
}

impl Rules {
    /// A session that only detects can do without anything, so it leaves the reserves alone.
    pub(super) fn greatest_need(&self) -> Need {
        if self.enforce {
            Need::Essential
        } else {
            Need::Modest
        }
    }
}

/// How the operation is doing for memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    Well,
    /// An atomic fetch came up short of memory, and nothing has been reserved since.
    Starved,
    /// It goes on only because the session does not enforce.
    Spared,
    /// It must fetch no more.
    Refused,
}

/// What one operation has fetched.
///
/// # Invariants
///
/// The nodes of `ranges` and all of `digests`, `outputs` and `results` are in `store`, as are the
/// copies. Until the log is spilled, every field after the rules is left over from an
/// earlier operation, and is not used.
#[repr(C)]
pub(super) struct Cache<M> {
    pub(super) pins: Pins,
    pub(super) store: Store<M>,
    pub(super) log: Log,
    pub(super) rules: Rules,
    pub(super) ranges: Index<Range>,
    pub(super) digests: Digests,
    pub(super) outputs: Outputs,
    pub(super) results: Results,
    pub(super) double_fetches: u32,
    /// How much bulk payload has been copied for tracers.
    pub(super) sampled: u32,
    pub(super) message: Message,
    pub(super) health: Health,
    pub(super) has_extents: bool,
    /// A monitor has read.
    pub(super) is_shown: bool,
}

impl<M: Memory> Cache<M> {
    pub(super) fn new(
        store: Store<M>,
        ranges: Index<Range>,
        digests: Digests,
        rules: Rules,
    ) -> Self {
        Self {
            pins: Pins::default(),
            store,
            log: Log::EMPTY,
            rules,
            ranges,
            digests,
            outputs: Outputs::NONE,
            results: Results::NONE,
            double_fetches: 0,
            sampled: 0,
            message: Message::FIRST,
            health: Health::Well,
            has_extents: false,
            is_shown: false,
        }
    }

    pub(super) fn set_rules(&mut self, rules: Rules) {
        self.rules = rules;
        self.obey_rules();
    }

    fn obey_rules(&mut self) {
        if !self.rules.quick || self.rules.monitored {
            self.log.close();
        }
    }

    pub(super) fn is_borrowing(&self) -> bool {
        self.store.borrowed() | self.pins.bytes() != 0
    }

    #[inline]
    pub(super) fn begin_at(&mut self, addr: UserAddr) -> bool {
        if self.is_borrowing() {
            return false;
        }
        self.log.begin_at(addr);
        // SAFETY: Nothing is borrowed. The log is empty, and all else is now left over.
        unsafe { self.store.data.rewind() };
        true
    }

    /// Gives back all but the head buffers, wipes those if they are `secret`, and begins anew.
    #[inline]
    pub(super) fn end(&mut self, secret: bool) {
        // SAFETY: The pins and the frames are this store's. The log begins anew below, after which
        // nothing refers to them or to the regions.
        unsafe {
            (self.pins).release(&mut self.store.memory, &self.log, &self.ranges);
            if secret || self.store.borrowed() != 0 {
                self.digests.release(&mut self.store, secret);
                self.store.release(secret);
            }
        }
        self.begin_at(UserAddr::MIN);
        self.obey_rules();
    }

    /// Makes the whole session this operation's, if it has had only the log so far.
    #[inline]
    pub(super) fn take_up(&mut self) {
        if !self.log.is_spilled {
            self.forget();
        }
    }

    #[inline(never)]
    fn forget(&mut self) {
        self.log.is_spilled = true;
        self.ranges.set_threshold(self.rules.tree_threshold);
        (self.outputs, self.results, self.sampled) = (Outputs::NONE, Results::NONE, 0);
        // SAFETY: The last operation gave back all that it borrowed, and this one has borrowed no
        // buffer yet. No range, digest, output or result refers to the metadata region any more.
        unsafe {
            self.digests.release(&mut self.store, false);
            self.store.rewind_metadata();
        }
        self.store.set_buffer_size(self.rules.buffer_size);
        self.store.max_bytes = self.rules.max_bytes;
        (self.health, self.has_extents) = (Health::Well, false);
        (self.double_fetches, self.message, self.is_shown) = (0, Message::FIRST, false);
    }
}
