// SPDX-License-Identifier: GPL-2.0

//! Why a fetch failed.

use std::{error, fmt, io};

/// Why a fetch failed. The bytes are then not fixed, so a policy that needs them must deny.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FetchError {
    /// `EINVAL`: the kernel lacks `inspect-hooks.patch`. (The errno also stands for unknown flags
    /// and a length of zero, which this library never sends.)
    Unsupported,
    /// `EOPNOTSUPP`: the module is not loaded, or the call began while its mode was not `enforce`,
    /// or the call is in `exempt_syscalls`.
    Unprotected,
    /// `ENOENT`: the notification is stale. The target has died or left the call.
    Gone,
    /// `ESRCH`: the target was signalled or killed before it had served the request.
    TargetSignalled,
    /// `EINPROGRESS`: the notification has been answered, through another handle on the listener.
    Answered,
    /// `EPERM`: the caller has no `PTRACE_MODE_ATTACH_REALCREDS` access to the target.
    NoAccess,
    /// `EBUSY`: the target has yet to finish an earlier fetch for this notification.
    Busy,
    /// `EFAULT`: the target cannot read the range.
    BadAddress,
    /// `ENAMETOOLONG`: there is no NUL within the limit.
    Unterminated,
    /// `E2BIG`: the length exceeds [`FETCH_MAX`](crate::FETCH_MAX).
    TooLarge,
    /// `ENOMEM`: the call's cache cannot hold a copy of the bytes, or was lost when the module was
    /// reloaded.
    NotHeld,
    /// `EINTR`: the caller was signalled or stopped, whatever its `SA_RESTART`. This is the way
    /// out of a fetch that the target stalls. The notification can still be answered; another
    /// fetch is [`Busy`](Self::Busy) until the target has finished this one.
    Interrupted,
    /// Any other errno, such as `ENOTTY` from a descriptor that is not a listener.
    Other(i32),
}

impl FetchError {
    pub(crate) fn from_os(error: io::Error) -> Self {
        match error.raw_os_error().unwrap_or(libc::EIO) {
            libc::EINVAL => Self::Unsupported,
            libc::EOPNOTSUPP => Self::Unprotected,
            libc::ENOENT => Self::Gone,
            libc::ESRCH => Self::TargetSignalled,
            libc::EINPROGRESS => Self::Answered,
            libc::EPERM => Self::NoAccess,
            libc::EBUSY => Self::Busy,
            libc::EFAULT => Self::BadAddress,
            libc::ENAMETOOLONG => Self::Unterminated,
            libc::E2BIG => Self::TooLarge,
            libc::ENOMEM => Self::NotHeld,
            libc::EINTR => Self::Interrupted,
            errno => Self::Other(errno),
        }
    }
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsupported => "this kernel was built without inspect-hooks.patch",
            Self::Unprotected => {
                "the firstfetch module is not loaded, is not in enforce mode, or exempts the call"
            }
            Self::Gone => "the target has left the call",
            Self::TargetSignalled => "the target was signalled",
            Self::Answered => "the notification has already been answered",
            Self::NoAccess => "no ptrace access to the target",
            Self::Busy => "an earlier fetch is still pending",
            Self::BadAddress => "bad address",
            Self::Unterminated => "the string is too long",
            Self::TooLarge => "the range is too large for one fetch",
            Self::NotHeld => "the call's cache cannot hold the bytes",
            Self::Interrupted => "interrupted by a signal",
            Self::Other(errno) => return io::Error::from_raw_os_error(*errno).fmt(f),
        })
    }
}

impl error::Error for FetchError {}
