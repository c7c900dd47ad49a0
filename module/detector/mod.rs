// SPDX-License-Identifier: GPL-2.0

//! The detector: turns double fetches into pairs of call sites, and tells of them.

mod departed;
mod incident;
mod named;
mod pairs;
pub(crate) mod profile;
#[cfg(provoke)]
pub(crate) mod provoke;
mod report;
mod stack;
mod tables;

use crate::engine::Origin;
use crate::sys;
use crate::sys::process::stack::Frame;
use crate::sys::report::tracepoint;
use stack::Stack;

pub(crate) use crate::sys::process::stack::prepare;
pub(crate) use departed::{clear, Departures};
pub(crate) use incident::{Incident, Report, Second};
pub(crate) use pairs::suppress;
pub(crate) use stack::current_site as site;
pub(crate) use tables::{show_pairs, show_read_backs};

/// Records the code that is fetching, for when the same bytes are fetched again. It needs
/// [`prepare`].
pub(crate) fn origin() -> Origin {
    Origin(sys::process::stack::save())
}

/// The call site of the fetch in progress. It needs [`prepare`], unlike [`site`], which is slow.
pub(crate) fn recorded_site() -> Frame {
    Stack::of(origin()).site()
}

/// Traces and counts a double fetch, and reports it if that is due. Never sleeps.
#[cold]
#[inline(never)]
pub(crate) fn observe(incident: &Incident) {
    let first = Stack::of(incident.overlap.first);
    let second = Stack::of(incident.second.origin);
    let event = tracepoint::Event {
        kind: incident.kind(),
        why: c"",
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
