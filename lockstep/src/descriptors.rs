// SPDX-License-Identifier: GPL-2.0

//! Lending the leader's descriptors to a follower, for a call that it makes itself.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{fcntl, FcntlArg};
use nix::unistd::Pid;

use crate::halt::Result;
use crate::mailbox::Call;
use crate::sys;

/// A copy of one of a process's descriptors, in a form that seccomp can hand on.
pub fn copy(pidfd: &OwnedFd, fd: RawFd) -> Result<Option<OwnedFd>> {
    let copy = match sys::pidfd_getfd(pidfd.as_fd(), fd) {
        Err(Errno::EBADF) => return Ok(None),
        copy => copy?,
    };
    if fcntl(&copy, FcntlArg::F_GETFL)? & libc::O_PATH == 0 {
        return Ok(Some(copy));
    }
    let path = format!("/proc/self/fd/{}", copy.as_raw_fd());
    let is_plain = is_file_or_directory(&path);
    Ok(is_plain
        .then(|| File::open(path).ok())
        .flatten()
        .map(Into::into))
}

fn is_file_or_directory(path: &str) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() || it.is_dir())
}

/// Copies of the leader's descriptors, by their numbers there.
#[derive(Default)]
pub struct Loan(Vec<(RawFd, OwnedFd)>);

impl Loan {
    pub fn of(leader: Pid, fds: impl IntoIterator<Item = RawFd>) -> Result<Self> {
        let (pidfd, mut copies) = (sys::pidfd_open(leader)?, Vec::new());
        for fd in fds {
            copies.extend(copy(&pidfd, fd)?.map(|file| (fd, file)));
        }
        Ok(Self(copies))
    }

    /// All that a path could lead through. Symbolic links and a script's first line can name
    /// `/proc/self/fd`, so the path itself does not say which.
    pub fn for_path(leader: Pid) -> Result<Self> {
        let directory = format!("/proc/{leader}/fd");
        let numbers = fs::read_dir(&directory)?.flatten();
        let numbers = numbers.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let is_wanted = |fd: &RawFd| is_file_or_directory(&format!("{directory}/{fd}"));
        Self::of(leader, numbers.filter(is_wanted))
    }

    pub fn first(&self) -> Option<BorrowedFd<'_>> {
        self.0.first().map(|(_, file)| file.as_fd())
    }

    /// The kernel runs a script through a descriptor only if that stays open on exec.
    pub fn lend(&self, call: &Call) -> Result<()> {
        self.for_each(|fd, file| call.add_inherited_fd(file, Some(fd)))
    }

    /// Puts `blank` in each file's place. That takes no call of the follower's, as closing would.
    pub fn recall(&self, call: &Call, blank: BorrowedFd<'_>) -> Result<()> {
        self.for_each(|fd, _| call.add_fd(blank, Some(fd)))
    }

    fn for_each(
        &self,
        add: impl Fn(RawFd, BorrowedFd<'_>) -> std::io::Result<RawFd>,
    ) -> Result<()> {
        for (fd, file) in &self.0 {
            match add(*fd, file.as_fd()) {
                // The limit on descriptors has been lowered. If the call needs this one, it fails.
                Err(error) if error.raw_os_error() == Some(libc::EBADF) => {}
                added => drop(added?),
            }
        }
        Ok(())
    }
}
