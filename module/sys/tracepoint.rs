// SPDX-License-Identifier: GPL-2.0

//! The `firstfetch:double_fetch` tracepoint.

use core::ffi::c_int;
use core::fmt::Write;

use kernel::error::{to_result, Error, Result};

use super::c;
use super::stack::Frame;
use super::text::Text;
use crate::arch::syscalls::Caller;

/// The fields of one event.
pub(crate) struct Event {
    pub(crate) caller: Caller,
    pub(crate) addr: usize,
    pub(crate) len: usize,
    pub(crate) changed: bool,
    pub(crate) first: Frame,
    pub(crate) second: Frame,
}

impl Event {
    pub(crate) fn emit(&self) {
        let mut caller = Text::new([0; 16]);
        if write!(caller, "{}\0", self.caller).is_err() {
            return;
        }
        let (caller, first, second) = (caller.as_bytes().as_ptr(), self.first.0, self.second.0);
        // SAFETY: `caller` ends in a NUL and is copied. No address is followed.
        unsafe {
            c::ff_trace_double_fetch(caller, self.addr, self.len, self.changed, first, second)
        };
    }
}

/// Hears when the tracepoint is enabled or disabled.
pub(crate) trait Watcher {
    /// May sleep. An error keeps the tracepoint from being enabled.
    fn switched(enabled: bool) -> Result;
}

/// Keeps a [`Watcher`] informed. Dropping it waits for the last call.
pub(crate) struct Watch(());

impl Watch {
    /// Tells `W` at once if the tracepoint is enabled already. There is one watcher at a time.
    pub(crate) fn start<W: Watcher>() -> Result<Self> {
        extern "C" fn switched<W: Watcher>(enabled: bool) -> c_int {
            W::switched(enabled).map_or_else(Error::to_errno, |()| 0)
        }
        // SAFETY: The function is safe to call at any time, and stays as long as the tracepoint.
        to_result(unsafe { c::ff_tracepoint_watch(Some(switched::<W>)) })?;
        Ok(Self(()))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: Null is allowed, and cannot fail.
        unsafe { c::ff_tracepoint_watch(None) };
    }
}
