// SPDX-License-Identifier: GPL-2.0

//! A scope's life: whether it is protected, its start, and its end.
//!
//! A session's label remembers the ticket that the session was last set up for, in `begins`. The
//! next scope with that very ticket needs none of this file: see [`quick`](super::quick).

use core::sync::atomic::Ordering::Relaxed;

use super::published::{self, Snapshot};
use super::ticket::Ticket;
use super::{cgroups, change};
use crate::detector::profile;
use crate::engine::Intent;
use crate::sys::sessions::{Front, Session, Sessions};
use crate::sys::task::Task;
use crate::sys::user;

/// Why a fetch does not get to a session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Denied {
    /// The call runs unprotected.
    Exempt,
    /// The scope has no session, and none could be had.
    NoMemory,
    /// The scope is nested too deeply to have a session.
    TooDeep,
    /// A supervisor approved bytes that went when the module was last unloaded.
    Forgotten,
}

/// Sees to it that the scope has started, and that its session is the front one.
#[inline(always)]
pub(super) fn enter(sessions: &mut Sessions<'_>, intent: Intent) -> Result<(), Denied> {
    match started(sessions) {
        Some(_) => Ok(()),
        None => start(sessions, intent),
    }
}

/// The session of a scope that has started.
#[inline(always)]
pub(super) fn started<'a>(sessions: &'a mut Sessions<'_>) -> Option<Front<'a>> {
    let ticket = Ticket::of(sessions.task());
    sessions
        .at(ticket.depth())
        .filter(|_| ticket.has(Ticket::STARTED))
}

fn start(sessions: &mut Sessions<'_>, intent: Intent) -> Result<(), Denied> {
    let task = sessions.task();
    let ticket = Ticket::of(task);
    let snapshot = Snapshot::of(ticket);
    if ticket.has(Ticket::EXEMPT) {
        return Err(Denied::Exempt);
    } else if ticket.has(Ticket::VOUCHED) {
        return Err(Denied::Forgotten);
    } else if ticket.is_too_deep() {
        return Err(Denied::TooDeep);
    }
    let mut session = (sessions.at(ticket.depth())).filter(|session| is_set_up(session, ticket));
    let cleared = session.as_ref().map(|session| &session.tag().cgroup);
    if snapshot.exempts_calls() && is_exempt_call(task, snapshot, intent)
        || snapshot.exempts_cgroups() && cgroups::is_exempt(cleared)
    {
        // A monitor can come before dispatch, while the number may yet change. So what it finds
        // is not binding: the call's own first fetch asks again.
        if !intent.is_monitor() {
            Ticket::EXEMPT.set_in(task);
        }
        return Err(Denied::Exempt);
    }
    match &mut session {
        Some(session) => session.begin(),
        None => set_up(sessions, ticket, intent)?,
    }
    Ticket::STARTED.set_in(task);
    if ticket.has(Ticket::PROFILE) {
        Ticket::CLEANUP.set_in(task);
    }
    // A monitor comes before the call has its number.
    if ticket.is_sparing() && (intent.is_monitor() || snapshot.screen.picks(task.nr())) {
        Ticket::WATCH.set_in(task);
    }
    Ok(())
}

fn is_exempt_call(task: Task<'_>, snapshot: &Snapshot, intent: Intent) -> bool {
    let requested = || intent.is_monitor().then(|| task.requested_syscall())?;
    (task.caller().0.or_else(requested)).is_some_and(|syscall| snapshot.exempts(syscall))
}

fn is_set_up(session: &Session, ticket: Ticket) -> bool {
    Ticket(session.tag().begins.load(Relaxed)).without(Ticket::SLOW | Ticket::SCREENED) == ticket
}

