// SPDX-License-Identifier: GPL-2.0

//! Counting and logging a fetch that found memory changed, whatever the knobs say.

use core::fmt::Display;

use crate::arch::SYSCALL_NAMES;
use crate::detector;
use crate::sys::hook::sessions::Session;
use crate::sys::hook::task::{Flags, Task};
use crate::sys::process::cgroup::Cgroup;
use crate::sys::process::current;
use crate::sys::report::counters::Counter;
use crate::sys::report::log::pr_notice;
use crate::sys::report::ratelimit;
use crate::sys::sync::rcu;

/// Tells of a change that the kernel's own fetch has just found.
#[cold]
#[inline(never)]
pub(super) fn tell(task: Task<'_>) {
    Counter::Changed.add_one();
    if ratelimit::CHANGES.allows() {
        log(task, &detector::site());
    }
}

/// Counts a change that a monitor's read has found. A probe may have interrupted the console or
/// the scheduler, so the line waits for [`tell_postponed`].
#[cold]
pub(super) fn postpone(task: Task<'_>, session: &Session) {
    Counter::Changed.add_one();
    session.tag().owes_line.set(true);
    task.set(Flags::CLEANUP);
}

pub(super) fn tell_postponed(task: Task<'_>, session: &Session) {
    if session.tag().owes_line.take() && ratelimit::CHANGES.allows() {
        log(task, &"a monitor's read");
    }
}

/// The cgroup comes last, since its owner can make it long enough to be cut.
#[inline(never)]
fn log(task: Task<'_>, site: &dyn Display) {
    let caller = task.caller().named(&SYSCALL_NAMES);
    let (name, pid, uid) = (current::name(), current::pid(), current::uid());
    rcu::read(|lock| {
        pr_notice!(
            "memory changed between two fetches in {caller}, pid {pid} \"{name}\", uid {uid}, \
             at {site}, cgroup \"{}\"\n",
            Cgroup::current(lock)
        );
    });
}
