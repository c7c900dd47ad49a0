// SPDX-License-Identifier: GPL-2.0

//! How a quick step gets to the log of the current scope, and how it ends.

use core::ffi::c_void;

use kernel::bindings::{firstfetch_copy_payload, firstfetch_copy_slow};

use super::super::sessions::{Lent, Sessions};
use super::super::task::{Flags, Task};
use crate::engine::{assume, Dest, Missed, Searched, UserAddr, Want};
use crate::sys::report::counters::Counter;

/// The little that a quick step needs to know of the settings.
pub(crate) trait Policy {
    /// Whether the quick step may serve a scope of system call `nr`.
    fn is_quiet(nr: i32) -> bool;
    /// Whether no scope is to be protected.
    fn is_off() -> bool;
    /// The flags of a scope that has fetched.
    fn used_flags() -> Flags;
    /// Whether payload of this size is held as a pin or an extent.
    fn is_bulk(size: u64) -> bool;
    /// Whether this much bulk payload is worth the fixed cost of a pin.
    fn is_worth_pinning(len: u64) -> bool;
    /// The most bytes that one scope pins.
    fn pin_limit() -> usize;
    /// Makes room in the log, and returns whether it could. It may wait for memory.
    fn make_room(sessions: &mut Sessions<'_>, want: Want) -> bool;
}

/// The session of a scope that has fetched before.
#[inline(always)]
pub(super) fn used<'a>(sessions: &'a mut Sessions<'_>) -> Result<Lent<'a>, Missed> {
    match sessions.task().flags().has(Flags::USED) {
        true => sessions.current().ok_or(Missed::Declined),
        false => Err(Missed::Declined),
    }
}

/// Whether the scope has fetched nothing yet, or its log is [brief](crate::engine::Session::is_brief).
#[inline(always)]
pub(super) fn is_brief(sessions: &mut Sessions<'_>) -> bool {
    sessions.task().flags() == Flags::NONE || used(sessions).is_ok_and(|log| log.is_brief())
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
    (dst, src, len): (*mut c_void, *const c_void, usize),
    task: Task<'_>,
    missed: Missed,
) -> usize {
    // SAFETY: By the contract. A scope that holds nothing has no record to shorten.
    unsafe {
        match missed {
            Missed::Fault(done) => {
                let (dst, src) = (dst.wrapping_byte_add(done), src.wrapping_byte_add(done));
                firstfetch_copy_slow(dst, src, len.wrapping_sub(done), true)
            }
            _ if is_bypassed::<P>(task) => firstfetch_copy_payload(dst, src, len),
            _ => firstfetch_copy_slow(dst, src, len, false),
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
        return append(&mut used(sessions)?);
    }
    let session = sessions.current().filter(|_| P::is_quiet(task.nr()));
    let mut session = session.ok_or(Missed::Declined)?;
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
    let (sessions, want) = (&mut sessions, Want::Bytes(len));
    if used(sessions).is_ok_and(|log| log.lacks_room(want)) && !P::make_room(sessions, want) {
        return Searched::Declined;
    }
    let Ok(mut log) = used(sessions) else {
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
pub(super) unsafe fn room<'hook>(dst: *mut c_void, len: usize, stable: bool) -> Dest<'hook> {
    // SAFETY: By the contract.
    unsafe {
        assume(!dst.is_null());
        Dest::new(dst.cast(), len, stable)
    }
}
