// SPDX-License-Identifier: GPL-2.0

//! The C that the module calls: the kernel's, and that in `glue/`.

use core::ffi::{c_int, c_uint, c_void};

use kernel::ffi::c_char;

use crate::abi::{ReadResult, Task};
use crate::engine::UserAddr;
use crate::stats::Counters;

extern "C" {
    /// The kernel was booted with `firstfetch=off`. Constant after boot.
    pub(crate) static firstfetch_boot_off: bool;
    /// Waits until no task runs a hook or refers to a context.
    pub(crate) fn firstfetch_detach();
    pub(crate) fn vfree(memory: *mut c_void);
    pub(crate) fn stack_depot_init() -> c_int;
    pub(crate) fn stack_depot_fetch(handle: u32, frames: *mut *const usize) -> c_uint;

    /// Passes each parameter that was given to `firstfetch_set_parameter`.
    pub(crate) fn ff_apply_parameters() -> c_int;
    pub(crate) fn ff_create_files() -> c_int;
    /// Waits for readers and writers.
    pub(crate) fn ff_remove_files();

    /// Per-CPU: an offset from `%gs`, not an address.
    pub(crate) static ff_counters: Counters;
    /// `name` outlives the cache.
    pub(crate) fn ff_slab_create(name: *const c_char, size: c_uint) -> *mut c_void;
    pub(crate) fn ff_slab_destroy(slab: *mut c_void);
    /// Sleeps only if [`ff_may_sleep`].
    pub(crate) fn ff_slab_alloc(slab: *mut c_void) -> *mut u8;
    pub(crate) fn ff_slab_free(slab: *mut c_void, buffer: *mut u8);
    pub(crate) fn ff_may_sleep() -> bool;
    pub(crate) fn ff_get_page(byte: *const u8);
    pub(crate) fn ff_put_page(byte: *const u8);
    pub(crate) fn ff_page_address(page: *mut c_void) -> *const u8;
    pub(crate) fn ff_vzalloc(size: usize) -> *mut c_void;

    pub(crate) fn ff_attach() -> c_int;
    /// Makes new scopes start with `ticket`, or not at all. May sleep.
    pub(crate) fn ff_publish(ticket: u32, open: bool);
    /// Takes a reference on the module, unless it is being unloaded.
    pub(crate) fn ff_hold_module() -> bool;
    pub(crate) fn ff_in_ia32_syscall() -> bool;
    /// The call number in the registers, which a tracer can still rewrite.
    pub(crate) fn ff_requested_syscall() -> c_int;
    /// Returns the pid.
    pub(crate) fn ff_task_name(name: &mut [u8; 16]) -> c_int;
    pub(crate) fn ff_lock_settings();
    pub(crate) fn ff_unlock_settings();
    pub(crate) fn ff_spin_lock(lock: c_uint) -> usize;
    pub(crate) fn ff_spin_unlock(lock: c_uint, flags: usize);
    /// Whether another message may be printed.
    pub(crate) fn ff_ratelimit(limit: c_uint) -> bool;

    /// Returns a stack depot handle, or 0. The depot must be initialised.
    pub(crate) fn ff_save_stack() -> u32;
    pub(crate) fn ff_is_own_code(addr: usize) -> bool;
    pub(crate) fn ff_trace_double_fetch(
        syscall: *const c_char,
        addr: usize,
        len: usize,
        changed: bool,
        first: usize,
        second: usize,
    );

    /// Returns how many bytes were resident and read.
    pub(crate) fn ff_read(dst: *mut u8, src: usize, len: usize) -> usize;
    /// Reads each byte once, into a claimed `slot` and into `dst`. A short read
    /// ends in `firstfetch_on_fault`.
    pub(crate) fn ff_read_twice(
        dst: *mut u8,
        src: usize,
        len: usize,
        task: *mut Task,
        slot: *mut u8,
    ) -> ReadResult;
    /// The same up to a NUL, but it only stores where it stopped in `end`.
    pub(crate) fn ff_read_string_twice(
        dst: *mut u8,
        src: usize,
        len: usize,
        slot: *mut u8,
        end: &mut UserAddr,
    ) -> ReadResult;
}
