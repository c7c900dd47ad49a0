// SPDX-License-Identifier: GPL-2.0

//! Entries with a site in code that has been freed. Its address means nothing now, or another
//! function, so the site is kept by name.

use core::fmt::{self, Display, Formatter};

use kernel::alloc::KVVec;
use kernel::prelude::*;

use super::seen::Seen;
use super::table::{Entry, Field, Table, Tally, CAPACITY};
use super::{gaps, stack};
use crate::sys::loader::modules::{self, BuildId, Leaving};
use crate::sys::process::stack::{Frame, Symbol};
use crate::sys::report::log::Escaped;
use crate::sys::sync::lock::MutexLocked;

#[derive(PartialEq, Eq)]
#[allow(
    clippy::large_enum_variant,
    reason = "nearly all that are stored are gone"
)]
pub(super) enum Site {
    Present(Frame),
    Gone(Symbol, BuildId),
}

impl Site {
    /// `None` if the site was not recorded.
    pub(super) fn symbol(&self) -> Option<Symbol> {
        match self {
            Self::Present(Frame::UNKNOWN) => None,
            Self::Present(frame) => Some(frame.symbol()),
            Self::Gone(symbol, _) => Some(symbol.clone()),
        }
    }
}

impl Display for Site {
    /// A site that is gone has the form of the kernel's `%pSb`.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Present(frame) => frame.fmt(f),
            Self::Gone(symbol, build) => {
                let (place, module) = (symbol.without_module(), symbol.module());
                write!(f, "{} [{} {build}]", Escaped(place), Escaped(module))
            }
        }
    }
}

pub(super) struct Row {
    seen: Seen,
    pub(super) sites: [Site; 2],
    pub(super) request: u32,
    pub(super) tally: Tally,
    #[cfg_attr(not(mapped), allow(dead_code, reason = "no pair has one"))]
    pub(super) field: Option<Field>,
}

impl Row {
    fn new(seen: Seen, entry: Entry) -> Self {
        let key = entry.key;
        Self {
            seen,
            sites: [Site::Present(key.first), Site::Present(key.second)],
            request: key.request,
            tally: entry.tally,
            field: entry.field,
        }
    }
}

/// Entries move from the tables to here only under this lock.
static ROWS: MutexLocked<KVVec<Row>> = MutexLocked::new(KVVec::new());

/// Calls `f` with every entry of one table, departed or not. May sleep.
pub(super) fn with_each_row(seen: Seen, mut f: impl FnMut(&Row)) {
    ROWS.with(|rows| {
        // One at a time, so that interrupts are not off for long.
        let present = (0..CAPACITY).filter_map(|index| seen.with(|table| table.get(index)));
        present.for_each(|entry| f(&Row::new(seen, entry)));
        rows.iter().filter(|row| row.seen == seen).for_each(f);
    });
}

/// Empties every table. May sleep.
pub(crate) fn clear() {
    ROWS.with(|rows| {
        gaps::clear();
        Seen::ALL.iter().for_each(|seen| seen.with(Table::clear));
        *rows = KVVec::new();
    });
}

fn name_sites(row: &mut Row, code: &Leaving) {
    for site in &mut row.sites {
        match *site {
            Site::Present(it) if code.holds(it) => *site = Site::Gone(it.symbol(), code.build_id()),
            _ => {}
        }
    }
}

/// A driver that is loaded again and again keeps one row for each entry.
fn keep(rows: &mut KVVec<Row>, row: Row) {
    let (seen, tally) = (row.seen, row.tally);
    let is_full = rows.iter().filter(|old| old.seen == seen).count() >= CAPACITY;
    let is_same =
        |old: &Row| (old.seen, old.request) == (seen, row.request) && old.sites == row.sites;
    if let Some(same) = rows.iter_mut().find(|old| is_same(old)) {
        same.tally.add(tally);
    } else if is_full || rows.push(row, GFP_KERNEL).is_err() {
        seen.with(|table| table.lose(tally.count));
    }
}

/// The tables stay right while this lives, whatever modules come and go.
pub(crate) struct Departures(Option<modules::Watch>);

impl Departures {
    pub(crate) fn follow() -> Result<Self> {
        gaps::clear();
        Ok(Self(Some(modules::Watch::start::<Self>()?)))
    }
}

impl modules::Watcher for Departures {
    fn leaving(code: &Leaving) {
        stack::forget_layouts();
        ROWS.with(|rows| {
            rows.iter_mut().for_each(|row| name_sites(row, code));
            for seen in Seen::ALL {
                while let Some(entry) = seen.with(|table| table.take(|it| code.holds(it))) {
                    let mut row = Row::new(seen, entry);
                    name_sites(&mut row, code);
                    keep(rows, row);
                }
            }
        });
    }
}

impl Drop for Departures {
    fn drop(&mut self) {
        self.0 = None;
        clear();
    }
}
