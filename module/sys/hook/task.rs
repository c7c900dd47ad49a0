// SPDX-License-Identifier: GPL-2.0

//! What the kernel keeps for us in each task.

use core::ffi::{c_int, c_void};
use core::marker::PhantomData;
use core::ops::BitOr;
use core::ptr::{addr_of_mut, NonNull};
use core::sync::atomic::{compiler_fence, Ordering::SeqCst};

use kernel::bindings::{self, firstfetch_scope__bindgen_ty_1 as RawScope, task_struct};

use crate::engine::Purpose;
use crate::settings::syscalls::{Caller, Syscall};
use crate::sys::c;

/// The depth at which the kernel stops counting nested scopes.
pub(crate) const MAX_DEPTH: u8 = bindings::FIRSTFETCH_MAX_DEPTH as u8;

/// What has become of a scope. It opens with none of these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Flags(pub(crate) u8);

impl Flags {
    pub(crate) const NONE: Self = Self(0);
    /// The session at this depth holds this scope's fetches.
    pub(crate) const USED: Self = Self(bindings::FIRSTFETCH_USED as u8);
    /// We want to hear before an atomic copy is tried.
    pub(crate) const NEEDY: Self = Self(bindings::FIRSTFETCH_NEEDY as u8);
    /// We want to hear when the scope ends.
    pub(crate) const CLEANUP: Self = Self(bindings::FIRSTFETCH_CLEANUP as u8);
    /// Its settings have been looked up, and are with its session.
    pub(crate) const SETTLED: Self = Self(0x10);
    /// What it held is wiped as it ends.
    pub(crate) const SECRET: Self = Self(0x20);
    /// It runs unprotected.
    pub(crate) const EXEMPT: Self = Self(0x40);

    /// Whether any of `flags` is set.
    pub(crate) fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }
}

#[cfg(CONFIG_FIRSTFETCH_INSPECT)]
impl Flags {
    /// There was a tracer as the scope opened, or one has read since.
    pub(crate) const TRACED: Self = Self(bindings::FIRSTFETCH_TRACED as u8);
    /// A supervisor relies on what the scope holds.
    pub(crate) const VOUCHED: Self = Self(bindings::FIRSTFETCH_VOUCHED as u8);
}

#[cfg(not(CONFIG_FIRSTFETCH_INSPECT))]
impl Flags {
    pub(crate) const TRACED: Self = Self::NONE;
    pub(crate) const VOUCHED: Self = Self::NONE;
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, flags: Self) -> Self {
        Self(self.0 | flags.0)
    }
}

/// The current task, for as long as a hook runs.
///
/// No reference to its scope is ever made, since probes write the gate in it at any time.
///
/// # Invariants
///
/// It points to the current task. Only this hook uses its `firstfetch`, but for the gate.
#[derive(Clone, Copy)]
pub(crate) struct Task<'hook>(NonNull<task_struct>, PhantomData<&'hook ()>);

