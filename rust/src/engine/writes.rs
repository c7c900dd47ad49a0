// SPDX-License-Identifier: GPL-2.0

//! What the operation has written to user memory. None of it is ever replayed.
//!
//! One index answers two questions. A change in held bytes is a read-back if the operation wrote
//! them after it fetched them. A tracer is shown the last result that was written at an address.

#![forbid(unsafe_code)]

use core::ops::Range as Span;

use super::addr::UserAddr;
use super::bounds;
use super::host::{Memory, Refusal};
use super::index::Index;
use super::region::Owned;
use super::store::{Store, Use};

/// How much of an operation's output is kept for tracers, and how much of its bulk payload.
pub const SAMPLE_SIZE: usize = 64 << 10;

/// A call writes lengths and flags after its data, so writes up to this size have more room.
const FIELD_SIZE: usize = 256;
const FIELDS_RESERVE: usize = 16 << 10;

/// The writes from its node's start on. Each length counts from there, and ends by the next node.
#[derive(Default)]
struct Entry {
    /// So many bytes were written after they had been fetched.
    overwritten: usize,
    /// So many bytes are results.
    results: usize,
    /// The last value of the first of those results. The value of the others is not known.
    kept: Owned<[u8]>,
}

/// What is known of the results from some address on.
#[derive(Clone, Copy)]
pub(super) enum Output<'a> {
    /// The operation has not written the next so many bytes.
    None(usize),
    /// It wrote these last.
    Kept(&'a [u8]),
    /// It wrote the next so many bytes, and their value is not known.
    Unknown(usize),
}

impl Output<'_> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Kept(bytes) => bytes.len(),
            Self::None(len) | Self::Unknown(len) => len,
        }
    }
}

/// The writes of one operation.
#[derive(Default)]
pub(super) struct Writes {
    /// Few operations need an index, so it takes no room in the session.
    entries: Option<Owned<Index<Entry>>>,
    /// How many bytes of results have been kept.
    kept: u32,
    /// A result went over bytes that are held, and there was no memory to remember it.
    pub(super) is_incomplete: bool,
}

impl Writes {
    /// Whether the operation wrote the byte at `addr` after it fetched it.
    pub(super) fn overwrote(&self, addr: UserAddr) -> bool {
        let node = self.entries.as_ref().map(|entries| entries.seek(addr));
        node.is_some_and(|node| node.start.distance_to(addr) < node.value.overwritten)
    }

    pub(super) fn at<M: Memory>(&self, addr: UserAddr) -> Output<'_> {
        let Some(entries) = self.entries.as_ref().filter(|_| addr < UserAddr::MAX) else {
            return Output::None(usize::MAX);
        };
        let node = entries.seek(addr);
        let (entry, offset) = (&node.value, node.start.distance_to(addr));
        if offset >= entry.results {
            return Output::None(addr.distance_to(node.next().start));
        }
        let kept = bounds::part::<M>(&entry.kept, offset, entry.kept.len().wrapping_sub(offset));
        match kept {
            Some(bytes @ [_, ..]) => Output::Kept(bytes),
            _ => Output::Unknown(entry.results.wrapping_sub(offset)),
        }
    }

    /// The entry for `addr`, and the addresses from its start to the next one's.
    fn entry(&mut self, addr: UserAddr) -> Option<(Span<UserAddr>, &mut Entry)> {
        Some(self.entries.as_mut()?.seek_mut(addr))
    }

    /// Starts an entry at `addr`, which takes over what the one before it has from there on.
    fn split(&mut self, store: &mut Store<impl Memory>, addr: UserAddr) -> Result<(), Refusal> {
        let entries = match &mut self.entries {
            Some(entries) => entries,
            None => {
                let entries = Index::new_in(store, Use::Copy)?;
                (self.entries).insert(store.make_room(Use::Copy)?.write(entries))
            }
        };
        let room = store.make_room(Use::Copy)?;
        let (span, before) = entries.seek_mut(addr);
        let at = span.start.distance_to(addr);
        let rest = Entry {
            overwritten: before.overwritten.saturating_sub(at),
            results: before.results.saturating_sub(at),
            kept: before.kept.split_off(at),
        };
        (before.overwritten, before.results) = (before.overwritten.min(at), before.results.min(at));
        entries.insert(entries.seek(addr), room, addr, rest);
        Ok(())
    }

    /// Records that the operation has written `new`, which it had fetched.
    pub(super) fn add_overwritten(
        &mut self,
        store: &mut Store<impl Memory>,
        mut new: Span<UserAddr>,
    ) -> Result<(), Refusal> {
        while new.start < new.end {
            match self.entry(new.start) {
                Some((span, entry)) if span.start.distance_to(new.start) <= entry.overwritten => {
                    new.start = new.end.min(span.end);
                    entry.overwritten = entry.overwritten.max(span.start.distance_to(new.start));
                }
                _ => self.split(store, new.start)?,
            }
        }
        Ok(())
    }

    /// Replaces some of the `len` results at `addr`, and returns how many that was. `fill` supplies
    /// them, if they are known.
    pub(super) fn replace_results<M: Memory>(
        &mut self,
        (addr, len): (UserAddr, usize),
        fill: Option<impl FnOnce(&mut [u8])>,
    ) -> Option<usize> {
        let (span, entry) = self.entry(addr)?;
        let room = bounds::within::<M>(entry.kept.len(), span.start.distance_to(addr), len)?;
        match entry.kept.get_mut(room).zip(fill) {
            Some((room, fill)) => fill(room),
            None => entry.kept = Owned::default(),
        }
        Some(len)
    }

    /// Records some of the `len` bytes at `addr`, which are not results yet, and returns how many
    /// that was. They are part of a write of `whole` bytes. `fill` supplies them, if they are known.
    pub(super) fn add_results(
        &mut self,
        store: &mut Store<impl Memory>,
        (addr, len): (UserAddr, usize),
        whole: usize,
        fill: Option<impl FnOnce(&mut [u8])>,
    ) -> Option<usize> {
        let most = match whole {
            ..=FIELD_SIZE => SAMPLE_SIZE + FIELDS_RESERVE,
            _ => SAMPLE_SIZE,
        };
        let wanted = len.min(most.saturating_sub(self.kept as usize));
        let fill = fill.filter(|_| {
            wanted != 0 && (store.data.room() != 0 || store.grow_data(0, Use::Copy).is_ok())
        });
        let follows_on = self.entry(addr).is_some_and(|(span, entry)| {
            let can_keep = entry.kept.len() == entry.results && store.data.can_extend(&entry.kept);
            span.start.plus(entry.results) == addr && (can_keep || fill.is_none())
        });
        if !follows_on {
            self.split(store, addr).ok()?;
        }
        let (_, entry) = self.entries.as_mut()?.seek_mut(addr);
        let len = fill.map_or(len, |fill| {
            let room = store.data.extend(&mut entry.kept, wanted);
            fill(room);
            self.kept = self.kept.saturating_add(room.len() as u32);
            room.len()
        });
        entry.results = entry.results.wrapping_add(len);
        Some(len)
    }
}
