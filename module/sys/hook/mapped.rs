// SPDX-License-Identifier: GPL-2.0

//! Hearing of the reads that instrumented code makes of shared pages.

use core::ops::Range;
use core::slice;

use super::task;
use crate::engine::Reader;
use crate::settings::syscalls::Caller;
use crate::sys::c;
use crate::sys::sync::lock::MutexLocked;

/// A read within one shared page.
pub(crate) struct Read<'hook> {
    /// Physical addresses.
    pub(crate) bytes: Range<u64>,
    pub(crate) reader: Reader,
    /// What the reader will go on to use. It is empty if the reader keeps no copy.
    #[cfg_attr(not(provoke), allow(dead_code, reason = "only provoking changes it"))]
    pub(crate) value: &'hook mut [u8],
}

/// Both run with interrupts off, and never within each other.
pub(crate) trait Watcher {
    fn read(read: Read<'_>);
    /// The current context has finished an operation.
    fn end();
}

/// # Safety
///
/// `read` is as the kernel passes it to the hook.
unsafe extern "C" fn on_read<W: Watcher>(read: *const c::ff_mapped_read) {
    // SAFETY: It lives until the hook returns.
    let read = unsafe { &*read };
    W::read(Read {
        bytes: read.phys..read.phys.saturating_add(read.len as u64),
        reader: Reader {
            place: read.place,
            ip: read.ip,
            caller: read.caller,
        },
        value: match read.value.is_null() {
            true => &mut [],
            // SAFETY: The reader has just written these bytes, and does not go on until we return.
            false => unsafe { slice::from_raw_parts_mut(read.value.cast(), read.len) },
        },
    });
}

extern "C" fn on_end<W: Watcher>() {
    W::end();
}

static IS_WATCHING: MutexLocked<bool> = MutexLocked::new(false);

/// Unless there is a watcher already, calls `prepare` and has the kernel call `W`. May sleep.
pub(crate) fn watch<W: Watcher>(prepare: impl FnOnce()) {
    IS_WATCHING.with(|is_watching| {
        if !core::mem::replace(is_watching, true) {
            prepare();
            // SAFETY: Nothing watches, and dropping the `Provider` ends this before our code goes.
            unsafe { c::ff_mapped_watch(Some(on_read::<W>), Some(on_end::<W>)) };
        }
    });
}

/// Waits for the watcher's last call. May sleep.
pub(crate) fn unwatch() {
    IS_WATCHING.with(|is_watching| {
        if core::mem::take(is_watching) {
            // SAFETY: It can be called wherever a mutex can be held.
            unsafe { c::ff_mapped_unwatch() };
        }
    });
}

/// What is running on this CPU. `mapped.h` describes the fields.
pub(crate) type Context = c::ff_context;

impl Context {
    pub(crate) fn current() -> Self {
        // SAFETY: It only reads the current task's state, in any context.
        unsafe { c::ff_mapped_context() }
    }

    pub(crate) fn caller(&self) -> Caller {
        Caller(task::syscall(self.nr))
    }
}

/// Whether a system call is ending here with an error.
#[cfg(provoke)]
pub(crate) fn call_failed() -> bool {
    // SAFETY: It reads the task's registers only within a system call.
    let error = unsafe { c::ff_mapped_call_error() };
    // That is what the register holds until the call has a result.
    error != 0 && error.unsigned_abs() as u32 != kernel::bindings::ENOSYS
}

pub(crate) fn is_in_module(ip: usize) -> bool {
    // SAFETY: The address is only compared.
    unsafe { c::ff_mapped_in_module(ip) }
}

/// How the read at `place` is made. Writes its field over the start of `field`. That is slow.
pub(crate) fn describe(place: usize, field: &mut [u8]) -> &'static str {
    // SAFETY: It takes any address, and writes no more than the slice has.
    match unsafe { c::ff_mapped_describe(place, field.as_mut_ptr(), field.len()) } {
        c::ff_access_FF_ONCE => "once",
        c::ff_access_FF_COPY => "copy",
        _ => "plain",
    }
}
