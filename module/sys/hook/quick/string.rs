// SPDX-License-Identifier: GPL-2.0

//! The quick steps of `strncpy_from_user()` and, with no `dst`, of `strnlen_user()`. They return
//! what those do. See [the module](super) for their contract.

use kernel::bindings::firstfetch_string_slow;

use super::super::sessions::Sessions;
use super::super::task::Task;
use super::super::user::Pointer;
use super::log::{self, served, Policy};
use super::{Dst, Src, Tsk};
use crate::engine::{Dest, Missed, Searched, Source};

/// A string's length is not known beforehand, so a new buffer has room for this much of it.
const USUAL_LEN: usize = 256;

pub(in super::super) unsafe extern "C" fn string<P: Policy>(
    dst: Dst,
    src: Src,
    len: usize,
    task: Tsk,
) -> isize {
    // SAFETY: By the contract of a step.
    unsafe {
        match append::<P>(dst, src, len, task) {
            Ok(result) => served(Task::new(task), result),
            Err(Missed::Fault(_)) => {
                Task::new(task).note_fault();
                firstfetch_string_slow(dst, src, len, task)
            }
            Err(_) => search_step::<P>(dst, src, len, task),
        }
    }
}

#[inline(always)]
unsafe fn append<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk) -> Result<isize, Missed> {
    // SAFETY: By the contract of a step.
    let (mut sessions, mut source, dest) = unsafe {
        (
            Sessions::of(task),
            Pointer::new(src, Task::new(task)),
            Dest::new(dst.cast(), len, false),
        )
    };
    let len = log::with_log::<P, _>(
        &mut sessions,
        #[inline(always)]
        |log| log.string(&mut source, dest),
    )?;
    // Only a length that is measured counts the zero byte.
    Ok(len.wrapping_sub((!dst.is_null()).into()) as isize)
}

/// A string that starts in a gap may still run into what follows, so it gets only one more try.
#[inline(never)]
unsafe extern "C" fn search_step<P: Policy>(dst: Dst, src: Src, len: usize, task: Tsk) -> isize {
    // SAFETY: By the contract of a step.
    unsafe {
        let addr = Pointer::new(src, Task::new(task)).addr();
        let appended = match log::search::<P>(Sessions::of(task), addr, USUAL_LEN) {
            Searched::Free(_) => append::<P>(dst, src, len, task),
            _ => Err(Missed::Declined),
        };
        match appended {
            Ok(result) => served(Task::new(task), result),
            Err(_) => firstfetch_string_slow(dst, src, len, task),
        }
    }
}
