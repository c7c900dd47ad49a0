// SPDX-License-Identifier: GPL-2.0

//! The quick steps, which the accessors jump to. They append to the session's log, or decline.
//!
//! Each function here ends by returning to the accessor, or by jumping to another with the same
//! arguments. A dearer case is a function of its own, so that a cheaper one saves no registers.
//!
//! The kernel's functions can sleep for longer than the module stays, so they must be reached by
//! a jump and not by a call. `jumps.mk` fails the build if the compiler has decided otherwise.
//!
//! # Safety
//!
//! The arguments are those that the kernel gave to the hook of that kind: `task` is the current
//! one, `src` has been checked or masked, and `dst` has room for `len` bytes. Only a string's
//! `dst` can be null. Each function makes one [`Sessions`], and passes none on.

use core::ffi::c_void;

use kernel::bindings::{self, firstfetch_word, iovec, task_struct};

use super::sessions::{Lent, Sessions};
use super::task::{Flags, Task};
use super::user::{Pointer, Word};
use crate::arch::uaccess::BLOCK_MIN;
use crate::engine::{Dest, Missed, Purpose, Recorded, Searched, Source, UserAddr};
use crate::sys::report::counters::Counter;

/// The little that a quick step needs to know of the settings.
pub(crate) trait Policy {
    /// Whether the quick step may serve a scope of system call `nr`.
    fn is_quiet(nr: i32) -> bool;
    /// The flags of a scope that has fetched.
    fn used_flags() -> Flags;
    /// Whether payload of this size is held as a pin or an extent.
    fn is_bulk(size: u64) -> bool;
    /// The most bytes that one scope pins.
    fn pin_limit() -> usize;
    /// Gets memory for the log, if it lacks that. Returns whether it did.
    fn grow_log(sessions: &mut Sessions<'_>) -> bool;
}

/// The session of a scope that has fetched before.
#[inline(always)]
fn later<'a>(sessions: &'a mut Sessions<'_>) -> Option<Lent<'a>> {
    let is_used = sessions.task().flags().has(Flags::USED);
    is_used.then(|| sessions.current())?
}

/// Runs `append` on the scope's session. It is inlined twice, since much is known of an empty log.
#[inline(always)]
fn with_log<P: Policy, R>(
    sessions: &mut Sessions<'_>,
    addr: UserAddr,
    append: impl FnOnce(&mut Lent<'_>) -> Result<R, Missed>,
) -> Result<R, Missed> {
    let task = sessions.task();
    if task.flags() != Flags::NONE {
        return append(&mut later(sessions).ok_or(Missed::Declined)?);
    }
    let session = sessions.current().filter(|_| P::is_quiet(task.nr()));
    let mut session = session.ok_or(Missed::Declined)?;
    if !session.begin_at(addr) {
        return Err(Missed::Declined);
    }
    let appended = append(&mut session);
    task.set(P::used_flags());
    appended
}

/// Counts a fetch that has been served, and hands the task back to the accessor.
///
/// # Safety
///
/// The step returns `result` next.
#[inline(always)]
unsafe fn served<R>(task: Task<'_>, result: R) -> R {
    Counter::Fetches.add(1);
    // SAFETY: By the contract.
    unsafe { task.open_gate() };
    result
}

pub(super) unsafe extern "C" fn copy<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the module's contract.
    unsafe {
        let current = Task::new(task);
        if current.payload_size().is_some() {
            payload::<P>(dst, src, len, task)
        } else if len >= BLOCK_MIN {
            copy_any::<P>(dst, src, len, task)
        } else if current.flags() != Flags::NONE {
            copy_later::<P>(dst, src, len, task)
        } else {
            append_copy::<P>(dst, src, len, task, Purpose::Argument)
        }
    }
}

/// A short copy of an argument, after some other fetch.
#[inline(never)]
unsafe extern "C" fn copy_later<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the module's contract, and `copy` has tested both of these.
    unsafe {
        core::hint::assert_unchecked(len < BLOCK_MIN && Task::new(task).flags() != Flags::NONE);
        append_copy::<P>(dst, src, len, task, Purpose::Argument)
    }
}

/// A copy that is held as one, whatever its size and purpose.
#[inline(never)]
unsafe extern "C" fn copy_any<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the module's contract.
    unsafe { append_copy::<P>(dst, src, len, task, purpose(Task::new(task))) }
}

fn purpose(task: Task<'_>) -> Purpose {
    task.payload_size()
        .map_or(Purpose::Argument, |_| Purpose::Payload)
}

/// The destination of a copy.
///
/// # Safety
///
/// By the module's contract, `dst` is not null and has room for `len` bytes.
#[inline(always)]
unsafe fn room<'hook>(dst: *mut c_void, len: usize, stable: bool) -> Dest<'hook> {
    // SAFETY: By the contract.
    unsafe {
        core::hint::assert_unchecked(!dst.is_null());
        Dest::new(dst.cast(), len, stable)
    }
}

