// SPDX-License-Identifier: GPL-2.0

//! The detector: turns double fetches into pairs of call sites, and tells of them.

mod accessors;
mod departed;
#[cfg(mapped)]
mod field;
mod files;
pub(crate) mod gaps;
mod incident;
#[cfg(mapped)]
pub(crate) mod mapped;
mod named;
pub(crate) mod profile;
#[cfg(provoke)]
pub(crate) mod provoke;
mod report;
mod seen;
mod stack;
mod table;

use crate::engine::Origin;
use crate::settings::syscalls::Caller;
use crate::sys;
use crate::sys::process::stack::Frame;
use crate::sys::report::tracepoint;
use stack::Stack;

pub(crate) use crate::sys::process::stack::prepare;
pub(crate) use departed::{clear, Departures};
#[cfg(mapped)]
pub(crate) use files::show_mapped;
pub(crate) use files::{show_pairs, show_read_backs, show_reads, show_requests};
pub(crate) use incident::{Incident, Report, Second};
pub(crate) use seen::suppress;
pub(crate) use stack::current_site as site;

/// Records the code that is fetching, for when the same bytes are fetched again. It needs
/// [`prepare`].
pub(crate) fn origin() -> Origin {
    Origin(sys::process::stack::save())
}

/// As [`origin`], for a watched call. It also counts the fetch as a read of the driver that made it.
#[inline(never)]
pub(crate) fn watch(caller: Caller) -> Origin {
    let origin = origin();
    if let Some(site) = stack::driver_site(origin) {
        seen::count_read(site, caller);
    }
    origin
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
    if event.second == Frame::UNKNOWN {
        gaps::missed_fetch();
    }
    let sighting = seen::Sighting {
        sites: [event.first, event.second],
        caller: incident.caller,
        change: incident.overlap.change,
        wants_report: incident.wants_report(),
    };
    let report = || report::print(incident, &first, &second);
    seen::count_pair(&sighting, || None, report);
}
