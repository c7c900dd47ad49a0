// SPDX-License-Identifier: GPL-2.0

//! The hooks, with their fast paths: a miss, in a scope that only enforces.
//!
//! The kernel calls a hook in the task that owns `task`, never re-enters one,
//! and has checked that `src` is a user address. `dst` is null or has room for
//! `len` bytes. That is the safety condition of every hook here.

use core::ffi::{c_int, c_void};
use core::ptr::NonNull;

use crate::abi::{event, flags, ReadResult, ReadStatus, Task, Word};
use crate::engine::{Purpose, UserAddr};
use crate::scope::Ticket;
use crate::serve::{self, Request, Source};
use crate::{glue, stats};

impl Task {
    /// Claims `len` bytes at `addr`, if the scope allows shortcuts.
    ///
    /// # Safety
    ///
    /// The slot is filled or retracted before the hook returns.
    #[inline(always)]
    unsafe fn claim(&mut self, addr: usize, len: usize, purpose: Purpose) -> Option<*mut u8> {
        let ticket = self.ticket;
        let context = self.innermost()?;
        let slot = if ticket == context.first_ticket {
            // SAFETY: By the caller's promise. `first_ticket` is only set for a
            // threshold above 0, and the last scope's end stopped any borrowing.
            let slot = unsafe { context.cache.claim_first(UserAddr(addr), len, purpose)? };
            self.ticket = ticket | Ticket::STARTED;
            slot
        } else if ticket == context.next_ticket {
            // SAFETY: By the caller's promise.
            unsafe { context.cache.claim(UserAddr(addr), len, purpose)? }
        } else {
            return None;
        };
        stats::count_fetch();
        Some(slot)
    }

    /// The most bytes at `addr` that [`claim`](Self::claim) might take.
    #[inline(always)]
    fn room_at(&mut self, addr: usize) -> usize {
        let ticket = self.ticket;
        match self.innermost() {
            Some(context) if ticket == context.first_ticket => context.cache.first_room(),
            Some(context) if ticket == context.next_ticket => context.cache.room_at(UserAddr(addr)),
            _ => 0,
        }
    }

    /// # Safety
    ///
    /// The hook in progress has just claimed `len` bytes or more.
    #[inline(always)]
    unsafe fn retract(&mut self, len: usize) {
        if let Some(context) = self.innermost() {
            // SAFETY: By the caller's promise.
            unsafe { context.cache.retract(len) };
        }
    }
}

