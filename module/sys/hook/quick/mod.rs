// SPDX-License-Identifier: GPL-2.0

//! The quick steps, which the accessors jump to. They serve a fetch from the session's log, or
//! pass it on to the kernel's slow functions.
//!
//! A step ends by returning to the accessor, or by jumping to a function with the same arguments.
//! Each dearer case is a step of its own, so that a cheaper one saves no registers. The order is:
//!
//! 1. *Append* the fetch, if it plainly overlaps nothing.
//! 2. *Repeat* a record that is at hand, if user memory still agrees with it.
//! 3. *Search* all that has been fetched, make room in the log, and go back to one of those.
//!
//! The kernel's functions can sleep for longer than the module stays, so they must be reached by
//! jumps alone. `jumps.mk` fails the build if the compiler has made a call of one.
//!
//! # Safety
//!
//! The arguments of a step are those that the kernel gave to the hook of that kind, or describe the
//! rest of that read: `task` is the current one, `src` has been checked or masked, and `dst` has
//! room for `len` bytes. Only a string's `dst` can be null. One `Sessions` is used at a time.

#![allow(
    clippy::missing_safety_doc,
    reason = "every step has the contract above"
)]

pub(super) mod copy;
pub(crate) mod log;
pub(super) mod payload;
pub(super) mod string;
pub(super) mod word;

type Dst = *mut core::ffi::c_void;
type Src = *const core::ffi::c_void;
type Tsk = *mut kernel::bindings::task_struct;
