// SPDX-License-Identifier: GPL-2.0

//! Why the task that serves a process cannot go on.

use std::io;

use nix::errno::Errno;

use crate::report::Stop;

pub type Result<T> = std::result::Result<T, Halt>;

pub enum Halt {
    /// The process has ended, or has been killed and is about to.
    Gone,
    /// The rest of its group has no more use for the process.
    Abandoned,
    /// Its group has diverged.
    Alarm,
    /// The whole run must end.
    Stop(Box<Stop>),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(Box::new(stop))
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            // From ptrace and pidfds; from /proc and seccomp.
            Some(libc::ESRCH | libc::ENOENT) => Self::Gone,
            _ => Stop::Failed(error).into(),
        }
    }
}

impl From<Errno> for Halt {
    fn from(errno: Errno) -> Self {
        io::Error::from(errno).into()
    }
}
