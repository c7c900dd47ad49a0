// SPDX-License-Identifier: GPL-2.0

//! Attaching to the kernel's hooks, and leaving them.
//!
//! The kernel calls a hook in the task that owns the `firstfetch_task` that it passes, and never
//! re-enters one. It has checked that `src` is a user address, and `dst` is null or has room for
//! `len` bytes. That is the safety condition of the functions that it is given here.

use core::ffi::{c_int, c_void};
use core::hint::unreachable_unchecked;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kernel::bindings::{self, firstfetch_event, firstfetch_task, page};
use kernel::error::to_result;
use kernel::prelude::*;

use super::read::{Answer, How, Read, Transfer, Verdict, Word};
use super::sessions::{self, Sessions};
use super::task::Task;
use super::written::Written;
use super::{c, slabs};
use crate::engine::{UserAddr, Width};

/// What the kernel tells a provider, besides reads.
#[derive(Clone, Copy)]
pub(crate) enum Notice {
    /// An atomic copy is about to be tried, or tried again. Fail if it would be refused.
    Reserve,
    /// The page at this address may now be overwritten.
    Unstage(*const u8),
    /// A scope that asked to hear of it is over.
    End,
    /// The task has a session, and is exiting.
    Exit,
    /// Allocate what a tracer's read will need.
    #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
    Prepare,
    /// The scope fetches a key.
    Secret,
    /// The next message of a batch begins.
    Message,
}

