// SPDX-License-Identifier: GPL-2.0

//! The quick steps of `copy_from_user()` and its kin. See [the module](super) for their contract.

use super::super::sessions::Sessions;
use super::super::task::{Flags, Task};
use super::super::user::Pointer;
use super::log::{self, pass_on, room, served, Policy};
use super::payload;
use super::{Dst, Src, Tsk};
use crate::arch::uaccess::BLOCK_MIN;
use crate::engine::{assume, Missed, Purpose, Repeated, Searched, Source};
use crate::sys::report::counters::Counter;

pub(in super::super) unsafe extern "C" fn copy<P: Policy>(
    dst: Dst,
    src: Src,
    len: usize,
    task: Tsk,
) -> usize {
    // SAFETY: By the contract of a step.
    unsafe {
        let current = Task::new(task);
        if current.purpose() == Purpose::Payload {
            payload_step::<P>(dst, src, len, task)
        } else if len >= BLOCK_MIN {
            any_step::<P>(dst, src, len, task)
        } else if current.flags() != Flags::NONE {
            brief_step::<P, false>(dst, src, len, task)
        } else {
            append::<P>(dst, src, len, task, Purpose::Argument)
        }
    }
}

/// Any copy of payload. Most of those add to an extent in a brief log, which takes no further step.
#[inline(never)]
unsafe extern "C" fn payload_step<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk) -> usize {
    // SAFETY: By the contract of a step.
    unsafe {
        match Task::new(task).payload() {
            (size, false) if P::is_bulk(size) => match log::is_brief(&mut Sessions::of(task)) {
                true => payload::append::<P>(dst, src, len, task, false),
                false => payload::bulk_step::<P, false>(dst, src, len, task),
            },
            (size, true) if size >= P::LEAST_PIN && P::is_bulk(size) => {
                payload::bulk_step::<P, true>(dst, src, len, task)
            }
            _ if len < BLOCK_MIN => brief_step::<P, true>(dst, src, len, task),
            _ => any_step::<P>(dst, src, len, task),
        }
    }
}

/// A short copy to a brief log. Unless it is `PAYLOAD`, it comes after some other fetch.
#[inline(never)]
unsafe extern "C" fn brief_step<P: Policy, const PAYLOAD: bool>(
    dst: Dst,
    src: Src,
    len: usize,
    task: Tsk,
) -> usize {
    // SAFETY: By the contract of a step, and the step before has tested both of these.
    unsafe {
        assume(len < BLOCK_MIN && (PAYLOAD || Task::new(task).flags() != Flags::NONE));
        match log::is_brief(&mut Sessions::of(task)) {
            true if PAYLOAD => append::<P>(dst, src, len, task, Purpose::Payload),
            true => append::<P>(dst, src, len, task, Purpose::Argument),
            false => any_step::<P>(dst, src, len, task),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn any_step<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk) -> usize {
    // SAFETY: By the contract of a step.
    unsafe { append::<P>(dst, src, len, task, Task::new(task).purpose()) }
}

#[inline(always)]
unsafe fn append<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk, purpose: Purpose) -> usize {
    // SAFETY: By the contract of a step.
    unsafe {
        let mut sessions = Sessions::of(task);
        let (mut source, dest) = (Pointer::new(src, sessions.task()), room(dst, len, false));
        match log::with_log::<P, _>(
            &mut sessions,
            #[inline(always)]
            |log| log.copy(&mut source, dest, purpose),
        ) {
            Ok(()) => served(sessions.task(), 0),
            Err(Missed::Crowded) => repeat_step::<P>(dst, src, len, task),
            Err(missed) => pass_on::<P>((dst, src, len, task), missed),
        }
    }
}

/// Ends a copy, or goes on with what follows its first `done` bytes.
#[inline(always)]
unsafe fn go_on<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk, done: usize) -> usize {
    let (dst, src) = (dst.wrapping_byte_add(done), src.wrapping_byte_add(done));
    // SAFETY: By the contract of a step.
    unsafe {
        match len.wrapping_sub(done) {
            0 => served(Task::new(task), 0),
            rest => copy::<P>(dst, src, rest, task),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn repeat_step<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk) -> usize {
    // SAFETY: By the contract of a step.
    unsafe {
        let (mut sessions, current) = (Sessions::of(task), Task::new(task));
        let Some(log) = sessions.used() else {
            return search_step::<P>(dst, src, len, task);
        };
        match log.repeat(
            &mut Pointer::new(src, current),
            room(dst, len, false),
            current.purpose(),
        ) {
            Ok(Repeated { len: done, doubled }) => {
                Counter::DoubleFetches.add(doubled.into());
                go_on::<P>(dst, src, len, task, done)
            }
            Err(Missed::Crowded) => search_step::<P>(dst, src, len, task),
            Err(_) => pass_on::<P>((dst, src, len, task), Missed::Declined),
        }
    }
}

/// Appends as much as is free, which is a byte at least.
#[inline(never)]
unsafe extern "C" fn search_step<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk) -> usize {
    // SAFETY: By the contract of a step.
    unsafe {
        match append_free::<P>(dst, src, len, task) {
            Ok(done) => go_on::<P>(dst, src, len, task, done),
            Err(Missed::Crowded) => repeat_step::<P>(dst, src, len, task),
            Err(missed) => pass_on::<P>((dst, src, len, task), missed),
        }
    }
}

/// Returns how many bytes it has appended, or `Crowded` if the first is held.
#[inline(never)]
unsafe fn append_free<P: Policy>(
    dst: Dst,
    src: Src,
    len: usize,
    task: Tsk,
) -> Result<usize, Missed> {
    // SAFETY: By the contract of a step.
    let (sessions, mut source) =
        unsafe { (Sessions::of(task), Pointer::new(src, Task::new(task))) };
    let free = match log::search::<P>(sessions, source.addr(), len) {
        Searched::Free(free) => free.min(len),
        Searched::Held => return Err(Missed::Crowded),
        Searched::Declined => return Err(Missed::Declined),
    };
    // SAFETY: The search is over. That is no more than the destination has room for.
    let (mut sessions, dest) = unsafe { (Sessions::of(task), room(dst, free, false)) };
    let purpose = sessions.task().purpose();
    match sessions
        .used()
        .ok_or(Missed::Declined)?
        .copy(&mut source, dest, purpose)
    {
        Err(Missed::Crowded) => Err(Missed::Declined),
        appended => appended.map(|()| free),
    }
}
