// SPDX-License-Identifier: GPL-2.0

//! The page through which the variants of a group agree on the time, with no call to the monitor.
//! `preload/clock.c` is the other side, and says how.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;

use nix::fcntl::{fcntl, FcntlArg, SealFlag};
use nix::sys::memfd::{memfd_create, MFdFlags};
use nix::sys::stat::fstat;

use crate::memory::PAGE;

/// No such file exists. The monitor answers the library's `openat` with a [`Clock`].
pub const CLOCK_PATH: &str = "/proc/lockstep/clock";
/// As the third argument of `clock_gettime`, which takes two: the call is the variant's own.
pub const UNSEEN: u32 = 0x4c53_434b;
/// Likewise: no variant goes on until all have come to the call.
pub const TOGETHER: u32 = UNSEEN + 1;

pub struct Clock(File);

impl Clock {
    pub fn new() -> io::Result<Self> {
        let flags = MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING;
        let file = File::from(memfd_create("lockstep-clock", flags)?);
        file.set_len(PAGE as u64)?;
        let seals = SealFlag::F_SEAL_GROW | SealFlag::F_SEAL_SHRINK | SealFlag::F_SEAL_SEAL;
        fcntl(&file, FcntlArg::F_ADD_SEALS(seals))?;
        Ok(Self(file))
    }

    pub fn is(&self, file: BorrowedFd<'_>) -> bool {
        let identity = |file| fstat(file).map(|it| (it.st_dev, it.st_ino));
        identity(file).is_ok_and(|found| Ok(found) == identity(self.as_fd()))
    }

    /// While this is on, each reading is a call that the monitor sees, at which a handler can run.
    pub fn call_back(&self, is_on: bool) -> io::Result<()> {
        self.0.write_all_at(&[is_on.into()], 0)
    }
}

impl AsFd for Clock {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
