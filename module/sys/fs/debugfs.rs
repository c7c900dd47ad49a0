// SPDX-License-Identifier: GPL-2.0

//! A directory of tables in debugfs.

use core::ffi::{c_void, CStr};
use core::fmt::Arguments;
use core::{mem, ptr};

use kernel::bindings;

use crate::sys::c;

/// Where the lines of a table go.
///
/// # Invariants
///
/// The file is being shown by this task, for as long as the value lives.
pub(crate) struct Lines(*mut bindings::seq_file);

impl Lines {
    /// Adds a line. Never sleeps.
    pub(crate) fn line(&self, text: Arguments<'_>) {
        let text = ptr::from_ref(&text).cast::<c_void>();
        // SAFETY: The file is being shown by us, and `%pA` takes a pointer to `Arguments`.
        unsafe { bindings::seq_printf(self.0, c"%pA\n".as_ptr().cast(), text) };
    }
}

/// A directory at the top of debugfs, or nothing if the kernel has that switched off. Dropping it
/// removes its files, and waits for their readers.
///
/// # Invariants
///
/// The pointer came from `ff_debugfs_create`, and is ours alone.
pub(crate) struct Directory(*mut bindings::dentry);

// SAFETY: Any task may add to a directory or remove it.
unsafe impl Send for Directory {}
// SAFETY: A shared reference allows nothing.
unsafe impl Sync for Directory {}

impl Directory {
    pub(crate) fn new(name: &CStr) -> Self {
        // SAFETY: `name` is a C string, which is copied.
        // INVARIANT: The directory has just been made.
        Self(unsafe { c::ff_debugfs_create(name.as_ptr().cast()) })
    }

    /// Adds a file of lines, which only root can read.
    pub(crate) fn add(&mut self, name: &CStr, show: fn(&Lines)) {
        // SAFETY: The directory is live or an error pointer, and the name is a C string.
        unsafe { c::ff_debugfs_add(self.0, name.as_ptr().cast(), show as *mut c_void, false) };
    }

    /// Adds a file that calls `act` when root writes to it. That may sleep.
    pub(crate) fn add_action(&mut self, name: &CStr, act: fn()) {
        // SAFETY: The directory is live or an error pointer, and the name is a C string.
        unsafe { c::ff_debugfs_add(self.0, name.as_ptr().cast(), act as *mut c_void, true) };
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // SAFETY: The directory is ours, and is not used again.
        unsafe { c::ff_debugfs_remove(self.0) };
    }
}

/// # Safety
///
/// The calling task is showing `file`, which was [added](Directory::add) with `show`.
#[no_mangle]
unsafe extern "C" fn ff_show_table(show: *mut c_void, file: *mut bindings::seq_file) {
    // SAFETY: By the contract, this is the function's own type.
    let show = unsafe { mem::transmute::<*mut c_void, fn(&Lines)>(show) };
    // INVARIANT: The value does not outlive this call.
    show(&Lines(file));
}

/// # Safety
///
/// A file was [added](Directory::add_action) with `act`.
#[no_mangle]
unsafe extern "C" fn ff_act(act: *mut c_void) {
    // SAFETY: By the contract, this is the function's own type.
    unsafe { mem::transmute::<*mut c_void, fn()>(act)() };
}
