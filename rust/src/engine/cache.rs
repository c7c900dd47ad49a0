// SPDX-License-Identifier: GPL-2.0

//! The state of a session, and how it passes from one operation to the next.

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::batch::Message;
use super::digest::{Digests, Key};
use super::host::{Host, Memory, Need, Refusal};
use super::index::Index;
use super::log::{Log, Mode, PART_SIZE};
use super::pins::Pins;
use super::range::Range;
use super::region::assume;
use super::spill::spill;
use super::store::{Store, Use, LARGE_BUFFER_SIZE, MIN_HEAD_SIZE};
use super::writes::Writes;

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
    /// A session that only detects can do without anything, so it never uses the kernel's reserves.
    pub(super) fn greatest_need(&self) -> Need {
        if self.enforce {
            Need::Essential
        } else {
            Need::Modest
        }
    }
}

/// What the quick step wants room for in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    /// A record, and a copy of this many bytes or of some of them.
    Bytes(usize),
    /// The parts of a [gather](super::Session::gather).
    Parts,
}

/// Fewer bytes than this at the end of a buffer are not worth splitting a copy for.
const LEAST_PIECE: usize = 64;

/// How the operation is doing for memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    Well,
    /// An atomic fetch came up short of memory, and nothing has been reserved since.
    Starved,
    /// It would have been refused, but the session does not enforce.
    Waived,
    /// It must fetch no more.
    Refused,
}

/// What an operation keeps besides its ranges, once it needs more than the log.
pub(super) struct State {
    pub(super) digests: Digests,
    pub(super) writes: Writes,
    pub(super) double_fetches: u32,
    /// How much bulk payload has been copied for tracers.
    pub(super) sampled: u32,
    pub(super) message: Message,
    pub(super) health: Health,
    pub(super) has_extents: bool,
    /// A monitor has read.
    pub(super) is_shown: bool,
}

impl State {
    fn new(key: &'static Key) -> Self {
        Self {
            digests: Digests::new(key),
            writes: Writes::default(),
            double_fetches: 0,
            sampled: 0,
            message: Message::FIRST,
            health: Health::Well,
            has_extents: false,
            is_shown: false,
        }
    }
}

/// What one operation has fetched.
///
/// # Invariants
///
/// Only `pins`, `log`, `ranges` and `state` keep anything that `store` has handed out. Until the log is
/// spilled, `ranges` and `state` are left over from an earlier operation, and their pointers are
/// not followed.
#[repr(C)]
pub(super) struct Cache<M> {
    pub(super) pins: Pins,
    pub(super) store: Store<M>,
    pub(super) log: Log,
    pub(super) rules: Rules,
    pub(super) ranges: Index<Range>,
    pub(super) state: State,
}

/// A cache as the files without `unsafe` see it. They get no other access to one.
///
/// Nothing in it is left over. While it lives, no memory is given back and the ranges are not
/// cleared, and it offers no way to change a record of the log.
pub(super) struct Operation<'a, M> {
    log: &'a mut Log,
    pub(super) pins: &'a mut Pins,
    pub(super) store: &'a mut Store<M>,
    pub(super) rules: &'a Rules,
    pub(super) ranges: &'a Index<Range>,
    pub(super) state: &'a mut State,
}

impl<M: Memory> Operation<'_, M> {
    pub(super) fn log(&self) -> &Log {
        self.log
    }

    pub(super) fn cover(&mut self, span: &Span<UserAddr>) {
        self.log.cover(span);
    }

    pub(super) fn close_log(&mut self) {
        self.log.turn(Mode::Closed);
    }

    /// Ensures that the ranges have all that the operation has fetched, and the log nothing.
    #[inline]
    pub(super) fn spill(&mut self, host: &mut impl Host) -> Result<(), Refusal> {
        if self.log.len() == 0 {
            return Ok(());
        }
        // SAFETY: These are parts of one cache, whose log only the quick step has filled.
        unsafe {
            spill(
                self.log,
                self.store,
                self.ranges,
                (self.state.message, &mut self.state.has_extents),
                host,
            )
        }
    }
}

