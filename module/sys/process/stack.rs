// SPDX-License-Identifier: GPL-2.0

//! Stack traces, and the symbols of their frames.

use core::fmt::{self, Display, Formatter};
use core::ptr;

use kernel::bindings;
use kernel::error::{to_result, Result};

use crate::sys::c;
use crate::sys::report::log::Escaped;

const FRAMES: usize = c::FF_STACK_FRAMES as usize;

/// Sets up the kernel's stack depot, if nobody has yet. May sleep.
pub(crate) fn prepare() -> Result {
    // SAFETY: It can be called any number of times.
    to_result(unsafe { c::ff_stack_prepare() })
}

/// Saves the current stack for good, and returns its handle: 0 if that failed.
pub(crate) fn save() -> u32 {
    // SAFETY: It checks that the depot is prepared, and allocates only where it may.
    unsafe { c::ff_stack_save() }
}

/// A copy of a stack.
pub(crate) struct Trace {
    frames: [usize; FRAMES],
    len: usize,
}

impl Trace {
    /// Empty for the handle 0.
    pub(crate) fn of(handle: u32) -> Self {
        let mut frames = [0; FRAMES];
        // SAFETY: It takes any handle, and writes at most `FRAMES` frames.
        let len = unsafe { c::ff_stack_fetch(handle, frames.as_mut_ptr()) };
        Self { frames, len }
    }

    /// The current stack, which is not saved.
    pub(crate) fn here() -> Self {
        let mut frames = [0; FRAMES];
        // SAFETY: It writes at most `FRAMES` frames, in any context.
        let len = unsafe { bindings::stack_trace_save(frames.as_mut_ptr(), c::FF_STACK_FRAMES, 0) }
            as usize;
        Self { frames, len }
    }

    /// The innermost comes first.
    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame> + '_ {
        self.frames.iter().take(self.len).map(|&addr| Frame(addr))
    }

    /// The frames in other modules: those built outside the kernel's tree, and then the rest.
    pub(crate) fn in_modules(&self) -> [FrameSet; 2] {
        let len = self.len.min(FRAMES);
        // SAFETY: It reads `len` addresses, which the array has, and only compares them.
        let found = unsafe { c::ff_modules_holding(self.frames.as_ptr(), len) };
        [FrameSet(found.outside), FrameSet(found.in_tree)]
    }
}

/// Some of the frames of a trace.
#[derive(Clone, Copy)]
pub(crate) struct FrameSet(u32);

impl FrameSet {
    pub(crate) fn has(self, index: usize) -> bool {
        self.0.wrapping_shr(index as u32) & 1 != 0
    }
}

/// A return address. It displays as `function+offset/size [module]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Frame(pub(crate) usize);

impl Frame {
    /// Stands for a stack that was not saved.
    pub(crate) const UNKNOWN: Self = Self(0);

    /// Whether it is in this module.
    pub(crate) fn is_ours(self) -> bool {
        // SAFETY: This module is live, and the address is only compared.
        unsafe { c::ff_module_holds(ptr::addr_of!(bindings::__this_module), false, self.0) }
    }

    /// Looks it up, which is slow.
    pub(crate) fn symbol(self) -> Symbol {
        let mut text = [0; SYMBOL_SIZE];
        // SAFETY: At most `text.len()` bytes are written. The format takes one address, and does
        // not follow it.
        unsafe {
            bindings::snprintf(
                text.as_mut_ptr(),
                text.len(),
                c"%pS".as_ptr().cast(),
                self.0,
            )
        };
        Symbol(text)
    }
}

impl Display for Frame {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Escaped(self.symbol().up_to(b"\0")).fmt(f)
    }
}

/// The longest name that kallsyms takes is 511 bytes. The offsets and the module come after it.
const SYMBOL_SIZE: usize = 512 + 96;

/// The text `function+offset/size [module]`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Symbol([u8; SYMBOL_SIZE]);

impl Symbol {
    /// The function alone.
    pub(crate) fn name(&self) -> &[u8] {
        self.up_to(b"+ \0")
    }

    /// `function+offset`.
    pub(crate) fn place(&self) -> &[u8] {
        self.up_to(b"/ \0")
    }

    /// `function+offset/size`.
    pub(crate) fn without_module(&self) -> &[u8] {
        self.up_to(b" \0")
    }

    /// Empty for the kernel's own code.
    pub(crate) fn module(&self) -> &[u8] {
        let mut parts = self.up_to(b"]\0").split(|&byte| byte == b'[');
        parts.nth(1).unwrap_or_default()
    }

    fn up_to(&self, ends: &[u8]) -> &[u8] {
        let mut parts = self.0.split(|byte| ends.iter().any(|end| end == byte));
        parts.next().unwrap_or_default()
    }
}
