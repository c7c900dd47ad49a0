// SPDX-License-Identifier: GPL-2.0

//! The state of a session, and how it passes from one operation to the next.

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::cursor::{Message, Reader};
use super::digest::Digests;
use super::host::{Memory, Need, Origin, Purpose};
use super::index::{Index, Node, Notes};
use super::outputs::Outputs;
use super::pins::Pins;
use super::range::{Hold, NewRange, Range};
use super::results::Results;
use super::store::Store;

/// How a session treats its operations.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// If false, double fetches are only reported: every fetch delivers memory as it is now,
    /// and none is refused.
    pub enforce: bool,
    /// With more ranges than this, the list becomes a tree.
    pub tree_threshold: usize,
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

/// What has been left for later, to make the last fetch quick.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u16)]
pub(super) enum Stage {
    /// The operation's fetches are only notes. All else is left over from an earlier operation.
    Noting,
    /// The same, and then came a stream.
    NotedStream,
    /// Nothing.
    Indexed,
    /// The range used last is a slot's, so the data region has yet to move past its bytes.
    Filling,
    /// The last fetch began a stream.
    Streaming,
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
/// copies. The notes are closed at every stage but `Noting`. The store's head has room for a range
/// for each note, and for a stream that follows them.
#[repr(C)]
pub(super) struct Cache<M> {
    pub(super) double_fetches: u32,
    pub(super) health: Health,
    pub(super) has_extents: bool,
    /// It ends where the notes start, so that one store begins an operation.
    pub(super) stage: Stage,
    pub(super) notes: Notes,
    pub(super) rules: Rules,
    /// Where the last stream began, and how far it may go.
    pub(super) stream: Span<UserAddr>,
    pub(super) ranges: Index<Range>,
    pub(super) store: Store<M>,
    pub(super) pins: Pins,
    pub(super) digests: Digests,
    pub(super) outputs: Outputs,
    pub(super) results: Results,
    /// How much bulk payload has been copied for tracers.
    pub(super) sampled: u32,
    pub(super) message: Message,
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
        let mut cache = Self {
            stage: Stage::Noting,
            health: Health::Well,
            has_extents: false,
            notes: Notes::NONE,
            rules,
            stream: UserAddr::MIN..UserAddr::MIN,
            ranges,
            store,
            pins: Pins::default(),
            digests,
            outputs: Outputs::NONE,
            results: Results::NONE,
            sampled: 0,
            message: Message::FIRST,
            is_shown: false,
            double_fetches: 0,
        };
        cache.set_rules(rules);
        cache
    }

    /// Ends the operation, and sets the rules for those that follow.
    #[inline(always)]
    pub(super) fn set_rules(&mut self, rules: Rules) {
        self.forget();
        self.stage = Stage::Noting;
        // Notes stop short of a tree, since making one is an event.
        let notes = rules
            .tree_threshold
            .min(self.store.room_for::<Node<Range>>());
        self.notes.limit_to(notes, self.store.data.room());
        self.ranges.set_threshold(rules.tree_threshold);
        self.store.max_bytes = rules.max_bytes;
        self.rules = rules;
    }

    #[inline(always)]
    pub(super) fn begin(&mut self) {
        self.stage = Stage::Noting;
        self.notes.clear();
    }

    pub(super) fn is_borrowing(&self) -> bool {
        self.store.borrowed() | self.pins.bytes() != 0
    }

    #[inline(always)]
    pub(super) fn end(&mut self, secret: bool) {
        if secret {
            // The regions must know how much was written. A stream wrote none of it.
            self.settle(|| UserAddr::MIN);
        }
        self.release(secret);
        self.begin();
    }

    /// Gives back all but the head buffers, and wipes those if they are `secret`.
    #[inline(never)]
    fn release(&mut self, secret: bool) {
        // SAFETY: The pins are this store's. Once the ranges and digests have been cleared,
        // nothing refers to the regions.
        unsafe {
            self.pins.release(&mut self.store.memory, &mut self.ranges);
            if secret || self.store.borrowed() != 0 || self.digests.in_use() {
                self.digests.release(&mut self.store, secret);
                self.store.release(secret);
            }
        }
    }

    /// Drops what is left of an earlier operation, but leaves the notes and their bytes alone.
    #[inline(always)]
    fn forget(&mut self) {
        if self.is_borrowing() || self.digests.in_use() {
            self.release(false);
        }
        self.ranges.clear();
        (self.outputs, self.results, self.sampled) = (Outputs::NONE, Results::NONE, 0);
        // SAFETY: Nothing is borrowed, and no range, digest, output or result refers to the regions.
        unsafe { self.store.rewind() };
        (self.health, self.has_extents) = (Health::Well, false);
        (self.double_fetches, self.message, self.is_shown) = (0, Message::FIRST, false);
    }

    /// The reader of what is fetched quickly, for which no origin is taken.
    pub(super) fn unnamed(&self, purpose: Purpose) -> Reader {
        Reader {
            origin: Origin::default(),
            purpose,
            message: self.message,
        }
    }

    /// Does what was left for later, so that `ranges` has all that the operation has fetched.
    #[inline(always)]
    pub(super) fn settle(&mut self, streamed_to: impl FnOnce() -> UserAddr) {
        match self.stage {
            Stage::Indexed => {}
            // SAFETY: The slot began at the cursor, within its room, and nothing came after it.
            Stage::Filling => unsafe {
                self.store.data.take_to(self.ranges.last_used().bytes_end())
            },
            _ => self.catch_up(streamed_to()),
        }
        self.stage = Stage::Indexed;
    }

    /// Whether [`settle`](Self::settle) has next to nothing to do.
    #[inline(always)]
    pub(super) fn is_indexed(&self) -> bool {
        matches!(self.stage, Stage::Indexed | Stage::Filling)
    }

    #[inline(never)]
    fn catch_up(&mut self, streamed_to: UserAddr) {
        if self.stage != Stage::Streaming {
            self.forget();
            self.notes.close();
            let mut at = 0;
            while let Some((start, len, purpose)) = self.notes.get(at) {
                if let Some(bytes) = self.store.data.take(len) {
                    let new =
                        NewRange::held(start, self.unnamed(purpose), Hold::Copy, bytes.as_ptr());
                    // SAFETY: The notes' copies follow one another, so these bytes are this one's.
                    unsafe { self.add_promised(new, len) };
                }
                at = at.wrapping_add(1);
            }
        }
        if self.stage != Stage::Noting {
            let Span { start, end } = self.stream;
            let new = NewRange::extent(start, self.unnamed(Purpose::Payload));
            self.has_extents = true;
            // SAFETY: An extent has no bytes.
            unsafe { self.add_promised(new, start.distance_to(streamed_to.min(end).max(start))) };
        }
    }

    /// Adds `len` bytes that overlap nothing, and for whose range room was kept.
    ///
    /// # Safety
    ///
    /// Unless `new` is an extent, it points to their first value, in the data region.
    #[inline(always)]
    unsafe fn add_promised(&mut self, new: NewRange, len: usize) {
        if new.start.plus(len) <= new.start {
            return;
        }
        let after = self.ranges.seek(new.start);
        match self.ranges.open(&mut self.store, after, new) {
            // SAFETY: The range ends where `new` starts, both in user memory and in the region.
            Some(range) => unsafe { range.extend(len) },
            // It cannot happen. If it did, forgetting these bytes would be failing open.
            None => self.health = Health::Refused,
        }
    }
}
