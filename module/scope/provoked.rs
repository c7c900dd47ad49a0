// SPDX-License-Identifier: GPL-2.0

//! The scopes in which a double fetch was provoked, and how they ended.

use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

use crate::detector;
use crate::engine::Reread;
use crate::sys::hook::provoke;
use crate::sys::hook::task::{Flags, Task};
use crate::sys::process::current;
use crate::sys::report::counters::Counter;

/// The pids of the tasks in such a scope. If two want one place, an error may go uncounted.
static UNDER_WAY: [AtomicI32; 256] = [const { AtomicI32::new(0) }; 256];

fn place(pid: i32) -> Option<&'static AtomicI32> {
    UNDER_WAY.get(usize::from(pid as u8))
}

/// Counts the system calls and requests that are given a changed value.
pub(super) fn reread(task: Task<'_>, reread: Reread, bytes: &mut [u8]) {
    if detector::provoke::change(reread, bytes) {
        let pid = current::pid();
        if place(pid).is_some_and(|place| place.swap(pid, Relaxed) != pid) {
            Counter::Provoked.add_one();
        }
        task.set(Flags::CLEANUP);
    }
}

/// Counts those system calls that then return an error.
pub(super) fn end(task: Task<'_>) {
    let pid = current::pid();
    let leave = |place: &AtomicI32| place.compare_exchange(pid, 0, Relaxed, Relaxed).is_ok();
    if place(pid).is_some_and(leave) && task.caller().0.is_some() && provoke::call_failed() {
        Counter::ProvokedFailed.add_one();
    }
}
