// SPDX-License-Identifier: GPL-2.0

//! Race-free inspection of system call arguments, for seccomp supervisors.
//!
//! A supervisor that reads a pointer argument through `/proc/PID/mem` cannot safely let the call
//! continue: the kernel reads the memory again, and by then it may have changed. Bytes read with
//! [`Notification::fetch`] or [`Notification::fetch_string`] are the bytes that the call will see.
//!
//! This needs a kernel with `inspect-hooks.patch` and the firstfetch module in `enforce` mode;
//! [`probe`] checks for both. `docs/inspection.md` lists what the promise does not cover.
//! [`run`] starts a command under a filter, and looks after its signals and orphans.
//!
//! ```no_run
//! use firstfetch_inspect::Listener;
//!
//! /// Serves a filter that notifies for `openat` on x86-64, and for nothing else.
//! fn serve(listener: &Listener) -> std::io::Result<()> {
//!     while let Some(call) = listener.receive()? {
//!         match call.fetch_string(call.args()[1], libc::PATH_MAX as usize) {
//!             Ok(path) if path.as_bytes() == b"/etc/hostname" => call.allow()?,
//!             // A failed fetch has fixed nothing, so it must not lead to `allow`.
//!             _ => call.deny(libc::EACCES)?,
//!         }
//!     }
//!     Ok(())
//! }
//! ```

#![warn(missing_docs)]

mod error;
mod hint;
mod listener;
mod notification;
mod probe;
mod signals;
mod stand_in;
mod sys;
mod wrapper;

pub use error::FetchError;
pub use hint::Hint;
pub use listener::Listener;
pub use notification::Notification;
pub use probe::probe;
pub use signals::{die_of, Signals};
pub use stand_in::{Relayed, StandIn};
pub use sys::FETCH_MAX;
pub use wrapper::{run, RunError};