/// Gives the scope a session with its settings, and begins an operation in it.
#[cold]
fn set_up(sessions: &mut Sessions<'_>, ticket: Ticket, intent: Intent) -> Result<(), Denied> {
    let snapshot = Snapshot::of(ticket);
    if intent != Intent::Tracer {
        provide(sessions, ticket);
    }
    let mut session = sessions.at(ticket.depth()).ok_or(Denied::NoMemory)?;
    session.set_rules(snapshot.rules(ticket));

    let label = session.tag();
    let screened = snapshot.exempts_calls() || ticket.is_sparing();
    let (begins, continues) = match (ticket.is_quiet(), screened) {
        (false, _) => (ticket | Ticket::SLOW, Ticket::NEVER),
        // A task can be moved to another cgroup at any time, so each scope has to look.
        _ if snapshot.exempts_cgroups() => (ticket | Ticket::GROUPED, ticket | Ticket::STARTED),
        (true, true) => (ticket | Ticket::SCREENED, ticket | Ticket::STARTED),
        (true, false) => (ticket, ticket | Ticket::STARTED),
    };
    label.cgroup.set(None);
    label.screen.set(snapshot.screen.marks());
    label.continues.set(continues.0);
    label.begins.store(begins.0, Relaxed);
    if !published::is_current(ticket) || session.buffer_size() != snapshot.buffer_size() {
        label.begins.store(Ticket::NEVER.0, Relaxed);
    }
    Ok(())
}

/// Gives a scope that has not started a session with buffers of the size now wanted, or leaves it
/// with what it has if memory is short.
fn provide(sessions: &mut Sessions<'_>, ticket: Ticket) {
    let (snapshot, depth) = (Snapshot::of(ticket), ticket.depth());
    let size = snapshot.buffer_size();
    sessions.adopt_parked();
    if sessions.at(depth).map(|session| session.buffer_size()) != Some(size) {
        let unset = (Ticket::NEVER.0, snapshot.screen.marks());
        sessions.renew(depth, size, snapshot.rules(ticket), unset);
    }
}

/// As a scope opens, keeps it off the quick ways and allocates what a tracer's read could not.
#[cfg(CONFIG_FIRSTFETCH_INSPECT)]
pub(crate) fn prepare_for_tracers(sessions: &mut Sessions<'_>) {
    Ticket::MONITORED.set_in(sessions.task());
    let ticket = Ticket::of(sessions.task());
    if !ticket.is_too_deep() {
        provide(sessions, ticket);
    }
}

/// Stops replaying from a pinned page.
pub(crate) fn unstage(sessions: &mut Sessions<'_>, page: *const u8) {
    if let Some(mut session) = started(sessions) {
        session.unstage(page);
    }
}

/// Has all that the scope holds, now or later, wiped as it ends.
pub(crate) fn mark_secret(task: Task<'_>) {
    (Ticket::SECRET | Ticket::CLEANUP).set_in(task);
}

#[inline(always)]
pub(crate) fn end(sessions: &mut Sessions<'_>) {
    let task = sessions.task();
    let Some(mut session) = started(sessions) else {
        return;
    };
    let ticket = Ticket::of(task);
    if ticket.has(Ticket::PROFILE) {
        add_to_profile(task, &mut session);
    }
    #[cfg(provoke)]
    super::provoked::end(task);
    change::tell_postponed(task, &session);
    session.end(ticket.has(Ticket::SECRET));
}

/// Begins the next message of a batch. It runs under the settings of its call.
#[inline(never)]
pub(crate) fn next_message(sessions: &mut Sessions<'_>) {
    let host = user::unheard(sessions.task());
    if started(sessions).is_some_and(|mut session| !session.next_message(&host)) {
        end(sessions);
    }
}

#[cold]
#[inline(never)]
fn add_to_profile(task: Task<'_>, session: &mut Session) {
    let held = session.summary(&user::unheard(task));
    profile::record(
        task.caller(),
        held.lengths(),
        held.bytes_used(),
        held.double_fetches(),
    );
}

pub(crate) fn exit(sessions: &mut Sessions<'_>) {
    sessions.park();
    while sessions.drop_front() {}
}
