// SPDX-License-Identifier: GPL-2.0

//! A scope's life beyond the quick step: looking up its settings, and its end.

use super::policy::{Policy, Scope};
use super::{budget, cgroups, change, published, screen};
use crate::detector::{gaps, profile};
use crate::engine::{Intent, MIN_HEAD_SIZE};
use crate::sys::hook::sessions::{Lent, Session, Sessions};
use crate::sys::hook::task::{Flags, Task, MAX_DEPTH};
use crate::sys::hook::user::UserMemory;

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

/// The policy that the scope has settled on, if it has.
#[inline]
fn settled(sessions: &mut Sessions<'_>) -> Option<Policy> {
    let flags = sessions.task().flags();
    let session = sessions.current().filter(|_| flags.has(Flags::SETTLED))?;
    Some(Policy(session.tag().policy.get()))
}

/// That, or else the one that it would settle on.
pub(super) fn policy(sessions: &mut Sessions<'_>) -> Policy {
    settled(sessions).unwrap_or_else(published::policy)
}

/// Has the scope settle on its settings if it has not yet, and lends its session.
#[inline]
pub(super) fn enter<'a, 'hook>(
    sessions: &'a mut Sessions<'hook>,
    intent: Intent,
) -> Result<(Scope<'hook>, Lent<'a>), Denied> {
    let policy = settled(sessions).map_or_else(|| settle(sessions, intent), Ok)?;
    let task = sessions.task();
    Ok((
        Scope { task, policy },
        sessions.current().ok_or(Denied::NoMemory)?,
    ))
}

#[inline(never)]
fn settle(sessions: &mut Sessions<'_>, intent: Intent) -> Result<Policy, Denied> {
    let (task, mut policy) = (sessions.task(), published::policy());
    if task.flags().has(Flags::EXEMPT) {
        return Err(Denied::Exempt);
    } else if task.flags().has(Flags::VOUCHED) {
        return Err(Denied::Forgotten);
    } else if policy.has(Policy::OFF) || is_exempt(task, intent) {
        // A monitor can come before dispatch, while the number may yet change. So what it finds
        // is not binding: the call's own first fetch asks again.
        if !intent.is_monitor() {
            task.set(Flags::EXEMPT);
            if policy.watches_all() {
                gaps::exempt_call();
            }
        }
        return Err(Denied::Exempt);
    } else if task.depth() == MAX_DEPTH {
        return Err(Denied::TooDeep);
    }

    // A monitor comes before the call has its number.
    if policy.is_sparing() && (intent.is_monitor() || screen::picks(task.nr())) {
        policy = policy | Policy::WATCH;
    }
    let monitored = task.flags().has(Flags::TRACED);
    if monitored {
        policy = policy | Policy::HEARS_WRITES;
    }
    let rules = published::rules(policy, monitored);
    if sessions.current().is_none() && intent != Intent::Tracer {
        // Any fetches that the flag tells of went with the last unload.
        task.clear(Flags::USED);
        // With `PREEMPT_RT`, an atomic copy may be unable to borrow, as a tracer may.
        let size = if cfg!(CONFIG_PREEMPT_RT) {
            rules.buffer_size
        } else {
            0
        };
        sessions.renew(size.max(MIN_HEAD_SIZE), rules, budget::grant);
    }
    let mut session = sessions.current().ok_or(Denied::NoMemory)?;
    session.tag().policy.set(policy.0);
    session.set_rules(rules);
    if !task.flags().has(Flags::USED) {
        session.end(false);
    }
    task.set(published::used_flags() | Flags::SETTLED);
    if policy.has(Policy::PROFILE) {
        task.set(Flags::CLEANUP);
    }
    Ok(policy)
}

fn is_exempt(task: Task<'_>, intent: Intent) -> bool {
    let requested = || intent.is_monitor().then(|| task.requested_syscall())?;
    published::exempts_calls()
        && (task.caller().0.or_else(requested)).is_some_and(published::exempts)
        || published::exempts_cgroups() && cgroups::is_exempt()
}

/// As a scope opens, keeps it from the quick step and allocates what a tracer's read could not.
/// A tracer may be unable to borrow, so such a session keeps buffers of the full size.
#[cfg(CONFIG_FIRSTFETCH_INSPECT)]
pub(crate) fn prepare_for_tracers(sessions: &mut Sessions<'_>) {
    let (task, rules) = (sessions.task(), published::rules(published::policy(), true));
    let size = rules.buffer_size.max(MIN_HEAD_SIZE);
    task.set(Flags::TRACED);
    let is_ready = sessions.current().is_some_and(|it| it.head_size() == size);
    // A probe may have read already, on the way here.
    if !is_ready && task.depth() < MAX_DEPTH && !task.flags().has(Flags::USED) {
        sessions.renew(size, rules, budget::grant);
    }
}

/// The same for a scope that is under way as its first tracer comes. Nothing can be allocated.
#[cfg(CONFIG_FIRSTFETCH_INSPECT)]
pub(crate) fn meet_tracer(sessions: &mut Sessions<'_>) {
    sessions.task().set(Flags::TRACED);
    if let Some(mut session) = sessions.used() {
        session.close_log();
    }
}

/// Stops replaying from a pinned page.
#[inline(never)]
pub(crate) fn unstage(sessions: &mut Sessions<'_>, page: *const u8) {
    if let Some(mut session) = sessions.used() {
        session.unstage(page);
    }
}

#[inline]
pub(crate) fn end(sessions: &mut Sessions<'_>) {
    let task = sessions.task();
    if let Some(mut session) = sessions.used() {
        if task.flags().has(Flags::SETTLED) {
            tell_of_end(task, &mut session);
        }
        session.end(task.flags().has(Flags::SECRET));
    }
}

#[inline(never)]
fn tell_of_end(task: Task<'_>, session: &mut Session) {
    if Policy(session.tag().policy.get()).has(Policy::PROFILE) {
        let held = session.summary(&mut UserMemory::new(task, |_| {}));
        profile::record(
            task.caller(),
            held.lengths(),
            held.bytes_used(),
            held.double_fetches(),
        );
    }
    #[cfg(provoke)]
    super::provoked::end(task);
    change::tell_postponed(task, session);
}

/// Begins the next message of a batch. It runs under any settings that its call has settled on.
#[inline(never)]
pub(crate) fn next_message(sessions: &mut Sessions<'_>) {
    let is_settled = sessions.task().flags().has(Flags::SETTLED);
    if sessions
        .used()
        .is_some_and(|mut session| !is_settled || !session.next_message())
    {
        end(sessions);
    }
}
