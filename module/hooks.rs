// SPDX-License-Identifier: GPL-2.0

//! The hooks: each tries the shortcuts, cheapest first, and then the slow path.
//!
//! The kernel calls a hook in the task that owns `task`, never re-enters one,
//! and has checked that `src` is a user address. `dst` is null or has room for
//! `len` bytes. That is the safety condition of every hook here.
//!
//! Each step is a function of its own that takes the hook's arguments in the
//! same registers and ends in a jump, so that a cheap step saves no registers
//! for the sake of a dearer one.

use core::ffi::{c_int, c_void};
use core::ptr::NonNull;

use crate::abi::{event, flags, ReadResult, ReadStatus, Task, Word};
use crate::engine::{Purpose, Staged, UserAddr};
use crate::glue;
use crate::serve::{self, Request, Source};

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
    let payload = task.payload;
    // SAFETY: Each of these is the same hook.
    unsafe {
        if !payload.is_declared() {
            copy::<false>(dst, src, len, task)
        } else if task
            .innermost()
            .is_some_and(|context| payload.size() < context.bulk_size)
        {
            copy::<true>(dst, src, len, task)
        } else {
            copy_bulk(dst, src, len, task)
        }
    }
}

const fn purpose(payload: bool) -> Purpose {
    if payload {
        Purpose::Payload
    } else {
        Purpose::Argument
    }
}

