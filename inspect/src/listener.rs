// SPDX-License-Identifier: GPL-2.0

//! The descriptor on which a supervisor receives notifications.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use crate::notification::Notification;
use crate::sys;

/// A seccomp listener. Once it is closed, the calls that its filter notifies for fail with `ENOSYS`.
///
/// Make one with [`install`](Self::install), or from the descriptor that a container runtime or
/// libseccomp hands over.
#[derive(Debug)]
pub struct Listener(OwnedFd);

impl Listener {
    /// Puts the calling thread, and all that it starts from now on, under `filter` and
    /// `no_new_privs`. Other threads are not affected, so one of them can serve the listener.
    ///
    /// Once a notification has been received, only a fatal signal ends its target's wait.
    ///
    /// # Errors
    ///
    /// Those of seccomp(2): chiefly `EINVAL` for a bad filter, and `EBUSY` if the thread is
    /// already under a filter that has a listener.
    pub fn install(filter: &[libc::sock_filter]) -> io::Result<Self> {
        sys::prctl(libc::PR_SET_NO_NEW_PRIVS, 1)?;
        let listener = Self(sys::new_listener(filter)?);
        // Only a scheduling hint: supervisor and target take turns, so they can share a CPU.
        let _ = sys::set_flags(listener.as_fd(), sys::FD_SYNC_WAKE_UP);
        Ok(listener)
    }

    /// Keeps the wait for an answer from showing. A signal restarts a call that is waiting, where
    /// it could have failed it with `EINTR`, and a waiting task does not hold up a freezer.
    ///
    /// # Errors
    ///
    /// `EINVAL` if the kernel does not have `SECCOMP_USER_NOTIF_FD_TRANSPARENT`.
    pub fn make_transparent(&self) -> io::Result<()> {
        sys::set_flags(self.as_fd(), sys::FD_SYNC_WAKE_UP | sys::FD_TRANSPARENT)
    }

    /// Like [`make_transparent`](Self::make_transparent), and has the kernel heed the filter's
    /// [`Hint`](crate::Hint)s.
    ///
    /// # Errors
    ///
    /// `EINVAL` if the kernel has no hints. It then lacks [`Notification::allow_and_watch`] too.
    pub fn take_hints(&self) -> io::Result<()> {
        let flags = sys::FD_SYNC_WAKE_UP | sys::FD_TRANSPARENT | sys::FD_HINTS;
        sys::set_flags(self.as_fd(), flags)
    }

    /// Waits for the next call. Returns `None` once no task is left under the filter (since
    /// Linux 6.11; older kernels go on waiting). Signals do not end the wait.
    ///
    /// # Errors
    ///
    /// `ENOTTY` or `EINVAL` if the descriptor is not a listener.
    pub fn receive(&self) -> io::Result<Option<Notification<'_>>> {
        loop {
            let call = self.receive_ready()?;
            // With none, the call that woke us has been withdrawn, or the last task has exited.
            if call.is_some() || sys::restarting(|| sys::hung_up(self.as_fd()))? {
                return Ok(call);
            }
        }
    }

    /// For an event loop: takes the call for which poll(2) has said that the listener is readable,
    /// or returns `None` if that has since been withdrawn. At any other time this may block.
    ///
    /// # Errors
    ///
    /// As for [`receive`](Self::receive).
    pub fn receive_ready(&self) -> io::Result<Option<Notification<'_>>> {
        match sys::restarting(|| sys::receive(self.as_fd())) {
            Ok(raw) => Ok(Some(Notification::new(self.as_fd(), raw))),
            Err(error) if error.raw_os_error() == Some(libc::ENOENT) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl From<OwnedFd> for Listener {
    fn from(fd: OwnedFd) -> Self {
        Self(fd)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
