// SPDX-License-Identifier: GPL-2.0

//! What the kernel keeps for us in each task.

use core::ffi::{c_int, c_void};
use core::marker::PhantomData;
use core::ptr::NonNull;

use kernel::bindings::{firstfetch_task, FIRSTFETCH_STABLE};

use super::c;
use crate::engine::UserAddr;
use crate::settings::syscalls::{Caller, Syscall};

/// The current task's `struct firstfetch_task`, for as long as a hook runs.
///
/// No reference to the whole is ever made, since probes write the gate in it at any time.
///
/// # Invariants
///
/// It points to the current task's state, which only this hook uses, but for the gate.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Task<'hook>(NonNull<firstfetch_task>, PhantomData<&'hook ()>);

impl Task<'_> {
    /// # Safety
    ///
    /// The kernel has passed `task` to the hook that is running, and the result does not outlive it.
    #[inline(always)]
    pub(super) unsafe fn new(task: *mut firstfetch_task) -> Self {
        // SAFETY: The kernel passes a pointer into the current task.
        Self(unsafe { NonNull::new_unchecked(task) }, PhantomData)
    }

    /// The ticket of the innermost scope.
    #[inline(always)]
    pub(crate) fn ticket(self) -> u32 {
        // SAFETY: By the invariant. Any bits are a valid `u32`.
        unsafe { (*self.0.as_ptr()).scope.__bindgen_anon_1.ticket }
    }

    #[inline(always)]
    pub(crate) fn set_ticket(self, ticket: u32) {
        // SAFETY: By the invariant. The gate beside it is left alone.
        unsafe { (*self.0.as_ptr()).scope.__bindgen_anon_1.ticket = ticket };
    }

    #[inline(always)]
    fn payload(self) -> u64 {
        // SAFETY: By the invariant.
        unsafe { (*self.0.as_ptr()).payload }
    }

    /// The size of the payload that the copy in progress is part of, if its site declares one.
    #[inline(always)]
    pub(crate) fn payload_size(self) -> Option<u64> {
        let payload = self.payload();
        (payload != 0).then_some(payload & !(FIRSTFETCH_STABLE as u64))
    }

    /// Whether the destination of that copy can be pinned. A page that is mapped just for the
    /// copy cannot be replayed from at the same address.
    #[inline(always)]
    pub(super) fn payload_is_stable(self) -> bool {
        self.payload() & FIRSTFETCH_STABLE as u64 != 0
            && cfg!(not(CONFIG_DEBUG_KMAP_LOCAL_FORCE_MAP))
    }

    /// The number of the system call that was dispatched. It is -1 in a request, and in a call
    /// that is still with its monitors.
    #[inline(always)]
    pub(crate) fn nr(self) -> c_int {
        // SAFETY: By the invariant.
        unsafe { (*self.0.as_ptr()).nr }
    }

    /// Whether the handler of a probe is running, so that a read is its own and not the call's.
    #[inline(always)]
    pub(super) fn is_probing(self) -> bool {
        #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
        // SAFETY: By the invariant. A probe that comes meanwhile puts the count back.
        return unsafe { (*self.0.as_ptr()).probes } != 0;
        #[cfg(not(CONFIG_FIRSTFETCH_INSPECT))]
        false
    }

    pub(crate) fn caller(self) -> Caller {
        Caller(syscall(self.nr()))
    }

    /// The system call that the registers ask for, which a tracer can still rewrite.
    pub(crate) fn requested_syscall(self) -> Option<Syscall> {
        // SAFETY: It only reads the registers that the current task entered the kernel with.
        syscall(unsafe { c::ff_requested_syscall() })
    }

    /// Says whether an atomic copy can do without notice. The kernel takes that back if one fails.
    #[inline(always)]
    pub(crate) fn set_ready(self, ready: bool) {
        // SAFETY: By the invariant.
        unsafe { (*self.0.as_ptr()).ready = ready };
    }

    /// Where the kernel's last stream has got to.
    #[inline(always)]
    pub(super) fn streamed_to(self) -> UserAddr {
        // SAFETY: By the invariant.
        UserAddr(unsafe { (*self.0.as_ptr()).stream.next })
    }

    #[inline(always)]
    pub(super) fn set_stream(self, next: UserAddr, end: UserAddr) {
        // SAFETY: By the invariant.
        let stream = unsafe { &mut (*self.0.as_ptr()).stream };
        (stream.next, stream.end) = (next.0, end.0);
    }

    /// The pointer that the kernel keeps for the provider.
    #[inline(always)]
    pub(super) fn cache(self) -> *mut *mut c_void {
        // SAFETY: By the invariant the task is live. This only computes an address.
        unsafe { core::ptr::addr_of_mut!((*self.0.as_ptr()).cache) }
    }
}

fn syscall(nr: c_int) -> Option<Syscall> {
    // SAFETY: It only reads the current task's flags.
    Syscall::of(nr, unsafe { c::ff_in_compat_entry() })
}
