// SPDX-License-Identifier: GPL-2.0

//! The kernel, behind safe wrappers. All FFI is here, and every C type comes from bindgen.

// Linux 7.3 wants its `CStrExt` in place of `CStr::as_ptr().cast()`, and 6.12 has none.
#![cfg_attr(not(linux_6), allow(clippy::disallowed_methods))]

mod c;

pub(crate) mod clock;
pub(crate) mod fs;
pub(crate) mod hook;
pub(crate) mod loader;
pub(crate) mod mem;
pub(crate) mod process;
pub(crate) mod report;
pub(crate) mod sync;