/// # Safety
///
/// That of the hooks.
#[inline(always)]
unsafe fn copy<const PAYLOAD: bool>(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    // SAFETY: By the hooks' condition. `ff_read_twice` fills or retracts the slot.
    unsafe {
        match task.note_first(UserAddr(src), len, purpose(PAYLOAD)) {
            Some(slot) => glue::ff_read_twice(dst, src, len, task, slot),
            None => copy_noted::<PAYLOAD>(dst, src, len, task),
        }
    }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn copy_noted<const PAYLOAD: bool>(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    // SAFETY: By the hooks' condition. `ff_read_twice` fills or retracts the slot.
    unsafe {
        match task.note(UserAddr(src), len, purpose(PAYLOAD)) {
            Some(slot) => glue::ff_read_twice(dst, src, len, task, slot),
            None => copy_claimed::<PAYLOAD>(dst, src, len, task),
        }
    }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn copy_claimed<const PAYLOAD: bool>(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    // SAFETY: By the hooks' condition. `ff_read_twice` fills or retracts the slot.
    unsafe {
        match task.claim(UserAddr(src), len, purpose(PAYLOAD)) {
            Some(slot) => glue::ff_read_twice(dst, src, len, task, slot),
            None => read(dst, src, len, task, 0),
        }
    }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn copy_bulk(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    if !task.payload.is_stable() && task.stream_first(UserAddr(src)) {
        return ReadStatus::Stream.into();
    }
    // SAFETY: It is the same hook.
    unsafe { bulk_claimed(dst, src, len, task) }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn bulk_claimed(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    // SAFETY: By the hooks' condition. What is claimed and not read is retracted.
    unsafe {
        match task.claim_payload(dst, UserAddr(src), len) {
            None => read(dst, src, len, task, 0),
            Some(Staged::NewExtent | Staged::LongerExtent) => ReadStatus::Stream.into(),
            Some(Staged::Pinned) => match glue::ff_read(dst, src, len) {
                done if done != len => firstfetch_on_fault(task, done, len),
                _ => ReadResult {
                    len,
                    status: ReadStatus::Done,
                },
            },
        }
    }
}

/// A read of `len` claimed bytes got only `done`.
///
/// # Safety
///
/// The hook in progress made that claim, and has not used the cache since.
#[no_mangle]
#[cold]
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
    // SAFETY: By the hooks' condition. The read cuts the note to what it filled.
    unsafe {
        if how != flags::STRING {
            return read(dst, src, len, task, how);
        }
        match (
            task.note_first(UserAddr(src), len, Purpose::Argument),
            task.innermost(),
        ) {
            (Some(slot), Some(context)) => glue::ff_read_string_twice(
                or_slot(dst, slot),
                src,
                len,
                slot,
                context.cache.noted_end(),
            ),
            _ => string_claimed(dst, src, len, task),
        }
    }
}

/// A string that is only measured goes to its slot twice.
fn or_slot(dst: *mut u8, slot: *mut u8) -> *mut u8 {
    if dst.is_null() {
        slot
    } else {
        dst
    }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn string_claimed(
    dst: *mut u8,
    src: usize,
    len: usize,
    task: &mut Task,
) -> ReadResult {
    let addr = UserAddr(src);
    let room = task
        .claimable()
        .map_or(0, |context| context.cache.room_at(addr).min(len));
    let mut done = 0;
    // SAFETY: By the hooks' condition. What is claimed and not read is retracted.
    unsafe {
        if let Some(slot) = (room != 0)
            .then(|| task.claim(addr, room, Purpose::Argument))
            .flatten()
        {
            let end = &mut UserAddr(src);
            let result = glue::ff_read_string_twice(or_slot(dst, slot), src, room, slot, end);
            done = result.len;
            task.retract(room.wrapping_sub(done));
            if result.status != ReadStatus::Done {
                return result;
            }
        }
        let rest = if dst.is_null() { dst } else { dst.add(done) };
        let mut result = read(
            rest,
            src.wrapping_add(done),
            len.wrapping_sub(done),
            task,
            flags::STRING,
        );
        result.len = result.len.wrapping_add(done);
        result
    }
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
    // SAFETY: The first slot is a whole buffer, so it takes any word, and `len` bytes of it are filled.
    unsafe {
        let Some(slot) = task.note_first(UserAddr(src), len, Purpose::Argument) else {
            return word_noted(src, value, len, task);
        };
        slot.cast::<u64>().write(value);
    }
    Word { value, error: 0 }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn word_noted(src: usize, value: u64, len: usize, task: &mut Task) -> Word {
    // SAFETY: By the hooks' condition, and the slot is filled.
    unsafe {
        match task.note(UserAddr(src), len, Purpose::Argument) {
            Some(slot) => keep_word(slot, value, len),
            None => word_claimed(src, value, len, task),
        }
    }
}

/// # Safety
///
/// That of the hooks.
#[inline(never)]
unsafe extern "C" fn word_claimed(src: usize, value: u64, len: usize, task: &mut Task) -> Word {
    // SAFETY: By the hooks' condition, and the slot is filled.
    unsafe {
        match task.claim(UserAddr(src), len, Purpose::Argument) {
            Some(slot) => keep_word(slot, value, len),
            None => read_word(src, value, len, task),
        }
    }
}

/// # Safety
///
/// `slot` has room for `len` bytes, which is 1, 2, 4 or 8.
#[inline(always)]
unsafe fn keep_word(slot: *mut u8, value: u64, len: usize) -> Word {
    // SAFETY: By the caller's promise.
    unsafe {
        if len & 8 != 0 {
            slot.cast::<u64>().write_unaligned(value);
        } else if len & 4 != 0 {
            slot.cast::<u32>().write_unaligned(value as u32);
        } else if len & 2 != 0 {
            slot.cast::<u16>().write_unaligned(value as u16);
        } else {
            slot.write(value as u8);
        }
    }
    Word { value, error: 0 }
}

/// The slow path of a word.
#[inline(never)]
extern "C" fn read_word(src: usize, value: u64, len: usize, task: &mut Task) -> Word {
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
        _ => (0, serve::REFUSAL.into()),
    };
    Word { value, error }
}

/// # Safety
///
/// That of the hooks.
#[no_mangle]
unsafe extern "C" fn firstfetch_on_event(task: &mut Task, what: u32, page: *mut c_void) -> c_int {
    if what == event::RESERVE && task.has_reserve() {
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
