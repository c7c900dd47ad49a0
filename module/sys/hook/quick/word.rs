// SPDX-License-Identifier: GPL-2.0

//! The quick steps of `get_user()`, which has read `val` already. See [the module](super) for
//! their contract. Also, `len` is at most 8, and the word does not reach the last page, which
//! Linux never maps.

use core::mem::size_of;
use core::ptr;

use kernel::bindings::firstfetch_word_slow;

use super::super::sessions::Sessions;
use super::super::user::Word;
use super::log::{self, served, Policy};
use super::{Src, Tsk};
use crate::engine::{assume, Dest, Missed, Purpose, Searched, UserAddr};
use crate::sys::report::counters::Counter;

pub(in super::super) unsafe extern "C" fn word<P: Policy>(
    src: Src,
    val: u64,
    len: usize,
    task: Tsk,
) -> u64 {
    // SAFETY: By the contract of a step.
    unsafe {
        match log::is_brief(&mut Sessions::of(task)) {
            true => append::<P>(src, val, len, task),
            false => any_step::<P>(src, val, len, task),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn any_step<P: Policy>(src: Src, val: u64, len: usize, task: Tsk) -> u64 {
    // SAFETY: By the contract of a step.
    unsafe { append::<P>(src, val, len, task) }
}

#[inline(always)]
unsafe fn append<P: Policy>(src: Src, val: u64, len: usize, task: Tsk) -> u64 {
    // SAFETY: By the contract of a step.
    unsafe {
        assume(len <= size_of::<u64>() && (src as usize).checked_add(len).is_some());
        let (mut sessions, addr) = (Sessions::of(task), UserAddr(src as usize));
        match log::with_log::<P, _>(
            &mut sessions,
            #[inline(always)]
            |log| log.word(addr, val, len),
        ) {
            Ok(()) => served(sessions.task(), val),
            Err(Missed::Crowded) => repeat_step::<P>(src, val, len, task),
            Err(_) if log::is_bypassed::<P>(sessions.task()) => {
                sessions.task().open_gate();
                val
            }
            Err(_) => firstfetch_word_slow(src, val, len, task),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn repeat_step<P: Policy>(src: Src, val: u64, len: usize, task: Tsk) -> u64 {
    // SAFETY: By the contract of a step, and the destination is nowhere.
    unsafe {
        let (mut sessions, mut source) = (Sessions::of(task), Word(UserAddr(src as usize), val));
        let (current, nowhere) = (sessions.task(), Dest::new(ptr::null_mut(), len, false));
        let Some(log) = sessions.used() else {
            return search_step::<P>(src, val, len, task);
        };
        match log.repeat(&mut source, nowhere, Purpose::Argument) {
            Ok(repeated) if repeated.len == len => {
                // Any copy that an argument repeats makes it a double fetch.
                Counter::DoubleFetches.add_one();
                served(current, val)
            }
            Err(Missed::Crowded) => search_step::<P>(src, val, len, task),
            _ => firstfetch_word_slow(src, val, len, task),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn search_step<P: Policy>(src: Src, val: u64, len: usize, task: Tsk) -> u64 {
    // SAFETY: By the contract of a step. After the search, neither step finds the word crowded.
    unsafe {
        match log::search::<P>(Sessions::of(task), UserAddr(src as usize), size_of::<u64>()) {
            Searched::Free(free) if free >= len => word::<P>(src, val, len, task),
            Searched::Held => repeat_step::<P>(src, val, len, task),
            _ => firstfetch_word_slow(src, val, len, task),
        }
    }
}
