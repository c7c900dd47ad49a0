// SPDX-License-Identifier: GPL-2.0

//! A read of user memory, as it is asked for and as it ends.

#![forbid(unsafe_code)]

use super::addr::UserAddr;
use super::dest::Dest;
use super::host::{Origin, Purpose};

/// Where a fetch stops, short of its length. The byte it stops at is included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// Nowhere.
    End,
    /// At a zero byte.
    Zero,
    /// At a byte that is not zero.
    NonZero,
}

/// Who reads, and what for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// The kernel, which may interpret the bytes.
    Argument,
    /// The kernel, which only moves them, as part of a transfer of this size.
    Payload(u64),
    /// A monitor. What it is shown first is held as a copy, and a read of its own that fails
    /// leaves the operation alone.
    Supervisor,
    /// A monitor that may have interrupted the allocator. It gets new buffers only if that is
    /// [reentrant](super::Memory::is_reentrant), and never presses for them.
    Tracer,
}

impl Intent {
    /// Whether the read is no part of the operation that it looks at.
    pub fn is_monitor(self) -> bool {
        self.purpose() == Purpose::Monitor
    }

    pub(super) fn purpose(self) -> Purpose {
        match self {
            Self::Argument => Purpose::Argument,
            Self::Payload(_) => Purpose::Payload,
            Self::Supervisor | Self::Tracer => Purpose::Monitor,
        }
    }
}

/// One read of user memory.
pub struct Fetch<'a> {
    /// The first byte to read.
    pub addr: UserAddr,
    /// Where the bytes go. Its room is the most that is read.
    pub dest: Dest<'a>,
    /// Where to stop early.
    pub until: Until,
    /// Who reads, and what for.
    pub intent: Intent,
    /// The code that reads.
    pub origin: Origin,
    /// The bytes as they are now, if the caller has read them already into a register.
    pub sample: Option<&'a [u8]>,
}

/// How a fetch ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It read every byte.
    Done,
    /// It read the byte that it was to stop at.
    Found,
    /// It could not read or deliver the next byte. The caller can fault that in and try again.
    Fault,
    /// It must fail.
    Refused,
}

/// The result of a fetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// How many bytes were delivered.
    pub len: usize,
    /// Why there were no more.
    pub status: Status,
    /// It raised a [`DoubleFetch`](super::DoubleFetch).
    pub doubled: bool,
    /// It found that something had [changed](super::Change::Changed) since its first fetch.
    pub changed: bool,
    /// The kernel [read back](super::Change::ReadBack) what the operation had written.
    pub read_back: bool,
}

impl Outcome {
    /// For bytes that were not compared with anything.
    pub(super) fn plain(len: usize, status: Status) -> Self {
        Self {
            len,
            status,
            doubled: false,
            changed: false,
            read_back: false,
        }
    }
}
