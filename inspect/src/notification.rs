// SPDX-License-Identifier: GPL-2.0

//! One blocked system call: its registers, its memory and its answer.

use std::ffi::CString;
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};

use crate::error::FetchError;
use crate::sys::{self, FETCH_MAX};

/// The largest value that the C library takes for an errno.
const MAX_ERRNO: i32 = 4095;

/// A system call that waits for its supervisor. Dropping it unanswered denies it with `EPERM`.
#[derive(Debug)]
pub struct Notification<'a> {
    listener: BorrowedFd<'a>,
    id: u64,
    pid: u32,
    arch: u32,
    syscall: i32,
    args: [u64; 6],
    flags: u32,
    result: i64,
}

impl<'a> Notification<'a> {
    pub(crate) fn new(listener: BorrowedFd<'a>, raw: libc::seccomp_notif) -> Self {
        Self {
            listener,
            id: raw.id,
            pid: raw.pid,
            arch: raw.data.arch,
            syscall: raw.data.nr,
            args: raw.data.args,
            flags: raw.flags,
            result: raw.data.instruction_pointer as i64,
        }
    }

    /// The kernel's name for this notification, for use with the listener's other ioctls.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The target's thread ID, or 0 if it is outside the supervisor's PID namespace.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The call's `AUDIT_ARCH_*` value, on which its number and its structures depend.
    pub fn arch(&self) -> u32 {
        self.arch
    }

    /// The call's number.
    pub fn syscall(&self) -> libc::c_long {
        self.syscall.into()
    }

    /// The call's arguments. These are whole registers: truncate each as the kernel does.
    pub fn args(&self) -> [u64; 6] {
        self.args
    }

    /// What the call has returned, if it has run: after [`allow_and_watch`](Self::allow_and_watch)
    /// or [`Hint::run`](crate::Hint::run). That may be a code by which the kernel restarts it, such
    /// as -512. Any answer now lets the target go on, and only a hinted input can be fetched.
    pub fn result(&self) -> Option<i64> {
        (self.flags & sys::NOTIF_RETURNED != 0).then_some(self.result)
    }

    /// Whether a signal was pending when the call returned.
    pub fn is_signalled(&self) -> bool {
        self.flags & sys::NOTIF_SIGNALLED != 0
    }

    /// Fills `buf` from `addr` in the target, and fixes those bytes for the rest of the call.
    ///
    /// The target does the reading, so this waits for as long as its page faults take. An empty
    /// `buf` succeeds without asking the kernel.
    ///
    /// # Errors
    ///
    /// See [`FetchError`]. There are no short reads.
    pub fn fetch(&self, addr: u64, buf: &mut [u8]) -> Result<(), FetchError> {
        if !buf.is_empty() {
            // SAFETY: The layouts are the same, and a fetch stores only initialised bytes.
            let buf = unsafe { &mut *(std::ptr::from_mut(buf) as *mut [MaybeUninit<u8>]) };
            sys::fetch(self.listener, self.id, addr, buf, 0).map_err(FetchError::from_os)?;
        }
        Ok(())
    }

    /// Like [`fetch`](Self::fetch), but appends `len` bytes to `bytes`.
    ///
    /// # Errors
    ///
    /// See [`FetchError`]. Nothing is appended then.
    pub fn fetch_onto(&self, addr: u64, len: usize, bytes: &mut Vec<u8>) -> Result<(), FetchError> {
        match len {
            0 => Ok(()),
            _ => self.append(addr, len, 0, bytes),
        }
    }

    fn append(
        &self,
        addr: u64,
        len: usize,
        flags: u32,
        to: &mut Vec<u8>,
    ) -> Result<(), FetchError> {
        if len > FETCH_MAX {
            return Err(FetchError::TooLarge);
        }
        to.reserve(len);
        let room = &mut to.spare_capacity_mut()[..len];
        let stored = sys::fetch(self.listener, self.id, addr, room, flags);
        let stored = stored.map_err(FetchError::from_os)?.min(len);
        // SAFETY: The kernel has initialised that many bytes of the spare capacity.
        unsafe { to.set_len(to.len() + stored) };
        Ok(())
    }

    /// Like [`fetch`](Self::fetch), for a string that takes at most `limit` bytes with its NUL.
    ///
    /// # Errors
    ///
    /// See [`FetchError`]. A longer string is an error, and is never truncated.
    pub fn fetch_string(&self, addr: u64, limit: usize) -> Result<CString, FetchError> {
        if limit == 0 {
            return Err(FetchError::Unterminated);
        }
        let mut bytes = Vec::new();
        self.append(addr, limit, sys::FETCH_FLAG_STRING, &mut bytes)?;
        CString::from_vec_with_nul(bytes).map_err(|_| FetchError::Other(libc::EPROTO))
    }

    /// Lets the call continue (`SECCOMP_USER_NOTIF_FLAG_CONTINUE`). It will see the bytes that
    /// were fetched; all other memory can still change.
    ///
    /// # Errors
    ///
    /// `EINPROGRESS` if the call has been answered through another handle. A target that has gone
    /// needs no answer, so `ENOENT` counts as success.
    pub fn allow(self) -> io::Result<()> {
        ManuallyDrop::new(self).answer(0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32)
    }

