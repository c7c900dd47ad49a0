// SPDX-License-Identifier: GPL-2.0

//! The pairs of call sites seen so far, and which of them to keep quiet about.

use super::stack::Site;
use super::Incident;
use crate::engine::PAGE_SIZE;
use crate::sync::{Lock, Locked};
use crate::syntax::NamePairs;
use crate::text::{Caller, Limit, SeqFile};

/// The kernel has few places that fetch twice: this is far more than it can show.
const CAPACITY: usize = 1024;

#[derive(Clone, Copy)]
struct Pair {
    first: Site,
    second: Site,
    /// The first to make this double fetch.
    caller: Caller,
    count: u64,
    changed: u64,
    reported: bool,
    /// Found in the `suppress` list, since that was last written.
    muted: bool,
}

/// An open-addressed hash table.
struct Table([Option<Pair>; CAPACITY]);

impl Table {
    /// Finds the pair with the sites of `new`, or adds that if there is room.
    fn entry(&mut self, new: Pair) -> Option<&mut Pair> {
        let start = (new.first.0 ^ new.second.0.rotate_left(5)) % CAPACITY;
        let index = (start..CAPACITY)
            .chain(0..start)
            .find(|&index| match self.0.get(index) {
                Some(Some(pair)) => (pair.first, pair.second) == (new.first, new.second),
                _ => true,
            })?;
        Some(self.0.get_mut(index)?.get_or_insert(new))
    }
}

/// The `suppress` knob as it was written.
struct Suppressions {
    text: [u8; PAGE_SIZE - 2],
    len: usize,
}

impl Suppressions {
    fn names(&self) -> NamePairs<'_> {
        NamePairs(self.text.get(..self.len).unwrap_or_default())
    }

    fn cover(&self, pair: &Pair) -> bool {
        self.len != 0
            && self
                .names()
                .contains(pair.first.function().name(), pair.second.function().name())
    }
}

struct State {
    table: Table,
    suppressions: Suppressions,
}

static STATE: Locked<State> = Locked::new(
    Lock::Pairs,
    State {
        table: Table([None; CAPACITY]),
        suppressions: Suppressions {
            text: [0; PAGE_SIZE - 2],
            len: 0,
        },
    },
);

/// Counts `incident`, and calls `report` if it is due one. That runs under the
/// lock, which keeps reports from mingling.
pub(super) fn count(incident: &Incident<'_>, first: Site, second: Site, report: impl FnOnce()) {
    let mut new = Pair {
        first,
        second,
        caller: incident.caller,
        count: 0,
        changed: 0,
        reported: false,
        muted: false,
    };
    STATE.with(|state| {
        // With the table full, only the rate limit holds a new pair back.
        let pair = state.table.entry(new).unwrap_or(&mut new);
        pair.count = pair.count.saturating_add(1);
        pair.changed = pair.changed.saturating_add(incident.changed().into());
        if !incident.wants_report() || pair.reported || pair.muted {
            return;
        }
        pair.muted = state.suppressions.cover(pair);
        if !pair.muted && Limit::Reports.allows() {
            pair.reported = true;
            report();
        }
    });
}

/// Replaces the `suppress` list, unless `text` is none.
pub(crate) fn suppress(text: &[u8]) -> Option<()> {
    NamePairs(text).is_valid().then_some(())?;
    STATE.with(|state| {
        let room = state.suppressions.text.get_mut(..text.len())?;
        room.iter_mut().zip(text).for_each(|(to, &byte)| *to = byte);
        state.suppressions.len = text.len();
        state
            .table
            .0
            .iter_mut()
            .flatten()
            .for_each(|pair| pair.muted = false);
        Some(())
    })
}

pub(crate) fn with_suppressed<R>(f: impl FnOnce(NamePairs<'_>) -> R) -> R {
    STATE.with(|state| f(state.suppressions.names()))
}

#[no_mangle]
extern "C" fn firstfetch_show_pairs(file: SeqFile) {
    file.line(format_args!(
        "# count\tchanged\tsuppressed\tsyscall\tfirst\tsecond"
    ));
    for index in 0..CAPACITY {
        let entry = STATE.with(|state| {
            let pair = (*state.table.0.get(index)?)?;
            Some((pair, u8::from(state.suppressions.cover(&pair))))
        });
        if let Some((pair, suppressed)) = entry {
            let Pair {
                count,
                changed,
                caller,
                first,
                second,
                ..
            } = pair;
            file.line(format_args!(
                "{count}\t{changed}\t{suppressed}\t{caller}\t{first}\t{second}"
            ));
        }
    }
}