impl Task<'_> {
    /// # Safety
    ///
    /// The kernel has passed `task` to the hook that is running, and the result does not outlive it.
    pub(super) unsafe fn new(task: *mut task_struct) -> Self {
        // SAFETY: The kernel passes the current task.
        Self(unsafe { NonNull::new_unchecked(task) }, PhantomData)
    }

    fn scope(self) -> *mut RawScope {
        // SAFETY: By the invariant the task is live. This only computes an address.
        unsafe { addr_of_mut!((*self.0.as_ptr()).firstfetch.scope).cast() }
    }

    pub(crate) fn flags(self) -> Flags {
        // SAFETY: By the invariant.
        Flags(unsafe { (*self.scope()).flags })
    }

    pub(crate) fn set(self, flags: Flags) {
        // SAFETY: By the invariant.
        unsafe { (*self.scope()).flags |= flags.0 };
    }

    pub(crate) fn clear(self, flags: Flags) {
        // SAFETY: By the invariant.
        unsafe { (*self.scope()).flags &= !flags.0 };
    }

    /// How many scopes that have fetched enclose this one, up to [`MAX_DEPTH`].
    pub(crate) fn depth(self) -> u8 {
        // SAFETY: By the invariant.
        unsafe { (*self.scope()).depth }
    }

    /// The number of the system call that was dispatched. It is -1 in a request, and in a call
    /// that is still with its monitors.
    pub(crate) fn nr(self) -> c_int {
        // SAFETY: By the invariant.
        unsafe { (*self.scope()).nr }
    }

    /// Ends a quick step.
    ///
    /// # Safety
    ///
    /// The hook uses neither the task nor a session again.
    pub(super) unsafe fn open_gate(self) {
        compiler_fence(SeqCst);
        // SAFETY: By the invariant. A probe that changes the gate meanwhile puts it back.
        unsafe {
            addr_of_mut!((*self.scope()).gate).write_volatile(bindings::FIRSTFETCH_OPEN as u8)
        };
    }

    /// Tells the slow function that a quick step is about to jump to that its first page is absent.
    pub(super) fn note_fault(self) {
        // SAFETY: By the invariant. A probe that changes the gate meanwhile puts it back.
        unsafe { (*self.scope()).gate |= bindings::FIRSTFETCH_FAULTED as u8 };
    }

    /// Runs `read` between `pagefault_disable()` and `pagefault_enable()`.
    #[inline(always)]
    pub(super) fn without_faults<R>(self, read: impl FnOnce() -> R) -> R {
        self.add_to_fault_count(1);
        let result = read();
        self.add_to_fault_count(-1);
        result
    }

    #[inline(always)]
    fn add_to_fault_count(self, amount: c_int) {
        compiler_fence(SeqCst);
        // SAFETY: Only this task changes its count, and an interrupt puts it back.
        unsafe {
            let count = addr_of_mut!((*self.0.as_ptr()).pagefault_disabled);
            *count = (*count).wrapping_add(amount);
        }
        compiler_fence(SeqCst);
    }

    fn mark(self) -> u64 {
        // SAFETY: By the invariant.
        unsafe { (*self.0.as_ptr()).firstfetch.payload }
    }

    /// What the copy in progress is for.
    pub(super) fn purpose(self) -> Purpose {
        match self.mark() {
            0 => Purpose::Argument,
            _ => Purpose::Payload,
        }
    }

    /// The size of the payload that it is part of, and whether its destination can be pinned. A
    /// page that is mapped just for the copy cannot be replayed from at the same address.
    pub(super) fn payload(self) -> (u64, bool) {
        const STABLE: u64 = bindings::FIRSTFETCH_STABLE as u64;
        let can_pin = cfg!(not(CONFIG_DEBUG_KMAP_LOCAL_FORCE_MAP));
        (self.mark() & !STABLE, self.mark() & STABLE != 0 && can_pin)
    }

    /// Whether the handler of a probe is running, so that a read is its own and not the call's.
    pub(super) fn is_probing(self) -> bool {
        #[cfg(CONFIG_FIRSTFETCH_INSPECT)]
        // SAFETY: By the invariant. A probe that comes meanwhile puts the count back.
        return unsafe { (*self.0.as_ptr()).firstfetch.probes } != 0;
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

    /// The pointers that the kernel keeps for the provider, one for each depth up to [`MAX_DEPTH`].
    pub(super) fn caches(self) -> *mut *mut c_void {
        // SAFETY: By the invariant the task is live. This only computes an address.
        unsafe { addr_of_mut!((*self.0.as_ptr()).firstfetch.cache).cast() }
    }
}

pub(super) fn syscall(nr: c_int) -> Option<Syscall> {
    // SAFETY: It only reads the current task's flags.
    Syscall::of(nr, unsafe { c::ff_in_compat_entry() })
}
