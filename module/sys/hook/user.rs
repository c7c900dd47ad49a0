// SPDX-License-Identifier: GPL-2.0

//! The engine's two views of the current task's memory.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use super::task::Task;
use crate::arch::uaccess;
#[cfg(provoke)]
use crate::engine::Reread;
use crate::engine::{Dest, Event, Host, Missed, Source, UserAddr};
use crate::sys::c;

/// Reads user memory for `Session::fetch`, and passes its events to `listener`.
pub(crate) struct UserMemory<'hook, F> {
    listener: F,
    /// May change the second value of a double fetch.
    #[cfg(provoke)]
    pub(crate) provoke: fn(Task<'_>, Reread, &mut [u8]),
    #[cfg_attr(not(provoke), allow(dead_code, reason = "it ties the reads to a hook"))]
    task: Task<'hook>,
}

impl<'hook, F: FnMut(Event)> UserMemory<'hook, F> {
    pub(crate) fn new(task: Task<'hook>, listener: F) -> Self {
        Self {
            listener,
            #[cfg(provoke)]
            provoke: |_, _, _| {},
            task,
        }
    }
}

/// Stores `bytes` at `to` up to the very byte that faults, and returns how many arrived.
///
/// # Safety
///
/// As for [`uaccess::deliver`].
#[inline(never)]
unsafe fn deliver_exactly(to: *mut u8, bytes: &[u8]) -> usize {
    // SAFETY: By the contract, for the bytes from any offset.
    let deliver = |at, len| unsafe { uaccess::deliver(to.add(at), bytes.as_ptr().add(at), len) };
    let mut done = deliver(0, bytes.len());
    while done < bytes.len() && deliver(done, 1) == 1 {
        done = done.wrapping_add(1);
    }
    done
}

// SAFETY: Both functions return how many bytes they have written, of those asked for.
unsafe impl<F: FnMut(Event)> Host for UserMemory<'_, F> {
    fn read(&mut self, src: UserAddr, dest: Dest<'_>) -> usize {
        // SAFETY: The destination has this room. The read takes no fault, whatever the source.
        dest.start().map_or(0, |start| unsafe {
            c::ff_read(start.as_ptr().cast(), src.0, dest.room())
        })
    }

    fn deliver(&mut self, bytes: &[u8], dest: Dest<'_>) -> usize {
        let bytes = bytes.get(..dest.room()).unwrap_or(bytes);
        // SAFETY: The destination has room for these bytes.
        (dest.start()).map_or(bytes.len(), |to| unsafe {
            deliver_exactly(to.as_ptr(), bytes)
        })
    }

    #[cfg(provoke)]
    fn reread(&mut self, reread: Reread, bytes: &mut [u8]) {
        (self.provoke)(self.task, reread, bytes);
    }

    #[inline]
    fn notify(&mut self, event: Event) {
        (self.listener)(event);
    }
}

/// The user pointer of a quick step, with its tag.
///
/// # Invariants
///
/// The kernel has checked or masked it.
pub(super) struct Pointer<'hook>(usize, Task<'hook>);

impl<'hook> Pointer<'hook> {
    /// # Safety
    ///
    /// `src` is that of the quick step that is running. Reads keep to the length that came with it
    /// or, for a string, go a word at a time.
    pub(super) unsafe fn new(src: *const c_void, task: Task<'hook>) -> Self {
        Self(src as usize, task)
    }
}

// SAFETY: The functions of `uaccess` say how many bytes they have written, of those asked for.
unsafe impl Source for Pointer<'_> {
    fn addr(&self) -> UserAddr {
        UserAddr(uaccess::untagged(self.0))
    }

    #[inline(always)]
    fn copy(&mut self, keep: &mut [MaybeUninit<u8>], dest: Dest<'_>) -> usize {
        let (len, keep) = (keep.len().min(dest.room()), keep.as_mut_ptr().cast());
        let to = dest.start().map_or(keep, |to| to.as_ptr());
        // SAFETY: By the invariant, and both places have room for `len` bytes.
        (self.1).without_faults(
            #[inline(always)]
            || unsafe { uaccess::read(to, keep, self.0, len) },
        )
    }

    #[inline(always)]
    fn confirm(&mut self, held: &[u8], dest: Dest<'_>) -> bool {
        let Some(to) = dest.start().filter(|_| dest.room() >= held.len()) else {
            return false;
        };
        // SAFETY: By the invariant, and the destination has room for what is held.
        (self.1).without_faults(
            #[inline(always)]
            || unsafe { uaccess::confirm(to.as_ptr(), held.as_ptr(), self.0, held.len()) },
        )
    }

    #[inline(always)]
    fn read_string(&mut self, keep: &mut [MaybeUninit<u8>], most: usize) -> Result<usize, Missed> {
        let (to, len) = (
            keep.as_mut_ptr().cast(),
            keep.len().min(most.wrapping_add(7)) & !7,
        );
        if len == 0 {
            return Err(Missed::Declined);
        }
        // SAFETY: By the invariant, and there is room for `len` bytes, which are whole words.
        let read = || unsafe { uaccess::read_string(to, self.0, len) };
        match self.1.without_faults(read) {
            (0, 0) => Err(Missed::Fault(0)),
            (_, 0) => Err(Missed::Declined),
            (read, zeros) => Ok(read
                .wrapping_sub(7)
                .wrapping_add(zeros.trailing_zeros() as usize / 8)),
        }
    }

    #[inline(always)]
    fn deliver(&mut self, bytes: &[u8], dest: Dest<'_>) -> bool {
        let len = bytes.len().min(dest.room());
        let Some(to) = dest.start() else {
            return false;
        };
        // SAFETY: The destination has room for `len` bytes, and `bytes` has as many.
        unsafe { uaccess::deliver(to.as_ptr(), bytes.as_ptr(), len) == bytes.len() }
    }
}

/// A value that `get_user()` has read already. It is only ever compared.
pub(super) struct Word(pub(super) UserAddr, pub(super) u64);

// SAFETY: No method says that it has read anything into memory.
unsafe impl Source for Word {
    fn addr(&self) -> UserAddr {
        self.0
    }

    fn copy(&mut self, _: &mut [MaybeUninit<u8>], _: Dest<'_>) -> usize {
        0
    }

    #[inline(always)]
    fn confirm(&mut self, held: &[u8], _: Dest<'_>) -> bool {
        match held.len() {
            4 => held == (self.1 as u32).to_le_bytes(),
            8 => held == self.1.to_le_bytes(),
            2 => held == (self.1 as u16).to_le_bytes(),
            _ => held == [self.1 as u8],
        }
    }

    fn read_string(&mut self, _: &mut [MaybeUninit<u8>], _: usize) -> Result<usize, Missed> {
        Err(Missed::Declined)
    }

    fn deliver(&mut self, _: &[u8], _: Dest<'_>) -> bool {
        false
    }
}
