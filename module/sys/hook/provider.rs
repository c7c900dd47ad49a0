// SPDX-License-Identifier: GPL-2.0

//! Attaching to the kernel's hooks, and leaving them.
//!
//! The kernel calls a hook in the task that it passes, and never re-enters one. A `dst` is null or
//! has room for `len` bytes. That is the safety condition of the functions that it is given here.

#![allow(
    clippy::missing_safety_doc,
    reason = "every hook has the contract above"
)]

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kernel::bindings::{self, firstfetch_hooks, firstfetch_result, task_struct};
use kernel::error::to_result;
use kernel::prelude::*;

use super::quick::log::{self, Policy};
use super::quick::{copy, payload, string, word};
use super::read::{Answer, Read};
use super::sessions::{self, Sessions};
use super::written::Written;
use crate::engine::UserAddr;
use crate::sys::c;
use crate::sys::mem::slabs;

/// What the kernel tells a provider, besides reads.
#[derive(Clone, Copy)]
pub(crate) enum Notice {
    /// An atomic copy is about to be tried, or tried again. Fail if it would be refused.
    Reserve,
    /// The page at this address may now be overwritten.
    Unstage(*const u8),
    /// The task is exiting.
    Exit,
    /// Allocate what a tracer's read will need.
    #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
    Prepare,
    /// A probe is about to run, in a scope that was not prepared.
    #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
    Tracer,
    /// The scope fetches a key.
    Secret,
    /// The next message of a batch begins.
    Message,
}

/// What a provider does. None of these may wait for user space, so none takes a page fault.
pub(crate) trait Hooks: Policy {
    /// Any read that a quick step has declined, or that has none.
    fn read(read: Read<'_>, sessions: &mut Sessions<'_>) -> Answer;
    /// A scope that asked to hear of it is over.
    fn end(sessions: &mut Sessions<'_>);
    /// Returns whether it has succeeded.
    fn notice(notice: Notice, sessions: &mut Sessions<'_>) -> bool;
    /// The scope has written to user memory. This must not sleep.
    fn wrote(written: Written<'_>, sessions: &mut Sessions<'_>);
    /// Whether a monitor may rely on any of these bytes.
    fn holds(addr: UserAddr, len: usize, sessions: &mut Sessions<'_>) -> bool;
}

unsafe extern "C" fn on_read<H: Hooks>(
    dst: *mut c_void,
    src: usize,
    len: usize,
    task: *mut task_struct,
    flags: u32,
) -> firstfetch_result {
    // SAFETY: These are the arguments of the read hook, and `Hooks` can keep none of them.
    let mut sessions = unsafe { Sessions::of(task) };
    // SAFETY: As above.
    let read = unsafe { Read::new(dst.cast(), src, len, flags, sessions.task()) };
    H::read(read, &mut sessions).0
}

unsafe extern "C" fn on_event<H: Hooks>(task: *mut task_struct, what: u32, arg: usize) -> c_int {
    // SAFETY: These are the arguments of the event hook, and `Hooks` can keep none of them.
    unsafe {
        if what != bindings::firstfetch_event_FIRSTFETCH_END {
            return on_notice::<H>(task, what, arg);
        }
        H::end(&mut Sessions::of(task));
    }
    0
}

/// The rarer events.
#[inline(never)]
unsafe fn on_notice<H: Hooks>(task: *mut task_struct, what: u32, arg: usize) -> c_int {
    // SAFETY: This is the argument of the event hook, and `Hooks` cannot keep it.
    let mut sessions = unsafe { Sessions::of(task) };
    let notice = match what {
        bindings::firstfetch_event_FIRSTFETCH_RESERVE => Notice::Reserve,
        bindings::firstfetch_event_FIRSTFETCH_UNSTAGE => Notice::Unstage(arg as *const u8),
        bindings::firstfetch_event_FIRSTFETCH_EXIT => Notice::Exit,
        #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
        bindings::firstfetch_event_FIRSTFETCH_PREPARE if arg != 0 => Notice::Tracer,
        #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
        bindings::firstfetch_event_FIRSTFETCH_PREPARE => Notice::Prepare,
        bindings::firstfetch_event_FIRSTFETCH_SECRET => {
            // The quick step begins only a scope that has no flags.
            let _ = log::with_log::<H, _>(&mut sessions, |_| Ok(()));
            Notice::Secret
        }
        bindings::firstfetch_event_FIRSTFETCH_MESSAGE => Notice::Message,
        // The quick step's record is sound only with this, so it is not left to `Hooks`.
        bindings::firstfetch_event_FIRSTFETCH_SHORT => {
            if let Some(mut session) = sessions.used() {
                session.shorten(arg);
            }
            return 0;
        }
        _ => return 0,
    };
    // To its caller, a refusal looks like a fault.
    match H::notice(notice, &mut sessions) {
        true => 0,
        false => EFAULT.to_errno(),
    }
}

#[cfg_attr(
    not(CONFIG_FIRSTFETCH_INSPECT),
    allow(dead_code, reason = "it has no such hook")
)]
unsafe extern "C" fn on_wrote<H: Hooks>(
    dst: usize,
    src: *const c_void,
    len: usize,
    task: *mut task_struct,
) {
    // SAFETY: These are the arguments of the hook, and `Hooks` can keep none of them.
    let (written, mut sessions) =
        unsafe { (Written::new(dst, src.cast(), len), Sessions::of(task)) };
    H::wrote(written, &mut sessions);
}

#[cfg_attr(
    not(CONFIG_FIRSTFETCH_INSPECT),
    allow(dead_code, reason = "it has no such hook")
)]
unsafe extern "C" fn on_holds<H: Hooks>(src: usize, len: usize, task: *mut task_struct) -> bool {
    // SAFETY: This is the argument of the hook, and `Hooks` cannot keep it.
    H::holds(UserAddr(src), len, &mut unsafe { Sessions::of(task) })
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

    /// Has the kernel call `H`.
    pub(crate) fn attach<H: Hooks>(&mut self) -> Result {
        let hooks = firstfetch_hooks {
            copy: Some(copy::copy::<H>),
            string: Some(string::string::<H>),
            word: Some(word::word::<H>),
            gather: Some(payload::gather::<H>),
            read: Some(on_read::<H>),
            event: Some(on_event::<H>),
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
            wrote: Some(on_wrote::<H>),
            #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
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
        #[cfg(mapped)]
        super::mapped::unwatch();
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

/// Has the kernel serve `monitors`, and tell of `writes`, or not. What is wanted comes before
/// `switch` is called, and what is not goes after it. May sleep.
pub(crate) fn request(monitors: bool, writes: bool, switch: impl FnOnce()) {
    // SAFETY: It only switches static keys.
    let request = |on| unsafe { c::ff_request(on, monitors, writes) };
    request(true);
    switch();
    request(false);
}

/// Has io_uring work on a copy of each SQE, or not.
pub(crate) fn set_enforcing(on: bool) {
    // SAFETY: It only stores a flag.
    unsafe { c::ff_set_enforcing(on) };
}

/// Whether the kernel was booted with `firstfetch=off`.
pub(crate) fn boot_off() -> bool {
    // SAFETY: It does not change after boot.
    unsafe { !bindings::firstfetch_allowed }
}
