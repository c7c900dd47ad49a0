// SPDX-License-Identifier: GPL-2.0

//! A directory of tables in debugfs.

use core::ffi::{c_void, CStr};
use core::fmt::Arguments;
use core::ptr;

use kernel::bindings;

use crate::sys::c;

/// A file of lines, which only root can read.
pub(crate) trait Table {
    const NAME: &'static CStr;

    fn show(out: &Lines);
}

/// A file that does something when root writes to it.
pub(crate) trait Action {
    const NAME: &'static CStr;

    /// May sleep.
    fn act();
}

/// Where the lines of a [`Table`] go.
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

    pub(crate) fn add<T: Table>(&mut self) {
        // SAFETY: The directory is live or an error pointer, and the name is a C string.
        unsafe { c::ff_debugfs_add(self.0, T::NAME.as_ptr().cast(), Some(show::<T>)) };
    }

    pub(crate) fn add_action<A: Action>(&mut self) {
        extern "C" fn act<A: Action>() {
            A::act();
        }
        // SAFETY: The directory is live or an error pointer, and the name is a C string.
        unsafe { c::ff_debugfs_add_action(self.0, A::NAME.as_ptr().cast(), Some(act::<A>)) };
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
/// The calling task is showing `file`.
unsafe extern "C" fn show<T: Table>(file: *mut bindings::seq_file) {
    // INVARIANT: The value does not outlive this call.
    T::show(&Lines(file));
}
