// SPDX-License-Identifier: GPL-2.0

//! How a quick step gets to the log of the current scope, and how it ends.

use kernel::bindings::{firstfetch_copy_payload, firstfetch_copy_slow};

use super::super::sessions::{Lent, Sessions};
use super::super::task::{Flags, Task};
use super::{Dst, Src, Tsk};
use crate::engine::{assume, Dest, Missed, Searched, UserAddr, Want};
use crate::sys::report::counters::Counter;

/// The little that a quick step needs to know of the settings.
pub(crate) trait Policy {
    /// The least bulk payload that is worth the fixed cost of a pin.
    const LEAST_PIN: u64;
    /// Whether the quick step may serve a scope of system call `nr`.
    fn is_quiet(nr: i32) -> bool;
    /// Whether no scope is to be protected.
    fn is_off() -> bool;
    /// The flags of a scope that has fetched.
    fn used_flags() -> Flags;
    /// Whether payload of this size is held as a pin or an extent.
    fn is_bulk(size: u64) -> bool;
    /// The most bytes that one scope pins.
    fn pin_limit() -> usize;
    /// Makes room in the log, which a new thread lacks altogether. Returns whether it could. It
    /// may wait for memory.
    fn make_room(sessions: &mut Sessions<'_>, want: Want) -> bool;
}

/// Whether the scope has fetched nothing yet, or its log is [brief](crate::engine::Session::is_brief).
#[inline(always)]
pub(super) fn is_brief(sessions: &mut Sessions<'_>) -> bool {
    sessions.task().flags() == Flags::NONE || sessions.used().is_some_and(|log| log.is_brief())
}

/// Whether the scope runs unprotected and holds nothing, so that the slow path has nothing to do.
#[inline(always)]
pub(super) fn is_bypassed<P: Policy>(task: Task<'_>) -> bool {
    if task.flags() == Flags::NONE && P::is_off() {
        task.set(Flags::EXEMPT);
    }
    task.flags() == Flags::EXEMPT
}

/// Leaves a copy to the kernel, all but the bytes that it has delivered before a fault.
///
/// # Safety
///
/// As for a step, which returns the result.
#[inline(always)]
pub(super) unsafe fn pass_on<P: Policy>(
    (dst, src, len, task): (Dst, Src, usize, Tsk),
    missed: Missed,
) -> usize {
    // SAFETY: By the contract. A scope that holds nothing has no record to shorten.
    unsafe {
        match missed {
            Missed::Fault(done) => {
                let (dst, src) = (dst.wrapping_byte_add(done), src.wrapping_byte_add(done));
                Task::new(task).note_fault();
                firstfetch_copy_slow(dst, src, len.wrapping_sub(done), task)
            }
            _ if is_bypassed::<P>(Task::new(task)) => firstfetch_copy_payload(dst, src, len),
            _ => firstfetch_copy_slow(dst, src, len, task),
        }
    }
}

/// Runs `append` on the scope's session. It is inlined twice, since much is known of an empty log.
#[inline(always)]
pub(in super::super) fn with_log<P: Policy, R>(
    sessions: &mut Sessions<'_>,
    append: impl FnOnce(&mut Lent<'_>) -> Result<R, Missed>,
) -> Result<R, Missed> {
    let task = sessions.task();
    if task.flags() != Flags::NONE {
        return append(&mut sessions.used().ok_or(Missed::Declined)?);
    } else if !P::is_quiet(task.nr()) {
        return Err(Missed::Declined);
    }
    let mut session = sessions.current().ok_or(Missed::Crowded)?;
    // Coming first, this store does not make the compiler forget that the log is empty.
    task.set(P::used_flags());
    if !session.begin() {
        task.clear(task.flags());
        return Err(Missed::Declined);
    }
    append(&mut session)
}

/// Makes room for a fetch at `addr` that copies `len` bytes, and searches for it. What it finds
/// free is no more than there is room for.
#[inline(never)]
pub(super) fn search<P: Policy>(
    mut sessions: Sessions<'_>,
    addr: UserAddr,
    len: usize,
) -> Searched {
    let (task, want) = (sessions.task(), Want::Bytes(len));
    let lacks_room = match sessions.used() {
        Some(log) => log.lacks_room(want),
        None => task.flags() == Flags::NONE && P::is_quiet(task.nr()),
    };
    let has_room = !lacks_room || P::make_room(&mut sessions, want);
    let Some(mut log) = sessions.used().filter(|_| has_room) else {
        return Searched::Declined;
    };
    match log.search(addr) {
        Searched::Free(free) if len != 0 => Searched::Free(free.min(log.room())),
        other => other,
    }
}

/// Counts a fetch that has been served, and hands the task back to the accessor.
///
/// # Safety
///
/// The step returns `result` next.
#[inline(always)]
pub(super) unsafe fn served<R>(task: Task<'_>, result: R) -> R {
    Counter::Fetches.add_one();
    // SAFETY: By the contract.
    unsafe { task.open_gate() };
    result
}

/// The destination of a copy.
///
/// # Safety
///
/// `dst` is not null, and has room for `len` bytes. It is `stable` only if its call site says so.
#[inline(always)]
pub(super) unsafe fn room<'hook>(dst: Dst, len: usize, stable: bool) -> Dest<'hook> {
    // SAFETY: By the contract.
    unsafe {
        assume(!dst.is_null());
        Dest::new(dst.cast(), len, stable)
    }
}