/// # Safety
///
/// That of the hooks.
#[no_mangle]
unsafe extern "C" fn firstfetch_on_copy(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    // SAFETY: By the hooks' condition. `ff_read_twice` fills or retracts the slot.
    unsafe {
        if task.payload.is_declared() {
            return copy_payload(dst, src, len, task);
        }
        match task.claim(src, len, Purpose::Argument) {
            Some(slot) => glue::ff_read_twice(dst, src, len, task, slot),
            None => read(dst, src, len, task, 0),
        }
    }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn copy_payload(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    let (ticket, payload) = (task.ticket, task.payload);
    // SAFETY: By the hooks' condition. Both reads fill or retract what was claimed.
    unsafe {
        match task.innermost() {
            Some(context) if payload.size() >= context.bulk_size => {
                let stable = payload.is_stable().then_some(dst.cast_const());
                if ticket == context.next_ticket
                    && context.cache.claim_payload(UserAddr(src), len, stable)
                {
                    stats::count_fetch();
                    return glue::ff_read_payload(dst, src, len, task);
                }
            }
            _ => {
                if let Some(slot) = task.claim(src, len, Purpose::Payload) {
                    return glue::ff_read_twice(dst, src, len, task, slot);
                }
            }
        }
        read(dst, src, len, task, 0)
    }
}

/// A read of `len` claimed bytes got only `done`.
///
/// # Safety
///
/// The hook in progress made that claim, and has not used the cache since.
#[no_mangle]
unsafe extern "C" fn firstfetch_on_fault(task: &mut Task, done: usize, len: usize) -> ReadResult {
    // SAFETY: By the caller's promise.
    unsafe { task.retract(len.wrapping_sub(done)) };
    ReadResult {
        len: done,
        status: ReadStatus::Fault,
    }
}

/// # Safety
///
/// That of the hooks.
#[no_mangle]
unsafe extern "C" fn firstfetch_on_read(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
    how: u32,
) -> ReadResult {
    let room = if how == flags::STRING {
        task.room_at(src).min(len)
    } else {
        0
    };
    // SAFETY: By the hooks' condition. What is claimed and not read is retracted.
    unsafe {
        let Some(slot) = (room != 0)
            .then(|| task.claim(src, room, Purpose::Argument))
            .flatten()
        else {
            return read(dst, src, len, task, how);
        };
        let mut result =
            glue::ff_read_string_twice(if dst.is_null() { slot } else { dst }, src, room, slot);
        task.retract(room.wrapping_sub(result.len));
        if result.status == ReadStatus::Done && room < len {
            result = read_rest(dst, src, len, task, room);
        }
        result
    }
}

/// Finishes a string of which `done` bytes fitted a claim.
///
/// # Safety
///
/// That of the hooks, and `done` is less than `len`.
#[cold]
unsafe fn read_rest(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
    done: usize,
) -> ReadResult {
    let dst = if dst.is_null() {
        dst
    } else {
        dst.wrapping_add(done)
    };
    // SAFETY: This is what is left of the caller's read.
    let mut result = unsafe {
        read(
            dst,
            src.wrapping_add(done),
            len.wrapping_sub(done),
            task,
            flags::STRING,
        )
    };
    result.len = result.len.wrapping_add(done);
    result
}

/// The slow path. It takes the hooks' arguments in their registers.
///
/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn read(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
    how: u32,
) -> ReadResult {
    let request = Request {
        dst: NonNull::new(dst),
        src: UserAddr(src),
        len,
        how,
        source: Source::User,
    };
    // SAFETY: By the hooks' condition.
    unsafe { serve::read(task, request) }
}

/// # Safety
///
/// That of the hooks.
#[no_mangle]
unsafe extern "C" fn firstfetch_on_word(
    src: usize,
    value: u64,
    len: usize,
    task: &mut Task,
) -> Word {
    // SAFETY: The slot has room for `len` bytes, which is 1, 2, 4 or 8, and is filled.
    unsafe {
        let Some(slot) = task.claim(src, len, Purpose::Argument) else {
            return settle_word(src, value, len, task);
        };
        if len == 8 {
            slot.cast::<u64>().write_unaligned(value);
        } else if len == 4 {
            slot.cast::<u32>().write_unaligned(value as u32);
        } else if len == 2 {
            slot.cast::<u16>().write_unaligned(value as u16);
        } else {
            slot.write(value as u8);
        }
    }
    Word { value, error: 0 }
}

/// The slow path of a word.
#[inline(never)]
extern "C" fn settle_word(src: usize, value: u64, len: usize, task: &mut Task) -> Word {
    let mut settled = [0; 8];
    let request = Request {
        dst: NonNull::new(settled.as_mut_ptr()),
        src: UserAddr(src),
        len: len.min(settled.len()),
        how: 0,
        source: Source::Register(value.to_le_bytes()),
    };
    // SAFETY: The destination has room, and no user memory is read.
    let (value, error) = match unsafe { serve::read(task, request) }.status {
        ReadStatus::Done => (u64::from_le_bytes(settled), 0),
        ReadStatus::Bypass => (value, 0),
        _ => (0, serve::REFUSAL),
    };
    Word { value, error }
}

/// # Safety
///
/// That of the hooks.
#[no_mangle]
unsafe extern "C" fn firstfetch_on_event(task: &mut Task, what: u32, page: *mut c_void) -> c_int {
    let ticket = task.ticket;
    let reserved = what == event::RESERVE
        && task.innermost().is_some_and(|context| {
            ticket == context.first_ticket
                || ticket == context.next_ticket && context.cache.has_reserve()
        });
    if reserved {
        return 0;
    }
    // SAFETY: By the hooks' condition.
    unsafe { handle_event(task, what, page) }
}

/// # Safety
///
/// With `UNSTAGE`, `page` is a `struct page`.
#[inline(never)]
unsafe extern "C" fn handle_event(task: &mut Task, what: u32, page: *mut c_void) -> c_int {
    match what {
        event::RESERVE => return serve::reserve(task),
        // SAFETY: By the caller's promise.
        event::UNSTAGE => task.unstage(unsafe { glue::ff_page_address(page) }),
        event::END => task.end_scope(),
        event::EXIT => while task.pop_context() {},
        event::PREPARE => task.prepare_for_tracers(),
        _ => {}
    }
    0
}
