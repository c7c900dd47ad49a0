// SPDX-License-Identifier: GPL-2.0

//! A table of counts by call site, which needs no allocation.

use crate::engine::Change;
use crate::settings::syscalls::Caller;
use crate::sys::process::stack::Frame;

#[cfg(mapped)]
pub(super) use super::field::Field;

/// This kernel shows no reads of shared pages.
#[cfg(not(mapped))]
#[derive(Clone, Copy)]
pub(super) enum Field {}

#[cfg(not(mapped))]
impl Field {
    fn is(&self, _: &Self) -> bool {
        match *self {}
    }
}

/// The kernel has few places that fetch twice: this is far more than it can show.
pub(super) const CAPACITY: usize = 1024;

/// What is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key {
    pub(super) first: Frame,
    /// Unknown in the table of reads.
    pub(super) second: Frame,
    /// Zero, except in the table of requests.
    pub(super) request: u32,
}

/// What it has done.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    /// The first to be counted.
    pub(super) caller: Caller,
    pub(super) count: u64,
    pub(super) changed: u64,
    /// Those of `changed` in which the call had written the bytes.
    pub(super) read_backs: u64,
}

impl Tally {
    pub(super) fn add(&mut self, more: Self) {
        self.count = self.count.saturating_add(more.count);
        self.changed = self.changed.saturating_add(more.changed);
        self.read_backs = self.read_backs.saturating_add(more.read_backs);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) key: Key,
    pub(super) tally: Tally,
    /// Only a pair of reads of a shared page has one.
    pub(super) field: Option<Field>,
    /// What was reported last. A race is reported even after a read-back.
    pub(super) reported: Option<Change>,
    /// Found in the `suppress` list, since that was last written.
    pub(super) muted: bool,
}

impl Entry {
    pub(super) fn new(key: Key, tally: Tally) -> Self {
        Self {
            key,
            tally,
            field: None,
            reported: None,
            muted: false,
        }
    }
}

/// An open-addressed hash table.
pub(super) struct Table {
    slots: [Option<Entry>; CAPACITY],
    /// The sum of the counts that found no room.
    lost: u64,
}

impl Table {
    pub(super) const EMPTY: Self = Self {
        slots: [None; CAPACITY],
        lost: 0,
    };

    /// The place of the entry with `key`, or else a free one.
    fn place(&self, key: Key) -> Option<usize> {
        let start = (key.first.0 ^ key.second.0.rotate_left(5) ^ key.request as usize) % CAPACITY;
        let fits = |&index: &usize| self.get(index).iter().all(|entry| entry.key == key);
        (start..CAPACITY).chain(0..start).find(fits)
    }

    /// Adds `new` to the entry with its key, and returns that. `None` if the table is full.
    pub(super) fn add(&mut self, new: Entry) -> Option<&mut Entry> {
        let Some(index) = self.place(new.key) else {
            self.lose(new.tally.count);
            return None;
        };
        Some(match self.slots.get_mut(index)? {
            Some(entry) => {
                entry.tally.add(new.tally);
                entry
            }
            free => free.insert(new),
        })
    }

    pub(super) fn set_reported(&mut self, key: Key, change: Change) {
        let slot = self.place(key).and_then(|index| self.slots.get_mut(index));
        if let Some(Some(entry)) = slot {
            entry.reported = Some(change);
        }
    }

    /// Whether a pair of reads of `field` has been reported.
    pub(super) fn has_reported(&self, field: &Field) -> bool {
        let mut reported = self
            .slots
            .iter()
            .flatten()
            .filter(|it| it.reported.is_some());
        reported.any(|entry| entry.field.is_some_and(|it| it.is(field)))
    }

    /// The entry in one of the [`CAPACITY`] places.
    pub(super) fn get(&self, index: usize) -> Option<Entry> {
        *self.slots.get(index)?
    }

    /// Takes out an entry with a site that is `wanted`.
    pub(super) fn take(&mut self, wanted: impl Fn(Frame) -> bool) -> Option<Entry> {
        let has_it = |entry: Entry| wanted(entry.key.first) || wanted(entry.key.second);
        let index = (self.slots.iter()).position(|slot| slot.is_some_and(has_it))?;
        let taken = self.slots.get_mut(index)?.take();
        // A search would stop at the gap, so the entries behind it find their places again.
        for next in (index..CAPACITY).chain(0..index).skip(1) {
            let Some(entry) = self.slots.get_mut(next).and_then(Option::take) else {
                break;
            };
            self.add(entry);
        }
        taken
    }

    /// Adds `more` to the counts that are in no entry, and returns their sum.
    pub(super) fn lose(&mut self, more: u64) -> u64 {
        self.lost = self.lost.saturating_add(more);
        self.lost
    }

    pub(super) fn unmute(&mut self) {
        (self.slots.iter_mut().flatten()).for_each(|entry| entry.muted = false);
    }

    pub(super) fn clear(&mut self) {
        self.slots.fill(None);
        self.lost = 0;
    }
}