#[inline(always)]
unsafe fn append_copy<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
    purpose: Purpose,
) -> usize {
    // SAFETY: By the module's contract. What is left after a fault is a copy of the same kind.
    unsafe {
        let mut sessions = Sessions::of(task);
        let (mut source, dest) = (
            Pointer::new(src as usize, sessions.task()),
            room(dst, len, false),
        );
        match with_log::<P, _>(
            &mut sessions,
            source.addr(),
            #[inline(always)]
            |log| log.copy(&mut source, dest, purpose),
        ) {
            Ok(()) => served(sessions.task(), 0),
            Err(Missed::Crowded) => search_copy::<P>(dst, src, len, task),
            Err(Missed::Declined) => bindings::firstfetch_copy_slow(dst, src, len, false),
            Err(Missed::Fault(done)) => bindings::firstfetch_copy_slow(
                dst.wrapping_byte_add(done),
                src.wrapping_byte_add(done),
                len.wrapping_sub(done),
                true,
            ),
        }
    }
}

/// A copy that lies among earlier fetches. Once it is found to be free, it is no longer crowded.
#[inline(never)]
unsafe extern "C" fn search_copy<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the module's contract.
    unsafe {
        let (mut sessions, task_now) = (Sessions::of(task), Task::new(task));
        let (mut source, dest) = (Pointer::new(src as usize, task_now), room(dst, len, false));
        match later(&mut sessions).map(|mut log| log.search(&mut source, dest, purpose(task_now))) {
            Some(Searched::Free) => copy::<P>(dst, src, len, task),
            Some(Searched::Repeated { doubled }) => {
                Counter::DoubleFetches.add(doubled.into());
                served(task_now, 0)
            }
            _ => bindings::firstfetch_copy_slow(dst, src, len, false),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn payload<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the module's contract.
    unsafe {
        let current = Task::new(task);
        if !current.payload_size().is_some_and(P::is_bulk) {
            copy_any::<P>(dst, src, len, task)
        } else if current.payload_is_stable() {
            pin::<P>(dst, src, len, task)
        } else {
            append_payload::<P>(dst, src, len, task, false)
        }
    }
}

#[inline(never)]
unsafe extern "C" fn pin<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the module's contract, and the call site has said that `dst` is stable.
    unsafe { append_payload::<P>(dst, src, len, task, true) }
}

/// Counts payload that has been recorded, and asks for the scope's end if it may have been pinned.
#[inline(always)]
fn count(task: Task<'_>, recorded: Recorded, stable: bool) {
    Counter::Fetches.add(1);
    if recorded.is_new_extent {
        Counter::Extents.add(1);
    }
    if stable {
        task.set(Flags::CLEANUP);
    }
}

