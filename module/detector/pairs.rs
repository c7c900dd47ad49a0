// SPDX-License-Identifier: GPL-2.0

//! The pairs of call sites seen so far, and which of them to keep quiet about.

use core::ffi::CStr;
use core::fmt::Write;

use super::incident::Incident;
use crate::arch::syscalls::Caller;
use crate::engine::Change;
use crate::sys::debugfs::{self, Lines};
use crate::sys::lock::SpinLocked;
use crate::sys::log::REPORTS;
use crate::sys::stack::Frame;
use crate::sys::sysfs;
use crate::sys::text::Text;

/// The longest list that [`suppress`] takes: what a sysfs file can show before its line feed.
const MAX_SUPPRESSED: usize = sysfs::MAX_TEXT - 1;

/// The kernel has few places that fetch twice: this is far more than it can show.
const CAPACITY: usize = 1024;

#[derive(Clone, Copy)]
struct Pair {
    first: Frame,
    second: Frame,
    /// The first to make this double fetch.
    caller: Caller,
    count: u64,
    changed: u64,
    /// Those of `changed` in which the call had written the bytes.
    read_backs: u64,
    /// What was reported last. A race is reported even after a read-back.
    reported: Option<Change>,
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

/// Pairs of function names, as `FIRST/SECOND,FIRST/SECOND`.
struct Suppressions(Text<[u8; MAX_SUPPRESSED]>);

impl Suppressions {
    fn cover(&self, pair: &Pair) -> bool {
        // Looking up symbols is slow.
        if self.0.as_bytes().is_empty() {
            return false;
        }
        let (first, second) = (pair.first.function(), pair.second.function());
        let mut entries = self.0.as_bytes().split(|&byte| byte == b',');
        entries.any(|entry| {
            let mut names = entry.split(|&byte| byte == b'/');
            // An unknown site may be this entry's. The next such call is watched, and will tell.
            (names.next() == Some(first.name()) || pair.first == Frame::UNKNOWN)
                && names.eq([second.name()])
        })
    }
}

struct State {
    table: Table,
    suppressions: Suppressions,
}

static STATE: SpinLocked<State> = SpinLocked::new(State {
    table: Table([None; CAPACITY]),
    suppressions: Suppressions(Text::new([0; MAX_SUPPRESSED])),
});

/// Counts `incident`, and calls `report` if it is due one. That runs under the
/// lock, which keeps reports from mingling.
pub(super) fn count(incident: &Incident, first: Frame, second: Frame, report: impl FnOnce()) {
    let mut new = Pair {
        first,
        second,
        caller: incident.caller,
        count: 0,
        changed: 0,
        read_backs: 0,
        reported: None,
        muted: false,
    };
    STATE.with(|state| {
        // With the table full, only the rate limit holds a new pair back.
        let pair = state.table.entry(new).unwrap_or(&mut new);
        pair.count = pair.count.saturating_add(1);
        pair.changed = pair.changed.saturating_add(incident.changed().into());
        let change = incident.overlap.change;
        let read_back = change == Change::ReadBack;
        pair.read_backs = pair.read_backs.saturating_add(read_back.into());
        let is_news = pair.reported.is_none()
            || (pair.reported, change) == (Some(Change::ReadBack), Change::Changed);
        if !incident.wants_report() || !is_news || pair.muted {
            return;
        }
        pair.muted = state.suppressions.cover(pair);
        if !pair.muted && REPORTS.allows() {
            pair.reported = Some(change);
            report();
        }
    });
}

/// Keeps quiet about the pairs of functions in `list`, which is `FIRST/SECOND,...`, and no others.
pub(crate) fn suppress(list: &str) {
    STATE.with(|state| {
        state.suppressions.0.clear();
        // A list that is too long is left out whole, which errs toward reporting.
        let _ = state.suppressions.0.write_str(list);
        for pair in state.table.0.iter_mut().flatten() {
            pair.muted = false;
        }
    });
}

/// The `pairs` file in debugfs.
pub(crate) struct Pairs;

impl debugfs::Table for Pairs {
    const NAME: &'static CStr = c"pairs";

    fn show(out: &Lines) {
        show(out, |pair| (pair.count, pair.changed));
    }
}

/// The `read_backs` file in debugfs: the same table, of read-backs alone.
pub(crate) struct ReadBacks;

impl debugfs::Table for ReadBacks {
    const NAME: &'static CStr = c"read_backs";

    fn show(out: &Lines) {
        show(out, |pair| (pair.read_backs, pair.read_backs));
    }
}

fn show(out: &Lines, counts: impl Fn(&Pair) -> (u64, u64)) {
    out.line(format_args!(
        "# count\tchanged\tsuppressed\tsyscall\tfirst\tsecond"
    ));
    // One pair at a time, so that interrupts are not off for long.
    for index in 0..CAPACITY {
        let entry = STATE.with(|state| {
            let pair = (*state.table.0.get(index)?)?;
            Some((
                pair,
                counts(&pair),
                u8::from(state.suppressions.cover(&pair)),
            ))
        });
        if let Some((pair, (count @ 1.., changed), suppressed)) = entry {
            out.line(format_args!(
                "{count}\t{changed}\t{suppressed}\t{}\t{}\t{}",
                pair.caller, pair.first, pair.second
            ));
        }
    }
}
