// SPDX-License-Identifier: GPL-2.0

//! What a scope does for tracers and supervisors. None of it can make the call fail.

use super::change;
use super::life::{self, Denied};
use super::policy::Policy;
use super::serve::{conclude, listener, watch_for_end};
use crate::detector::Second;
use crate::engine::{Intent, Origin, Shown, Status, UserAddr};
use crate::sys::hook::read::{Answer, Read, Unread};
use crate::sys::hook::sessions::Sessions;
use crate::sys::hook::task::Flags;
use crate::sys::hook::written::Written;
use crate::sys::report::counters::Counter;

/// Serves a monitor's read, as [`fetch`](super::fetch) does the kernel's.
#[inline(never)]
pub(crate) fn read(sessions: &mut Sessions<'_>, read: Read<'_>) -> Answer {
    let (enforces, intent) = (life::policy(sessions).enforces(), read.intent());
    if read.is_bound() && !enforces {
        return Unread::Bypass.into();
    }
    let (scope, mut session) = match life::enter(sessions, intent) {
        Ok(entered) => entered,
        Err(denied) => {
            Counter::MonitorFailures.add(enforces.into());
            return match enforces && denied != Denied::Exempt {
                true => Unread::Refused.into(),
                false => Unread::Bypass.into(),
            };
        }
    };
    // The mode may have changed since the test above.
    if read.is_bound() && !scope.policy.enforces() {
        return Unread::Bypass.into();
    } else if intent == Intent::Tracer {
        scope.task.set(Flags::TRACED);
    }
    let host = &mut listener(scope, Second::NONE);
    let (answer, Shown { outcome, raw }) = read.serve(&mut session, host, Origin::default());
    Counter::MonitorFailures.add((raw || outcome.status == Status::Refused).into());
    if outcome.changed {
        change::postpone(scope.task, &session);
    }
    conclude(scope.task, &session, outcome);
    answer
}

/// Keeps what the scope has written, if tracers may look at it.
pub(crate) fn keep_result(sessions: &mut Sessions<'_>, written: &Written<'_>) {
    let policy = life::policy(sessions);
    if !policy.has(Policy::TRACERS) || !policy.enforces() {
        return;
    }
    if let Ok((scope, mut session)) = life::enter(sessions, Intent::Tracer) {
        session.keep_result((written.addr, written.len()), written.source());
        watch_for_end(scope.task, &session);
    }
}

/// Whether a monitor may rely on the call getting the first value of any of these bytes.
pub(crate) fn holds(sessions: &mut Sessions<'_>, addr: UserAddr, len: usize) -> bool {
    let flags = sessions.task().flags();
    let enforces = life::policy(sessions).enforces() && !flags.has(Flags::EXEMPT);
    match sessions.used() {
        Some(mut session) => enforces && session.holds(addr, len),
        // What a supervisor approved may have gone with an unload.
        None => flags.has(Flags::VOUCHED),
    }
}
