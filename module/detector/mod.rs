// SPDX-License-Identifier: GPL-2.0

//! The detector: turns double fetches into pairs of call sites, and tells of them.

mod incident;
mod pairs;
pub(crate) mod profile;
mod report;
mod stack;

use kernel::error::Result;

use crate::engine::Origin;
use crate::sys::{self, tracepoint};
use stack::Stack;

pub(crate) use incident::{Incident, Report};
pub(crate) use pairs::{suppress, Pairs};

/// Gets ready for [`origin`]. May sleep.
pub(crate) fn prepare() -> Result {
    sys::stack::prepare()
}

/// Records the code that is fetching, for when the same bytes are fetched again.
pub(crate) fn origin() -> Origin {
    Origin(sys::stack::save())
}

/// Traces and counts a double fetch, and reports it if that is due. Never sleeps.
#[cold]
#[inline(never)]
pub(crate) fn observe(incident: &Incident) {
    let first = Stack::of(incident.overlap.first);
    let second = Stack::of(incident.second);
    let event = tracepoint::Event {
        caller: incident.caller,
        addr: incident.overlap.addr.0,
        len: incident.overlap.len,
        changed: incident.changed(),
        first: first.site(),
        second: second.site(),
    };
    event.emit();
    pairs::count(incident, event.first, event.second, || {
        report::print(incident, &first, &second)
    });
}