impl<M: Memory> Cache<M> {
    pub(super) fn new(
        store: Store<M>,
        ranges: Index<Range>,
        key: &'static Key,
        rules: Rules,
    ) -> Self {
        Self {
            pins: Pins::NONE,
            store,
            log: Log::EMPTY,
            rules,
            ranges,
            state: State::new(key),
        }
    }

    pub(super) fn set_rules(&mut self, rules: Rules) {
        self.rules = rules;
        self.obey_rules();
    }

    fn obey_rules(&mut self) {
        if !self.rules.quick || self.rules.monitored {
            self.log.turn(Mode::Closed);
        }
    }

    pub(super) fn is_borrowing(&self) -> bool {
        self.store.borrowed() | self.pins.bytes() != 0
    }

    #[inline]
    pub(super) fn begin(&mut self) -> bool {
        if self.is_borrowing() {
            return false;
        }
        self.log.begin();
        // SAFETY: Nothing is borrowed. The log is empty, and all else is now left over. So the
        // whole head is unused, and `Session::new` has checked its size.
        unsafe {
            self.store.data.rewind();
            assume(self.store.data.room() >= MIN_HEAD_SIZE);
        }
        true
    }

    /// Gives back all but the head buffers, wipes those if they are `secret`, and begins again.
    #[inline]
    pub(super) fn end(&mut self, secret: bool) {
        // SAFETY: The pins came from this store's memory. The log begins again below, after which
        // nothing refers to them or to the regions.
        unsafe {
            self.pins.release(&mut self.store.memory);
            if secret || self.store.borrowed() != 0 {
                self.store.release(secret);
            }
        }
        self.begin();
        self.obey_rules();
    }

    /// Whether the log must be spilled for `want`, and whether the data region must grow.
    #[inline]
    pub(super) fn lacks(&self, want: Want) -> (bool, bool) {
        let (is_full, least) = match want {
            _ if self.log.is(Mode::Closed) => return (false, false),
            Want::Bytes(len) => (
                self.log.is_full() || self.log.is(Mode::Gathering),
                // Splitting a copy costs more than the rest of the head is worth.
                match self.store.borrowed() {
                    0 if len <= LARGE_BUFFER_SIZE / 2 => len,
                    _ => len.min(LEAST_PIECE),
                },
            ),
            Want::Parts => (!self.takes_parts(), PART_SIZE),
        };
        (is_full, self.store.data.room() < least)
    }

    pub(super) fn make_room(&mut self, host: &mut impl Host, want: Want) -> Result<(), Refusal> {
        let (is_full, is_short) = self.lacks(want);
        if !is_full && !is_short {
            return Ok(());
        }
        let mut operation = self.operation();
        operation.store.allowed = Some(operation.rules.greatest_need());
        if is_full {
            operation.spill(host)?;
            operation.log.turn(Mode::Long);
        }
        match want {
            _ if !is_short => Ok(()),
            Want::Bytes(len) => operation.store.grow_data(len, Use::Copy),
            Want::Parts => operation.store.grow_data(0, Use::Copy),
        }
    }

    /// Lends the whole cache, after resetting what is left over if there has been only the log.
    #[inline]
    pub(super) fn operation(&mut self) -> Operation<'_, M> {
        if !self.log.is_spilled {
            self.reset();
        }
        Operation {
            log: &mut self.log,
            pins: &mut self.pins,
            store: &mut self.store,
            rules: &self.rules,
            ranges: &self.ranges,
            state: &mut self.state,
        }
    }

    #[inline(never)]
    fn reset(&mut self) {
        self.log.is_spilled = true;
        self.ranges.clear(self.rules.tree_threshold);
        self.state = State::new(self.state.digests.key());
        // SAFETY: The last operation gave back all that it borrowed, and this one has borrowed no
        // buffer yet. Neither the ranges nor the state refer to the metadata region any more.
        unsafe { (self.store).begin(self.rules.buffer_size, self.rules.max_bytes) };
    }
}
