// SPDX-License-Identifier: GPL-2.0

//! Pairs with a site in code that has been freed. Its address means nothing now, or another
//! function, so the site is kept by name.

use core::fmt::{self, Display, Formatter};

use kernel::alloc::KVVec;
use kernel::prelude::*;

use super::pairs::{self, Pair, Tally};
use super::stack;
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
    pub(super) sites: [Site; 2],
    pub(super) tally: Tally,
}

impl From<Pair> for Row {
    fn from(pair: Pair) -> Self {
        Self {
            sites: [Site::Present(pair.first), Site::Present(pair.second)],
            tally: pair.tally,
        }
    }
}

/// Pairs move from the table to here only under this lock.
static ROWS: MutexLocked<KVVec<Row>> = MutexLocked::new(KVVec::new());

/// Calls `f` with every pair, departed or not. May sleep.
pub(super) fn with_each_row(mut f: impl FnMut(&Row)) {
    ROWS.with(|rows| {
        pairs::all().for_each(|pair| f(&pair.into()));
        rows.iter().for_each(f);
    });
}

/// Forgets every pair. May sleep.
pub(crate) fn clear() {
    ROWS.with(|rows| {
        pairs::clear();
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

/// A driver that is loaded again and again keeps one row for each pair.
fn keep(rows: &mut KVVec<Row>, row: Row) {
    let tally = row.tally;
    if let Some(same) = rows.iter_mut().find(|old| old.sites == row.sites) {
        same.tally.add(tally);
    } else if rows.len() >= pairs::CAPACITY || rows.push(row, GFP_KERNEL).is_err() {
        pairs::lose(tally.count);
    }
}

/// The pairs stay right while this lives, whatever modules come and go.
pub(crate) struct Departures(Option<modules::Watch>);

impl Departures {
    pub(crate) fn follow() -> Result<Self> {
        Ok(Self(Some(modules::Watch::start::<Self>()?)))
    }
}

impl modules::Watcher for Departures {
    fn leaving(code: &Leaving) {
        stack::forget_accessors();
        ROWS.with(|rows| {
            rows.iter_mut().for_each(|row| name_sites(row, code));
            while let Some(pair) = pairs::take(|frame| code.holds(frame)) {
                let mut row = pair.into();
                name_sites(&mut row, code);
                keep(rows, row);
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
