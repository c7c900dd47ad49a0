// SPDX-License-Identifier: GPL-2.0

//! The tracepoints: `firstfetch:double_fetch` and `firstfetch:incident`.

use core::ffi::{c_int, CStr};
use core::fmt::Write;

use kernel::error::{to_result, Error, Result};

use super::text::Text;
use crate::settings::syscalls::Caller;
use crate::sys::c;
use crate::sys::process::stack::Frame;

/// The fields of one event.
pub(crate) struct Event {
    pub(crate) kind: &'static CStr,
    /// Empty unless it is a refusal, which is an incident but no double fetch.
    pub(crate) why: &'static CStr,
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
        let event = c::ff_event {
            kind: self.kind.as_ptr().cast(),
            syscall: caller.as_bytes().as_ptr().cast(),
            why: self.why.as_ptr().cast(),
            addr: self.addr,
            len: self.len,
            first: self.first.0,
            second: self.second.0,
            changed: self.changed,
        };
        // SAFETY: It copies the strings, each of which ends in a NUL, and follows no other address.
        unsafe { c::ff_trace(&event) };
    }
}

/// Hears when the first tracepoint is enabled, or the last one disabled.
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