#[inline(always)]
unsafe fn append_payload<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
    stable: bool,
) -> usize {
    // SAFETY: By the module's contract. The kernel copies what has been recorded with the scope
    // paused, and tells of any bytes that do not arrive before it resumes.
    unsafe {
        let mut sessions = Sessions::of(task);
        let (addr, dest) = (
            Pointer::new(src as usize, sessions.task()).addr(),
            room(dst, len, stable),
        );
        match with_log::<P, _>(
            &mut sessions,
            addr,
            #[inline(always)]
            |log| log.payload(addr, &dest, P::pin_limit()),
        ) {
            Ok(recorded) => {
                count(sessions.task(), recorded, stable);
                bindings::firstfetch_copy_payload(dst, src, len)
            }
            Err(Missed::Crowded) => search_payload::<P>(dst, src, len, task),
            Err(_) => bindings::firstfetch_copy_slow(dst, src, len, false),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn search_payload<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the module's contract.
    unsafe {
        match find_gap(src, len, task) {
            true => payload::<P>(dst, src, len, task),
            false => bindings::firstfetch_copy_slow(dst, src, len, false),
        }
    }
}

#[inline(never)]
unsafe fn find_gap(src: *const c_void, len: usize, task: *mut task_struct) -> bool {
    // SAFETY: By the module's contract.
    let (mut sessions, source) = unsafe {
        (
            Sessions::of(task),
            Pointer::new(src as usize, Task::new(task)),
        )
    };
    later(&mut sessions).is_some_and(|mut log| log.find_gap(source.addr(), len))
}

pub(super) unsafe extern "C" fn word<P: Policy>(
    src: *const c_void,
    val: u64,
    len: usize,
    task: *mut task_struct,
) -> firstfetch_word {
    // SAFETY: By the module's contract. `get_user()` does not compile for a larger size.
    unsafe {
        core::hint::assert_unchecked(len <= 8);
        let (mut sessions, addr) = (Sessions::of(task), UserAddr(src as usize));
        match with_log::<P, _>(
            &mut sessions,
            addr,
            #[inline(always)]
            |log| log.word(addr, val, len),
        ) {
            Ok(()) => served(sessions.task(), firstfetch_word { val, err: 0 }),
            Err(Missed::Crowded) => search_word::<P>(src, val, len, task),
            Err(_) => bindings::firstfetch_word_slow(src, val, len),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn search_word<P: Policy>(
    src: *const c_void,
    val: u64,
    len: usize,
    task: *mut task_struct,
) -> firstfetch_word {
    // SAFETY: By the module's contract, and the destination is nowhere.
    unsafe {
        core::hint::assert_unchecked(len <= 8);
        let (mut sessions, mut source) = (Sessions::of(task), Word(UserAddr(src as usize), val));
        let nowhere = Dest::new(core::ptr::null_mut(), len, false);
        match later(&mut sessions)
            .map(|mut log| log.search(&mut source, nowhere, Purpose::Argument))
        {
            Some(Searched::Free) => word::<P>(src, val, len, task),
            Some(Searched::Repeated { doubled }) => {
                Counter::DoubleFetches.add(doubled.into());
                served(sessions.task(), firstfetch_word { val, err: 0 })
            }
            _ => bindings::firstfetch_word_slow(src, val, len),
        }
    }
}

/// Returns what `strncpy_from_user()` does or, with no `dst`, `strnlen_user()`.
pub(super) unsafe extern "C" fn string<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> isize {
    // SAFETY: By the module's contract.
    unsafe {
        let mut sessions = Sessions::of(task);
        let mut source = Pointer::new(src as usize, sessions.task());
        let (addr, dest) = (source.addr(), Dest::new(dst.cast(), len, false));
        match with_log::<P, _>(
            &mut sessions,
            addr,
            #[inline(always)]
            |log| log.string(&mut source, dest),
        ) {
            Ok(len) => served(
                sessions.task(),
                len.wrapping_sub((!dst.is_null()).into()) as isize,
            ),
            Err(Missed::Crowded) => search_string::<P>(dst, src, len, task),
            Err(missed) => {
                bindings::firstfetch_string_slow(dst, src, len, missed != Missed::Declined)
            }
        }
    }
}

/// A string that starts in a gap may still run into what follows, so it gets only one more try.
#[inline(never)]
unsafe extern "C" fn search_string<P: Policy>(
    dst: *mut c_void,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) -> isize {
    // SAFETY: By the module's contract.
    unsafe {
        let is_free = find_gap(src, 1, task);
        let mut sessions = Sessions::of(task);
        let (mut source, dest) = (
            Pointer::new(src as usize, sessions.task()),
            Dest::new(dst.cast(), len, false),
        );
        let appended = match later(&mut sessions) {
            Some(mut log) if is_free => log.string(&mut source, dest),
            _ => Err(Missed::Declined),
        };
        match appended {
            Ok(len) => served(
                sessions.task(),
                len.wrapping_sub((!dst.is_null()).into()) as isize,
            ),
            Err(_) => bindings::firstfetch_string_slow(dst, src, len, false),
        }
    }
}

/// Returns how many bytes it has recorded. It returns to the kernel, so it may wait for memory.
///
/// # Safety
///
/// Also, the segments at `iov` have `len` bytes after the first `skip`.
pub(super) unsafe extern "C" fn gather<P: Policy>(
    dst: *mut c_void,
    iov: *const iovec,
    skip: usize,
    len: usize,
    untag: usize,
    task: *mut task_struct,
) -> usize {
    // SAFETY: By the contract. The engine takes no segment once it has `len` bytes. The kernel
    // copies what has been recorded with the scope paused, and tells of any that does not arrive.
    unsafe {
        let (mut sessions, current) = (Sessions::of(task), Task::new(task));
        if !current.payload_size().is_some_and(P::is_bulk) {
            return 0;
        }
        let stable = current.payload_is_stable();
        let segments = || {
            let (mut next, mut skip) = (iov, skip);
            core::iter::repeat_with(move || {
                let (segment, skip) = (next.read(), core::mem::take(&mut skip));
                next = next.add(1);
                let start = (segment.iov_base as usize & untag).wrapping_add(skip);
                (
                    UserAddr(start),
                    (segment.iov_len as usize).wrapping_sub(skip),
                )
            })
        };
        let first = UserAddr((*iov).iov_base as usize & untag);
        if with_log::<P, _>(&mut sessions, first, |_| Ok(())).is_err() {
            return 0;
        }
        while let Some(mut log) = later(&mut sessions) {
            if let Ok(recorded) = log.gather(segments(), &room(dst, len, stable), P::pin_limit()) {
                count(current, recorded, stable);
                return recorded.len;
            } else if !P::grow_log(&mut sessions) {
                break;
            }
        }
        0
    }
}
