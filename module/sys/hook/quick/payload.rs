// SPDX-License-Identifier: GPL-2.0

//! The quick steps of bulk payload, which record it and leave the copy to the kernel. See
//! [the module](super) for their contract.
//!
//! The kernel copies with the scope paused, and tells of any bytes that did not arrive before it
//! resumes. That is what `Session::payload` asks for.

use core::{iter, mem};

use kernel::bindings::{firstfetch_copy_payload, firstfetch_copy_slow, iovec};

use super::super::sessions::Sessions;
use super::super::task::{Flags, Task};
use super::super::user::Pointer;
use super::log::{self, room, Policy};
use super::{Dst, Src, Tsk};
use crate::engine::{Missed, Recorded, Searched, Source, UserAddr, Want};
use crate::sys::report::counters::Counter;

/// Bulk payload, whose call site says whether its destination is `STABLE`.
#[inline(never)]
pub(super) unsafe extern "C" fn bulk_step<P: Policy, const STABLE: bool>(
    dst: Dst,
    src: Src,
    len: usize,
    task: Tsk,
) -> usize {
    // SAFETY: By the contract of a step.
    unsafe { append::<P>(dst, src, len, task, STABLE) }
}

#[inline(always)]
fn count(recorded: Recorded) {
    Counter::Fetches.add_one();
    if recorded.is_new_extent {
        Counter::Extents.add_one();
    }
}

#[inline(always)]
pub(super) unsafe fn append<P: Policy>(
    dst: Dst,
    src: Src,
    len: usize,
    task: Tsk,
    stable: bool,
) -> usize {
    // SAFETY: By the contract of a step, and the kernel's copy follows.
    unsafe {
        let mut sessions = Sessions::of(task);
        let (addr, dest) = (
            Pointer::new(src, sessions.task()).addr(),
            room(dst, len, stable),
        );
        let limit = if stable { P::pin_limit() } else { 0 };
        match log::with_log::<P, _>(
            &mut sessions,
            #[inline(always)]
            |log| log.payload(addr, &dest, limit),
        ) {
            Ok(recorded) => {
                count(recorded);
                if stable {
                    sessions.task().set(Flags::CLEANUP);
                }
                firstfetch_copy_payload(dst, src, len)
            }
            Err(Missed::Crowded) => search_step::<P>(dst, src, len, task),
            Err(missed) => log::pass_on::<P>((dst, src, len, task), missed),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn search_step<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk) -> usize {
    // SAFETY: By the contract of a step. Once all of it is found free, it is no longer crowded.
    unsafe {
        let current = Task::new(task);
        match log::search::<P>(Sessions::of(task), Pointer::new(src, current).addr(), 0) {
            Searched::Free(free) if free >= len => match current.payload() {
                (_, true) => bulk_step::<P, true>(dst, src, len, task),
                (_, false) => bulk_step::<P, false>(dst, src, len, task),
            },
            _ => firstfetch_copy_slow(dst, src, len, task),
        }
    }
}

/// Records the segments of an `iov_iter`, and returns how many bytes that was. It is no step: it
/// returns to the kernel, which copies segment by segment whatever it leaves.
///
/// # Safety
///
/// These are the arguments of the gather hook, so `iov` has `len` bytes after its first `skip`.
pub(in super::super) unsafe extern "C" fn gather<P: Policy>(
    _dst: Dst,
    iov: *const iovec,
    skip: usize,
    len: usize,
    untag: usize,
    task: Tsk,
) -> usize {
    // SAFETY: By the contract.
    let mut sessions = unsafe { Sessions::of(task) };
    let current = sessions.task();
    let segments = || {
        let (mut next, mut skip) = (iov, skip);
        iter::repeat_with(move || {
            // SAFETY: By the contract, since no segment is asked for once there are `len` bytes.
            let (segment, skip) = (unsafe { next.read() }, mem::take(&mut skip));
            next = next.wrapping_add(1);
            let start = (segment.iov_base as usize & untag).wrapping_add(skip);
            (UserAddr(start), segment.iov_len.wrapping_sub(skip))
        })
    };
    let (size, stable) = current.payload();
    if !P::is_bulk(size) {
        return 0;
    }
    // Only a copy from one segment can be pinned, so a long one is left to that step.
    let is_long = |(_, first)| first >= len || first as u64 >= P::LEAST_PIN;
    let is_for_pin = stable && segments().next().is_some_and(is_long);
    loop {
        // Taking the log first keeps the loop over the segments from being inlined twice.
        let gathered = log::with_log::<P, _>(&mut sessions, |_| Ok(())).and_then(|()| {
            let mut log = sessions.used().ok_or(Missed::Declined)?;
            match is_for_pin && !log.is_gathering() {
                true => Err(Missed::Declined),
                false => log.gather(segments(), len),
            }
        });
        match gathered {
            Ok(recorded) => {
                count(recorded);
                return recorded.len;
            }
            Err(Missed::Crowded) if P::make_room(&mut sessions, Want::Parts) => {}
            Err(_) => return 0,
        }
    }
}
