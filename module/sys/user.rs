// SPDX-License-Identifier: GPL-2.0

//! The engine's view of the current task's memory.

use super::c;
use super::task::Task;
#[cfg(provoke)]
use crate::engine::Reread;
use crate::engine::{Dest, Event, Host, UserAddr};

/// Reads user memory for the engine, and passes its events to `listener`.
pub(crate) struct UserMemory<'hook, F> {
    task: Task<'hook>,
    listener: F,
    /// May change the second value of a double fetch.
    #[cfg(provoke)]
    pub(crate) provoke: fn(Task<'_>, Reread, &mut [u8]),
}

impl<'hook, F: FnMut(Event)> UserMemory<'hook, F> {
    #[inline(always)]
    pub(crate) fn new(task: Task<'hook>, listener: F) -> Self {
        Self {
            task,
            listener,
            #[cfg(provoke)]
            provoke: |_, _, _| {},
        }
    }
}

/// A host for those of the engine's methods that raise no event.
#[inline(always)]
pub(crate) fn unheard(task: Task<'_>) -> impl Host + '_ {
    UserMemory::new(task, |_| {})
}

// SAFETY: Both C functions return how many bytes they have written, of those asked for.
unsafe impl<F: FnMut(Event)> Host for UserMemory<'_, F> {
    #[inline(always)]
    fn read(&mut self, src: UserAddr, dest: Dest<'_>) -> usize {
        // SAFETY: The destination has this room. The read takes no fault, whatever the source.
        dest.start().map_or(0, |start| unsafe {
            c::ff_read(start.as_ptr().cast(), src.0, dest.room())
        })
    }

    #[inline(always)]
    fn deliver(&mut self, bytes: &[u8], dest: Dest<'_>) -> usize {
        let len = bytes.len().min(dest.room());
        // SAFETY: The destination has room for `len` bytes, and `bytes` has as many.
        dest.start().map_or(len, |start| unsafe {
            c::ff_deliver(start.as_ptr().cast(), bytes.as_ptr().cast(), len)
        })
    }

    #[cfg(provoke)]
    fn reread(&mut self, reread: Reread, bytes: &mut [u8]) {
        (self.provoke)(self.task, reread, bytes);
    }

    #[inline(always)]
    fn streamed_to(&self) -> UserAddr {
        self.task.streamed_to()
    }

    #[inline(always)]
    fn notify(&mut self, event: Event) {
        (self.listener)(event);
    }
}
