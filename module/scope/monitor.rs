// SPDX-License-Identifier: GPL-2.0

//! What a scope does for tracers and supervisors. None of it can make the call fail.

use super::change;
use super::life::{self, Denied};
use super::serve::{conclude, hear, watch_for_end};
use super::ticket::Ticket;
use crate::detector::Second;
use crate::engine::{Fetch, Intent, Shown, Status, UserAddr};
use crate::sys::counters::Counter;
use crate::sys::sessions::Sessions;
use crate::sys::user::{self, UserMemory};
use crate::sys::written::Written;

/// Serves a monitor's read, as [`fetch`](super::fetch) does the kernel's. One that must be `bound`
/// gets only what the call itself would, and any other sees the call's results too.
#[inline(never)]
pub(crate) fn read(
    sessions: &mut Sessions<'_>,
    fetch: Fetch<'_>,
    bound: bool,
) -> Option<(usize, Status)> {
    let task = sessions.task();
    let enforces = !Ticket::of(task).has(Ticket::DETECT);
    if bound && !enforces {
        return None;
    }
    let entered = life::enter(sessions, fetch.intent);
    let Some(mut session) = entered.ok().and_then(|()| sessions.front()) else {
        Counter::MonitorFailures.add(enforces.into());
        return (enforces && entered != Err(Denied::Exempt)).then_some((0, Status::Refused));
    };
    let host = &mut UserMemory::new(task, |event| hear(task, Second::NONE, event));
    let Shown { outcome, raw } = match bound {
        true => Shown {
            outcome: session.fetch(host, fetch),
            raw: false,
        },
        false => session.show(host, fetch),
    };
    Counter::MonitorFailures.add((raw || outcome.status == Status::Refused).into());
    if outcome.changed {
        change::postpone(task, &session);
    }
    conclude(task, &session, outcome);
    Some((outcome.len, outcome.status))
}

/// Keeps what the scope has written, if tracers may look at it.
#[inline(always)]
pub(crate) fn keep_result(sessions: &mut Sessions<'_>, written: &Written<'_>) {
    let ticket = Ticket::of(sessions.task());
    if ticket.has(Ticket::TRACED) && !ticket.has(Ticket::DETECT) {
        keep(sessions, written);
    }
}

#[inline(never)]
fn keep(sessions: &mut Sessions<'_>, written: &Written<'_>) {
    let task = sessions.task();
    let entered = life::enter(sessions, Intent::Tracer);
    if let Some(mut session) = entered.ok().and_then(|()| sessions.front()) {
        let place = (written.addr, written.len());
        session.keep_result(&user::unheard(task), place, written.source());
        watch_for_end(task, &session);
    }
}

/// Whether a monitor may rely on the call getting the first value of any of these bytes.
pub(crate) fn holds(sessions: &mut Sessions<'_>, addr: UserAddr, len: usize) -> bool {
    let task = sessions.task();
    let ticket = Ticket::of(task);
    match life::started(sessions) {
        _ if ticket.has(Ticket::DETECT) => false,
        Some(mut session) => session.holds(&user::unheard(task), addr, len),
        // What a supervisor approved may have gone with an unload.
        None => ticket.has(Ticket::VOUCHED),
    }
}
