// SPDX-License-Identifier: GPL-2.0

//! Any fetch of the kernel's in any scope, and telling the counters, the detector and the log what came of it.

use super::life::{self, Denied};
use super::policy::{Policy, Scope};
use super::refusal::{self, Cause};
use super::{change, screen};
use crate::detector::{self, Incident, Second};
use crate::engine::{Change, DoubleFetch, Event, Intent, Origin, Outcome, Refusal, UserAddr, Want};
use crate::sys::hook::read::{Answer, Read, Unread};
use crate::sys::hook::sessions::{Session, Sessions};
use crate::sys::hook::task::{Flags, Task};
use crate::sys::hook::user::UserMemory;
use crate::sys::mem::memory;
use crate::sys::report::counters::Counter;

/// Serves a fetch that the quick step has declined.
#[inline]
pub(crate) fn fetch(sessions: &mut Sessions<'_>, read: Read<'_>) -> Answer {
    let mut second = Second {
        origin: Origin::default(),
        addr: read.addr(),
        len: read.len(),
    };
    let (scope, mut session) = match life::enter(sessions, read.intent()) {
        Ok(entered) => entered,
        Err(denied) => return turn_away(sessions, denied, second).into(),
    };
    if scope.policy.has(Policy::WATCH) {
        second.origin = detector::watch(scope.task.caller());
    }
    let mut memory = listener(scope, second);
    #[cfg(provoke)]
    {
        memory.provoke = super::provoked::reread;
    }
    let (answer, shown) = read.serve(&mut session, &mut memory, second.origin);
    if shown.outcome.changed {
        change::tell(scope.task);
    }
    conclude(scope.task, &session, shown.outcome);
    answer
}

#[inline]
pub(super) fn conclude(task: Task<'_>, session: &Session, outcome: Outcome) {
    Counter::Fetches.add_one();
    Counter::DoubleFetches.add(outcome.doubled.into());
    Counter::ReadBacks.add(outcome.read_back.into());
    if !session.is_well() {
        task.set(Flags::NEEDY);
    }
    watch_for_end(task, session);
}

/// Gets ready for an atomic copy. Returns false if it would be refused.
#[inline(never)]
pub(crate) fn reserve(sessions: &mut Sessions<'_>) -> bool {
    let (scope, mut session) = match life::enter(sessions, Intent::Argument) {
        Ok(entered) => entered,
        Err(denied) => return turn_away(sessions, denied, Second::NONE) != Unread::Refused,
    };
    let task = scope.task;
    let ready = session.reserve(&mut listener(scope, Second::NONE));
    watch_for_end(task, &session);
    // The kernel refuses a supervisor's call once we have gone, and for that it must ask.
    if ready && session.is_well() && !task.flags().has(Flags::VOUCHED) {
        task.clear(Flags::NEEDY);
    }
    ready
}

/// Makes room in the log for the quick step, and returns whether it could.
#[inline(never)]
pub(crate) fn make_room(sessions: &mut Sessions<'_>, want: Want) -> bool {
    life::enter(sessions, Intent::Argument).is_ok_and(|(scope, mut session)| {
        let has_room = session.make_room(&mut listener(scope, Second::NONE), want);
        watch_for_end(scope.task, &session);
        has_room
    })
}

/// Notes that the scope has written `len` bytes at `addr`.
pub(crate) fn wrote(sessions: &mut Sessions<'_>, addr: UserAddr, len: usize) {
    if sessions.used().map(|mut it| it.log_write(addr, len)) != Some(false) {
        return;
    }
    if let Ok((scope, mut session)) = life::enter(sessions, Intent::Argument) {
        let host = &mut listener(scope, Second::NONE);
        session.wrote(host, addr, len);
        watch_for_end(scope.task, &session);
    }
}

/// Asks to hear of the scope's end, if there will be something to give back.
#[inline]
pub(super) fn watch_for_end(task: Task<'_>, session: &Session) {
    if session.is_borrowing() {
        task.set(Flags::CLEANUP);
    }
}

/// What becomes of a fetch that has no session.
#[inline(never)]
fn turn_away(sessions: &mut Sessions<'_>, denied: Denied, fetch: Second) -> Unread {
    let why = match denied {
        Denied::Exempt => return Unread::Bypass,
        Denied::NoMemory => Cause::Engine(Refusal::NoMemory),
        Denied::TooDeep => Cause::TooDeep,
        Denied::Forgotten => Cause::Forgotten,
    };
    let (task, mut policy) = (sessions.task(), life::policy(sessions));
    if denied == Denied::Forgotten && !policy.enforces() {
        // The supervisor gave its approval under `enforce`.
        policy = Policy::NONE;
    }
    task.set(Flags::NEEDY);
    if denied == Denied::NoMemory && policy.enforces() && memory::is_atomic() {
        // Its caller will reserve, and try again.
        return Unread::Fault;
    }
    refusal::tell(Scope { task, policy }, why, fetch);
    match policy.enforces() {
        true => Unread::Refused,
        false => Unread::Bypass,
    }
}

/// Reads user memory for the fetch that `second` describes, and acts on its events.
pub(super) fn listener(scope: Scope<'_>, second: Second) -> UserMemory<'_, impl FnMut(Event) + '_> {
    UserMemory::new(scope.task, move |event| hear(scope, second, event))
}

/// Acts on an event of the fetch that `second` describes.
#[inline]
fn hear(scope: Scope<'_>, second: Second, event: Event) {
    let policy = scope.policy;
    match event {
        Event::Extent => Counter::Extents.add_one(),
        Event::Digest => {
            Counter::Extents.add_one();
            Counter::Digests.add_one();
        }
        Event::TreeConversion => Counter::TreeConversions.add_one(),
        Event::Refused(why) | Event::Spared(why) => {
            refusal::tell(scope, Cause::Engine(why), second)
        }
        Event::DoubleFetch(overlap) if policy.has(Policy::WATCH) => observe(scope, overlap, second),
        Event::DoubleFetch(overlap)
            if policy.is_sparing() && overlap.change != Change::Unchanged =>
        {
            screen::alarm(scope.task.nr());
            let origin = detector::origin();
            observe(scope, overlap, Second { origin, ..second });
        }
        Event::DoubleFetch(_) => {}
    }
}

#[cold]
fn observe(Scope { task, policy }: Scope<'_>, overlap: DoubleFetch, second: Second) {
    detector::observe(&Incident {
        overlap,
        second,
        outputs_known: policy.has(Policy::HEARS_WRITES),
        enforced: policy.enforces(),
        report: policy.report(),
        caller: task.caller(),
    });
}
