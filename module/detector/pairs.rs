// SPDX-License-Identifier: GPL-2.0

//! The pairs of call sites seen so far, and which of them to keep quiet about.

use super::incident::Incident;
use super::named::NamedPairs;
use crate::engine::Change;
use crate::settings::syscalls::Caller;
use crate::sys::process::stack::{Frame, Symbol};
use crate::sys::report::ratelimit::REPORTS;
use crate::sys::sync::lock::SpinLocked;

/// The kernel has few places that fetch twice: this is far more than it can show.
pub(super) const CAPACITY: usize = 1024;

/// What a pair has done.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    /// The first to make this double fetch.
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
pub(super) struct Pair {
    pub(super) first: Frame,
    pub(super) second: Frame,
    pub(super) tally: Tally,
    /// What was reported last. A race is reported even after a read-back.
    reported: Option<Change>,
    /// Found in the `suppress` list, since that was last written.
    muted: bool,
}

/// An open-addressed hash table.
struct Table([Option<Pair>; CAPACITY]);

impl Table {
    /// The place of the pair with the sites of `new`, or else a free one.
    fn slot(&mut self, new: &Pair) -> Option<&mut Option<Pair>> {
        let start = (new.first.0 ^ new.second.0.rotate_left(5)) % CAPACITY;
        let index = (start..CAPACITY)
            .chain(0..start)
            .find(|&index| match self.0.get(index) {
                Some(Some(pair)) => (pair.first, pair.second) == (new.first, new.second),
                _ => true,
            })?;
        self.0.get_mut(index)
    }

    fn remove(&mut self, index: usize) -> Option<Pair> {
        let removed = self.0.get_mut(index)?.take();
        // A search would stop at the gap, so the pairs behind it find their places again.
        for next in (index..CAPACITY).chain(0..index).skip(1) {
            let Some(pair) = self.0.get_mut(next).and_then(Option::take) else {
                break;
            };
            if let Some(slot) = self.slot(&pair) {
                *slot = Some(pair);
            }
        }
        removed
    }
}

struct State {
    table: Table,
    /// Double fetches whose pair found no room.
    lost: u64,
    suppressions: NamedPairs,
}

static STATE: SpinLocked<State> = SpinLocked::new(State {
    table: Table([None; CAPACITY]),
    lost: 0,
    suppressions: NamedPairs::EMPTY,
});

/// Counts `incident`, and calls `report` if it is due one. That runs under the
/// lock, which keeps reports from mingling.
pub(super) fn count(incident: &Incident, first: Frame, second: Frame, report: impl FnOnce()) {
    let change = incident.overlap.change;
    let tally = Tally {
        caller: incident.caller,
        count: 1,
        changed: incident.changed().into(),
        read_backs: (change == Change::ReadBack).into(),
    };
    let mut new = Pair {
        first,
        second,
        tally,
        reported: None,
        muted: false,
    };
    STATE.with(|state| {
        let pair = match state.table.slot(&new) {
            Some(Some(pair)) => {
                pair.tally.add(tally);
                pair
            }
            Some(free) => free.insert(new),
            // With the table full, only the rate limit holds a new pair back.
            None => {
                state.lost = state.lost.saturating_add(1);
                &mut new
            }
        };
        let is_news = pair.reported.is_none()
            || (pair.reported, change) == (Some(Change::ReadBack), Change::Changed);
        if !incident.wants_report() || !is_news || pair.muted {
            return;
        }
        // Looking up symbols is slow. If the first site is not known, the next such call is
        // watched, and will tell.
        pair.muted = !state.suppressions.is_empty() && {
            let first = (first != Frame::UNKNOWN).then(|| first.symbol());
            state.suppressions.cover(first.as_ref(), &second.symbol())
        };
        if !pair.muted && REPORTS.allows() {
            pair.reported = Some(change);
            report();
        }
    });
}

/// Keeps quiet about the pairs in `list`, which is `FIRST/SECOND,...`, and no others.
pub(crate) fn suppress(list: &str) {
    STATE.with(|state| {
        state.suppressions.set(list);
        for pair in state.table.0.iter_mut().flatten() {
            pair.muted = false;
        }
    });
}

pub(super) fn is_suppressed(first: Option<&Symbol>, second: &Symbol) -> bool {
    STATE.with(|state| state.suppressions.cover(first, second))
}

/// One pair at a time, so that interrupts are not off for long.
pub(super) fn all() -> impl Iterator<Item = Pair> {
    (0..CAPACITY).filter_map(|index| STATE.with(|state| *state.table.0.get(index)?))
}

/// Takes out a pair with a site that is `wanted`.
pub(super) fn take(wanted: impl Fn(Frame) -> bool) -> Option<Pair> {
    let has_it = |slot: &Option<Pair>| slot.is_some_and(|it| wanted(it.first) || wanted(it.second));
    STATE.with(|state| {
        let index = state.table.0.iter().position(has_it)?;
        state.table.remove(index)
    })
}

/// Adds `more` to the double fetches that are in no pair's count, and returns the sum.
pub(super) fn lose(more: u64) -> u64 {
    STATE.with(|state| {
        state.lost = state.lost.saturating_add(more);
        state.lost
    })
}

pub(super) fn clear() {
    STATE.with(|state| {
        state.table.0.fill(None);
        state.lost = 0;
    });
}
