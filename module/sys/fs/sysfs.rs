// SPDX-License-Identifier: GPL-2.0

//! Directories and files under `/sys/kernel`.

use core::ffi::{c_void, CStr};
use core::fmt::{self, Write};
use core::ptr::{self, NonNull};
use core::slice;

use kernel::bindings;
use kernel::error::{code::*, to_result, Result};
use kernel::page::PAGE_SIZE;

use crate::sys::c;
use crate::sys::report::text::Text;

/// The most that a file shows or takes. sysfs cuts a write at a page, and a shell may split one at
/// 4 KiB whatever the size of a page, so a write of that much may be only a part.
pub(crate) const MAX_TEXT: usize = 4095;
const _: () = assert!(MAX_TEXT < PAGE_SIZE);

/// A file that anyone can read.
pub(crate) trait File: Sync + 'static {
    /// Its permissions. One that can [store](Self::store) lets root write.
    const MODE: u16 = 0o444;

    fn show(&self, out: &mut impl Write) -> fmt::Result;

    fn store(&self, _text: &[u8]) -> Result {
        Err(EACCES)
    }
}

/// A directory. Dropping it removes its files, and waits for their readers and writers.
///
/// # Invariants
///
/// The pointer came from `kobject_create_and_add`, and is ours alone.
pub(crate) struct Directory(NonNull<bindings::kobject>);

// SAFETY: Any task may add to a directory or remove it.
unsafe impl Send for Directory {}
// SAFETY: A shared reference only serves to take a reference on the kobject, which is atomic.
unsafe impl Sync for Directory {}

impl Directory {
    /// Makes `name` in `parent`, or else in `/sys/kernel`.
    pub(crate) fn new(parent: Option<&Self>, name: &CStr) -> Result<Self> {
        // SAFETY: `kernel_kobj` is set at boot, and stays.
        let parent = parent.map_or(unsafe { bindings::kernel_kobj }, |it| it.0.as_ptr());
        // SAFETY: `parent` is a live directory, and `name` is a C string, which is copied.
        let directory = unsafe { bindings::kobject_create_and_add(name.as_ptr().cast(), parent) };
        // INVARIANT: It has just been made.
        NonNull::new(directory).map(Self).ok_or(ENOMEM)
    }

    pub(crate) fn add<F: File>(&mut self, name: &'static CStr, file: &'static F) -> Result {
        let (directory, name) = (self.0.as_ptr(), name.as_ptr().cast());
        let (data, show, store) = (ptr::from_ref(file).cast(), show::<F>, store::<F>);
        // SAFETY: The directory is live. `name` and `file` are static, and both functions take an
        // `F`.
        to_result(unsafe {
            c::ff_sysfs_add(directory, name, F::MODE, data, Some(show), Some(store))
        })
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // SAFETY: The directory is ours, and is not used again.
        unsafe {
            bindings::kobject_del(self.0.as_ptr());
            bindings::kobject_put(self.0.as_ptr());
        }
    }
}

/// # Safety
///
/// `data` is a `&'static F`, and `page` a zeroed page that nothing else uses.
unsafe extern "C" fn show<F: File>(data: *const c_void, page: *mut u8) -> isize {
    // SAFETY: `data` is an `F` that is never freed.
    let file = unsafe { &*data.cast::<F>() };
    // SAFETY: The page is initialised, ours, and longer than this.
    let mut text = Text::new(unsafe { slice::from_raw_parts_mut(page, MAX_TEXT) });
    match file.show(&mut text) {
        Ok(()) => text.as_bytes().len() as isize,
        Err(fmt::Error) => EFBIG.to_errno() as isize,
    }
}

/// # Safety
///
/// `data` is a `&'static F`, and `text` has `len` bytes that do not change.
unsafe extern "C" fn store<F: File>(data: *const c_void, text: *const u8, len: usize) -> isize {
    // SAFETY: `data` is an `F` that is never freed.
    let file = unsafe { &*data.cast::<F>() };
    // SAFETY: This is sysfs's own copy of what was written, which outlasts the call.
    match file.store(unsafe { slice::from_raw_parts(text, len) }) {
        Ok(()) => len as isize,
        Err(error) => error.to_errno() as isize,
    }
}
