// SPDX-License-Identifier: GPL-2.0

//! What a filter can have its target do before it notifies, to save round trips.

/// Part of a filter's result, for a listener that [takes hints](crate::Listener::take_hints).
///
/// A hint names one input by the indices of its arguments, from 0. The target fetches that input
/// before it notifies, and a fetch of the same address and length is then answered at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hint(u32);

impl Hint {
    const RUN: u32 = 0x8000;

    /// A buffer of at most [`FETCH_MAX`](crate::FETCH_MAX) bytes.
    pub const fn bytes(addr: u8, len: u8) -> Self {
        Self::input(0x100, addr, len)
    }

    /// An array of at most 8 iovecs, and the bytes of each.
    pub const fn iovec(addr: u8, count: u8) -> Self {
        Self::input(0x200, addr, count)
    }

    /// A string, with a limit of `PATH_MAX`.
    pub const fn path(addr: u8) -> Self {
        Self::input(0x300, addr, 0)
    }

    /// A structure of `size` bytes, if that is a multiple of 4 up to 60.
    pub const fn structure(addr: u8, size: usize) -> Option<Self> {
        match (size % 4, size / 4) {
            (0, words @ 1..16) => Some(Self(Self::input(0x400, addr, 0).0 | (words as u32) << 4)),
            _ => None,
        }
    }

    const fn input(kind: u32, addr: u8, len: u8) -> Self {
        assert!(addr < 6 && len < 6, "a call has six arguments");
        Self(kind | (len as u32) << 4 | addr as u32)
    }

    /// Lets the call run **without approval**, and notifies once it has a
    /// [result](crate::Notification::result). If the input cannot be fetched, or the target is
    /// under `PTRACE_SYSCALL`, the call is notified before it runs, as any other is.
    #[must_use]
    pub const fn run(self) -> Self {
        Self(self.0 | Self::RUN)
    }

    /// What the filter returns: `SECCOMP_RET_USER_NOTIF`, with this hint.
    pub const fn action(self) -> u32 {
        libc::SECCOMP_RET_USER_NOTIF | self.0
    }
}