/// What a provider does. None of these may wait for user space, so none takes a page fault.
pub(crate) trait Hooks {
    /// `copy_from_user()` and its kin.
    fn copy<'hook>(copy: Transfer<'hook>, sessions: Sessions<'hook>) -> Answer;
    /// Strings, monitors' reads, and the rest of a copy that faulted.
    fn read<'hook>(read: Read<'hook>, sessions: Sessions<'hook>, how: How) -> Answer;
    /// `get_user()` and its kin.
    fn word(word: Word, sessions: Sessions<'_>) -> Verdict;
    /// Returns 0 or an error.
    fn notice(notice: Notice, sessions: Sessions<'_>) -> c_int;
    /// The scope has written to user memory. This must not sleep.
    fn wrote(written: Written<'_>, sessions: Sessions<'_>);
    /// Whether a monitor may rely on any of these bytes.
    fn holds(addr: UserAddr, len: usize, sessions: Sessions<'_>) -> bool;
}

/// # Safety
///
/// The hook that is running was passed `task`, and calls this once.
#[inline(always)]
unsafe fn sessions_of<'hook>(task: *mut firstfetch_task) -> Sessions<'hook> {
    // SAFETY: `Hooks` can keep neither beyond the hook, as they are generic over the lifetime.
    unsafe { Sessions::of(Task::new(task)) }
}

/// # Safety
///
/// Only the kernel calls it, as its `copy` hook.
unsafe extern "C" fn on_copy<H: Hooks>(
    dst: *mut c_void,
    src: usize,
    len: usize,
    task: *mut firstfetch_task,
) -> c::ff_result {
    // SAFETY: These are the arguments of the copy hook.
    let (copy, sessions) = unsafe {
        (
            Transfer::new(Read::new(dst.cast(), src, len)),
            sessions_of(task),
        )
    };
    H::copy(copy, sessions).0
}

/// # Safety
///
/// Only the kernel calls it, as its `read` hook.
unsafe extern "C" fn on_read<H: Hooks>(
    dst: *mut c_void,
    src: usize,
    len: usize,
    task: *mut firstfetch_task,
    flags: u32,
) -> c::ff_result {
    // SAFETY: These are the arguments of the read hook.
    let (read, sessions) = unsafe { (Read::new(dst.cast(), src, len), sessions_of(task)) };
    H::read(read, sessions, How(flags)).0
}

/// # Safety
///
/// Only the kernel calls it, as its `word` hook.
unsafe extern "C" fn on_word<H: Hooks>(
    src: usize,
    value: u64,
    len: usize,
    task: *mut firstfetch_task,
) -> c::ff_word {
    let width = match len {
        1 => Width::One,
        2 => Width::Two,
        4 => Width::Four,
        8 => Width::Eight,
        // SAFETY: `get_user()` does not compile for any other size.
        _ => unsafe { unreachable_unchecked() },
    };
    let addr = UserAddr(src);
    // SAFETY: This is the argument of the word hook.
    H::word(Word { addr, value, width }, unsafe { sessions_of(task) }).0
}

/// # Safety
///
/// Only the kernel calls it, as its `event` hook. With `FIRSTFETCH_UNSTAGE`, it holds `page`.
unsafe extern "C" fn on_event<H: Hooks>(
    task: *mut firstfetch_task,
    what: firstfetch_event,
    page: *mut page,
) -> c_int {
    let notice = match what {
        bindings::firstfetch_event_FIRSTFETCH_RESERVE => Notice::Reserve,
        bindings::firstfetch_event_FIRSTFETCH_UNSTAGE => {
            // SAFETY: The page is valid, and only its address is computed.
            Notice::Unstage(unsafe { c::ff_page_address(page) }.cast())
        }
        bindings::firstfetch_event_FIRSTFETCH_END => Notice::End,
        bindings::firstfetch_event_FIRSTFETCH_EXIT => Notice::Exit,
        #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
        bindings::firstfetch_event_FIRSTFETCH_PREPARE => Notice::Prepare,
        bindings::firstfetch_event_FIRSTFETCH_SECRET => Notice::Secret,
        bindings::firstfetch_event_FIRSTFETCH_MESSAGE => Notice::Message,
        _ => return 0,
    };
    // SAFETY: This is the argument of the event hook.
    H::notice(notice, unsafe { sessions_of(task) })
}

/// # Safety
///
/// Only the kernel calls it, as its `wrote` hook.
unsafe extern "C" fn on_wrote<H: Hooks>(
    dst: usize,
    src: *const c_void,
    len: usize,
    task: *mut firstfetch_task,
) {
    // SAFETY: These are the arguments of the hook.
    let (written, sessions) = unsafe { (Written::new(dst, src.cast(), len), sessions_of(task)) };
    H::wrote(written, sessions);
}

/// # Safety
///
/// Only the kernel calls it, as its `holds` hook.
unsafe extern "C" fn on_holds<H: Hooks>(
    src: usize,
    len: usize,
    task: *mut firstfetch_task,
) -> bool {
    // SAFETY: This is the argument of the hook.
    H::holds(UserAddr(src), len, unsafe { sessions_of(task) })
}

/// This module as the kernel's provider. Dropping it detaches, and frees all that tasks held.
///
/// # Invariants
///
/// There is only ever one. While it lives, the key is drawn.
pub(crate) struct Provider {
    attached: bool,
}

impl Provider {
    pub(crate) fn new() -> Result<Self> {
        static MADE: AtomicBool = AtomicBool::new(false);

        if MADE.swap(true, Relaxed) {
            return Err(EBUSY);
        }
        // SAFETY: A module's initialisation may sleep.
        to_result(unsafe { c::ff_wait_for_random() })?;
        // SAFETY: It works in any context.
        sessions::KEY.draw(|| unsafe { c::ff_random() });
        Ok(Self { attached: false })
    }

    /// Has the kernel call `H`, in the scopes that are opened once a ticket is [published](publish).
    pub(crate) fn attach<H: Hooks>(&mut self) -> Result {
        let hooks = c::ff_hooks {
            read: Some(on_read::<H>),
            copy: Some(on_copy::<H>),
            word: Some(on_word::<H>),
            event: Some(on_event::<H>),
            wrote: Some(on_wrote::<H>),
            holds: Some(on_holds::<H>),
        };
        // SAFETY: The kernel copies the pointers, and `drop` detaches before their code goes.
        to_result(unsafe { c::ff_attach(&hooks) })?;
        self.attached = true;
        Ok(())
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        // SAFETY: Detaching waits until no hook runs and no task refers to a session. Only hooks
        // make sessions, and only sessions use the slab caches.
        unsafe {
            if self.attached {
                bindings::firstfetch_detach();
            }
            sessions::drop_all();
            slabs::destroy_all();
        }
    }
}

/// Makes the scopes that open from now on start with `ticket`, or opens none. They are prepared
/// for `monitors`, and their `writes` are heard of, only on request. May sleep.
pub(crate) fn publish(ticket: Option<u32>, monitors: bool, writes: bool) {
    // SAFETY: It only stores the ticket, and switches static keys.
    unsafe { c::ff_publish(ticket.unwrap_or(0), ticket.is_some(), monitors, writes) };
}

/// Whether the kernel was booted with `firstfetch=off`.
pub(crate) fn boot_off() -> bool {
    // SAFETY: It does not change after boot.
    unsafe { bindings::firstfetch_boot_off }
}
