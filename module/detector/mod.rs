// SPDX-License-Identifier: GPL-2.0

//! The detector: turns double fetches into pairs of call sites, and tells of them.

mod pairs;
mod report;
mod stack;

use core::fmt::Write;

use crate::engine::{Change, DoubleFetch, Fetch, Origin};
use crate::glue;
use crate::scope::Ticket;
use crate::text::{Caller, Cursor};

pub(crate) use pairs::{suppress, with_suppressed};
use stack::Stack;

/// One overlap of a fetch with an earlier one.
pub(crate) struct Incident<'a> {
    pub(crate) overlap: DoubleFetch,
    pub(crate) second: &'a Fetch,
    pub(crate) ticket: Ticket,
    pub(crate) caller: Caller,
}

impl Incident<'_> {
    fn changed(&self) -> bool {
        self.overlap.change == Change::Changed
    }

    fn wants_report(&self) -> bool {
        self.ticket.has(Ticket::REPORT_ALL)
            || self.ticket.has(Ticket::REPORT_CHANGED) && self.changed()
    }
}

/// The code that is fetching now, in a scope with [`Ticket::WATCH`].
pub(crate) fn origin() -> Origin {
    // SAFETY: The depot is initialised before any such ticket is published, for good.
    Origin(unsafe { glue::ff_save_stack() })
}

#[cold]
pub(crate) fn observe(incident: &Incident<'_>) {
    let first = Stack::of(incident.overlap.first);
    let second = Stack::of(incident.second.origin);
    trace(incident, &first, &second);
    pairs::count(incident, first.site(), second.site(), || {
        report::print(incident, &first, &second)
    });
}

fn trace(incident: &Incident<'_>, first: &Stack, second: &Stack) {
    let mut caller = [0; 16];
    if write!(Cursor::new(&mut caller), "{}\0", incident.caller).is_ok() {
        let DoubleFetch { addr, len, .. } = incident.overlap;
        // SAFETY: `caller` ends in a NUL.
        unsafe {
            glue::ff_trace_double_fetch(
                caller.as_ptr().cast(),
                addr.0,
                len,
                incident.changed(),
                first.site().0,
                second.site().0,
            );
        }
    }
}