    /// Like [`allow`](Self::allow), and has the call notified again once it has a
    /// [`result`](Self::result). That does not happen if the target ends in the call.
    ///
    /// # Errors
    ///
    /// As for [`allow`](Self::allow). Also `EINVAL`, and the call is denied, if the kernel lacks this.
    pub fn allow_and_watch(self) -> io::Result<()> {
        self.answer(
            0,
            libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 | sys::FLAG_RETURN,
        )?;
        std::mem::forget(self);
        Ok(())
    }

    /// Makes the call fail with `errno`, without running it.
    ///
    /// # Errors
    ///
    /// As for [`allow`](Self::allow). Also `EINVAL` if `errno` is not in 1..=4095, which the target
    /// would take for success; the call is then denied with `EPERM`.
    pub fn deny(self, errno: i32) -> io::Result<()> {
        if !(1..=MAX_ERRNO).contains(&errno) {
            return Err(io::Error::from_raw_os_error(libc::EINVAL));
        }
        ManuallyDrop::new(self).answer(-i64::from(errno), 0)
    }

    /// Makes the call return `value`, without running it. As from the kernel, a value from -4095
    /// to -1 is an error.
    ///
    /// # Errors
    ///
    /// As for [`allow`](Self::allow).
    pub fn reply(self, value: i64) -> io::Result<()> {
        ManuallyDrop::new(self).answer(value, 0)
    }

    /// Gives the target a copy of `file` that is closed on exec, and returns its number there. That
    /// is the lowest free number, or `at`, in place of whatever had it. The call goes on waiting.
    ///
    /// # Errors
    ///
    /// Those of `SECCOMP_IOCTL_NOTIF_ADDFD`: chiefly `ENOENT` or `ESRCH` if the target has gone,
    /// `EMFILE`, and `EBADF` if `at` is past the target's limit or `file` was opened with `O_PATH`.
    pub fn add_fd(&self, file: BorrowedFd<'_>, at: Option<RawFd>) -> io::Result<RawFd> {
        self.install(file, at, libc::O_CLOEXEC)
    }

    /// Like [`add_fd`](Self::add_fd), but the copy stays open on exec.
    ///
    /// # Errors
    ///
    /// As for [`add_fd`](Self::add_fd).
    pub fn add_inherited_fd(&self, file: BorrowedFd<'_>, at: Option<RawFd>) -> io::Result<RawFd> {
        self.install(file, at, 0)
    }

    fn install(&self, file: BorrowedFd<'_>, at: Option<RawFd>, flags: i32) -> io::Result<RawFd> {
        let request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: at.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd() as u32,
            newfd: at.unwrap_or(0) as u32,
            newfd_flags: flags as u32,
        };
        sys::restarting(|| sys::add_fd(self.listener, &request))
    }

    fn answer(&self, value: i64, flags: u32) -> io::Result<()> {
        let is_error = (-i64::from(MAX_ERRNO)..0).contains(&value);
        let (val, error) = if is_error {
            (0, value as i32)
        } else {
            (value, 0)
        };
        let response = libc::seccomp_notif_resp {
            id: self.id,
            val,
            error,
            flags,
        };
        match sys::restarting(|| sys::send(self.listener, &response)) {
            Err(error) if error.raw_os_error() == Some(libc::ENOENT) => Ok(()),
            result => result,
        }
    }
}

impl Drop for Notification<'_> {
    fn drop(&mut self) {
        // This fails only if the target is no longer waiting for an answer.
        let _ = self.answer(-i64::from(libc::EPERM), 0);
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsFd;

    use super::*;

    /// Every ioctl on this fails with `ENOTTY`, which shows that a request was sent.
    fn not_a_listener(file: &File) -> Notification<'_> {
        Notification {
            listener: file.as_fd(),
            id: 0,
            pid: 0,
            arch: 0,
            syscall: 0,
            args: [0; 6],
            flags: 0,
            result: 0,
        }
    }

    #[test]
    fn a_denial_cannot_look_like_success() {
        let file = File::open("/dev/null").unwrap();
        let deny = |errno| {
            not_a_listener(&file)
                .deny(errno)
                .unwrap_err()
                .raw_os_error()
        };
        for errno in [0, -libc::EACCES, MAX_ERRNO + 1, i32::MIN] {
            assert_eq!(deny(errno), Some(libc::EINVAL));
        }
        assert_eq!(deny(libc::EACCES), Some(libc::ENOTTY));
    }

    #[test]
    fn lengths_that_the_kernel_would_reject_are_not_sent() {
        let file = File::open("/dev/null").unwrap();
        let call = not_a_listener(&file);
        assert_eq!(call.fetch(0, &mut []), Ok(()));
        assert_eq!(call.fetch_string(0, 0), Err(FetchError::Unterminated));
        assert_eq!(call.fetch_string(0, usize::MAX), Err(FetchError::TooLarge));
        assert_eq!(
            call.fetch_string(0, FETCH_MAX),
            Err(FetchError::Other(libc::ENOTTY))
        );
    }

    #[test]
    fn the_limit_is_that_of_the_header() {
        let header = include_str!("../include/firstfetch/seccomp_fetch.h");
        let limit = header
            .lines()
            .find_map(|line| line.strip_prefix("#define SECCOMP_FETCH_MAX"));
        assert_eq!(limit.unwrap().trim().parse(), Ok(FETCH_MAX));
    }
}
