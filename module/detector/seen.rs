// SPDX-License-Identifier: GPL-2.0

//! The call sites seen so far, and which pairs of them to keep quiet about.

use super::named::NamedPairs;
use super::table::{Entry, Field, Key, Table, Tally};
use crate::engine::Change;
use crate::settings::syscalls::Caller;
use crate::sys::process::current;
use crate::sys::process::stack::{Frame, Symbol};
use crate::sys::report::ratelimit::REPORTS;
use crate::sys::sync::lock::SpinLocked;

/// One of the tables. Each has room of its own, since a program can make up any number of requests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Seen {
    /// Double fetches, by their two sites.
    Pairs,
    /// Those in an ioctl, by their two sites and the request.
    Requests,
    /// All fetches of modules, by their site.
    Reads,
}

struct State {
    pairs: Table,
    requests: Table,
    reads: Table,
    suppressions: NamedPairs,
}

static STATE: SpinLocked<State> = SpinLocked::new(State {
    pairs: Table::EMPTY,
    requests: Table::EMPTY,
    reads: Table::EMPTY,
    suppressions: NamedPairs::EMPTY,
});

impl Seen {
    pub(super) const ALL: [Self; 3] = [Self::Pairs, Self::Requests, Self::Reads];

    /// Calls `f` on the table, with interrupts off.
    pub(super) fn with<R>(self, f: impl FnOnce(&mut Table) -> R) -> R {
        STATE.with(|state| {
            f(match self {
                Self::Pairs => &mut state.pairs,
                Self::Requests => &mut state.requests,
                Self::Reads => &mut state.reads,
            })
        })
    }
}

fn once(caller: Caller) -> Tally {
    Tally {
        caller,
        count: 1,
        changed: 0,
        read_backs: 0,
    }
}

pub(super) fn count_read(site: Frame, caller: Caller) {
    let key = Key {
        first: site,
        second: Frame::UNKNOWN,
        request: 0,
    };
    Seen::Reads.with(|table| table.add(Entry::new(key, once(caller))).map(drop));
}

/// One double fetch, of either kind.
pub(super) struct Sighting {
    pub(super) sites: [Frame; 2],
    pub(super) caller: Caller,
    pub(super) change: Change,
    pub(super) wants_report: bool,
}

/// Counts `sighting`, and calls `report` if it is due one. That runs under the lock, which keeps
/// reports from mingling. `field` is asked only of a pair that has none yet.
pub(super) fn count_pair(
    sighting: &Sighting,
    field: impl FnOnce() -> Option<Field>,
    report: impl FnOnce(),
) {
    let ([first, second], change) = (sighting.sites, sighting.change);
    let tally = Tally {
        changed: change.differs().into(),
        read_backs: (change == Change::ReadBack).into(),
        ..once(sighting.caller)
    };
    let key = |request| Key {
        first,
        second,
        request,
    };
    let (mut new, request) = (Entry::new(key(0), tally), current::ioctl(sighting.caller));
    STATE.with(|state| {
        if let Some(request) = request {
            state.requests.add(Entry::new(key(request), tally));
        }
        // With the table full, only the rate limit holds a new pair back.
        let pair = state.pairs.add(new).unwrap_or(&mut new);
        if pair.field.is_none() {
            pair.field = field();
        }
        let is_news = pair.reported.is_none()
            || (pair.reported, change) == (Some(Change::ReadBack), Change::Changed);
        if !sighting.wants_report || !is_news || pair.muted {
            return;
        }
        // Looking up symbols is slow. If the first site is not known, the next such call is
        // watched, and will tell.
        pair.muted = !state.suppressions.is_empty() && {
            let first = (first != Frame::UNKNOWN).then(|| first.symbol());
            state.suppressions.cover(first.as_ref(), &second.symbol())
        };
        let Entry { muted, field, .. } = *pair;
        // All the pairs of one field share its report.
        let is_told = field.is_some_and(|field| state.pairs.has_reported(&field));
        if muted || !is_told && !REPORTS.allows() {
            return;
        }
        state.pairs.set_reported(key(0), change);
        if !is_told {
            report();
        }
    });
}

/// Keeps quiet about the pairs in `list`, which is `FIRST/SECOND,...`, and no others.
pub(crate) fn suppress(list: &str) {
    STATE.with(|state| {
        state.suppressions.set(list);
        state.pairs.unmute();
    });
}

pub(super) fn is_suppressed(first: Option<&Symbol>, second: &Symbol) -> bool {
    STATE.with(|state| state.suppressions.cover(first, second))
}
