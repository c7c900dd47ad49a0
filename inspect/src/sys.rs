// SPDX-License-Identifier: GPL-2.0

//! The kernel's interface: one safe function for each system call and ioctl.

use std::io;
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use libc::{c_int, c_ulong, pid_t, seccomp_notif, seccomp_notif_resp, sock_filter, Ioctl};

/// The most bytes that one fetch can ask for.
pub const FETCH_MAX: usize = 131_072;

pub(crate) const FETCH_FLAG_STRING: u32 = 1;
const THREAD_EXIT_MILLISECONDS: u32 = 2000;

/// `struct seccomp_notif_fetch`.
#[repr(C)]
struct Fetch {
    id: u64,
    addr: u64,
    buf: u64,
    len: u32,
    flags: u32,
}

const MAGIC: u32 = b'!' as u32;
const NOTIF_RECV: Ioctl = libc::_IOWR::<seccomp_notif>(MAGIC, 0);
const NOTIF_SEND: Ioctl = libc::_IOWR::<seccomp_notif_resp>(MAGIC, 1);
const NOTIF_ADDFD: Ioctl = libc::_IOW::<libc::seccomp_notif_addfd>(MAGIC, 3);
const NOTIF_SET_FLAGS: Ioctl = libc::_IOW::<u64>(MAGIC, 4);
const NOTIF_FETCH: Ioctl = libc::_IOW::<Fetch>(MAGIC, 0x46);
pub(crate) const FD_SYNC_WAKE_UP: c_ulong = 1;
pub(crate) const FD_TRANSPARENT: c_ulong = 1 << 30;
pub(crate) const FD_HINTS: c_ulong = 1 << 29;
pub(crate) const FLAG_RETURN: u32 = 1 << 30;
pub(crate) const NOTIF_RETURNED: u32 = 1 << 30;
pub(crate) const NOTIF_SIGNALLED: u32 = 1 << 29;

pub(crate) fn check(result: c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

/// Repeats `call` for as long as signals interrupt it.
pub(crate) fn restarting<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// For an `option` that takes one integer.
pub(crate) fn prctl(option: c_int, value: c_ulong) -> io::Result<()> {
    let unused: c_ulong = 0;
    // SAFETY: Such an option takes no pointer.
    check(unsafe { libc::prctl(option, value, unused, unused, unused) }).map(drop)
}

/// A process that has changed its user may refuse the signal, and then nothing can be done.
pub(crate) fn kill(pid: pid_t, signal: c_int) {
    // SAFETY: The call takes no pointer.
    unsafe { libc::kill(pid, signal) };
}

pub(crate) fn shares_process_group(pid: pid_t) -> bool {
    // SAFETY: The calls take no pointer.
    unsafe { libc::getpgid(pid) == libc::getpgrp() }
}

/// Sends a signal with a value.
pub(crate) fn queue(pid: pid_t, signal: c_int, value: u64) {
    let sival_ptr = value as *mut libc::c_void;
    // SAFETY: The call passes the value on, and nothing takes it for a pointer.
    unsafe { libc::sigqueue(pid, signal, libc::sigval { sival_ptr }) };
}

pub(crate) fn is_dumpable() -> bool {
    // SAFETY: This option takes no argument.
    unsafe { libc::prctl(libc::PR_GET_DUMPABLE) == 1 }
}

/// Returns the child's ID in the parent.
pub(crate) fn fork() -> io::Result<Option<pid_t>> {
    // The kernel lets only a process with one thread leave its thread group, which then changes
    // nothing. A thread that has just been joined may count for a moment longer.
    let is_refused = |_| {
        // SAFETY: The call takes no pointer.
        let result = check(unsafe { libc::unshare(libc::CLONE_THREAD) });
        result.is_err_and(|error| error.raw_os_error() == Some(libc::EINVAL)) && {
            std::thread::sleep(Duration::from_millis(1));
            true
        }
    };
    if (0..THREAD_EXIT_MILLISECONDS).all(is_refused) {
        let message = "a supervisor must start its command before any other thread";
        return Err(io::Error::new(io::ErrorKind::Unsupported, message));
    }
    // SAFETY: The process has one thread, so the child may do all that its parent can.
    let child = check(unsafe { libc::fork() })?;
    Ok((child > 0).then_some(child as pid_t))
}

/// Ends the process, and leaves its buffers to the child that shares them.
pub(crate) fn exit(code: c_int) -> ! {
    // SAFETY: The call takes no pointer.
    unsafe { libc::_exit(code) }
}

/// Any one child that has exited, or changed as `flags` say.
pub(crate) fn reap(flags: c_int) -> Option<(pid_t, ExitStatus)> {
    let mut status = 0;
    // SAFETY: The call writes one integer.
    let pid = unsafe { libc::waitpid(-1, &raw mut status, flags | libc::WNOHANG | libc::__WALL) };
    (pid > 0).then(|| (pid, ExitStatus::from_raw(status)))
}

pub(crate) fn new_listener(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog {
        len: u16::try_from(filter.len()).map_err(|_| io::Error::from_raw_os_error(libc::EINVAL))?,
        filter: filter.as_ptr().cast_mut(),
    };
    let mode = c_ulong::from(libc::SECCOMP_SET_MODE_FILTER);
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: `program` describes `filter`. The kernel only reads them, and only during the call.
    let fd = unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) } as RawFd;
    check(fd)?;
    // SAFETY: The descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd) })
}

pub(crate) fn set_flags(fd: BorrowedFd<'_>, flags: c_ulong) -> io::Result<()> {
    // SAFETY: This ioctl takes its argument by value.
    check(unsafe { libc::ioctl(fd.as_raw_fd(), NOTIF_SET_FLAGS, flags) }).map(drop)
}

pub(crate) fn receive(fd: BorrowedFd<'_>) -> io::Result<seccomp_notif> {
    // SAFETY: The structure holds only integers. The kernel insists that they be zero.
    let mut raw: seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: The ioctl writes one `seccomp_notif`.
    check(unsafe { libc::ioctl(fd.as_raw_fd(), NOTIF_RECV, &raw mut raw) })?;
    Ok(raw)
}

pub(crate) fn send(fd: BorrowedFd<'_>, response: &seccomp_notif_resp) -> io::Result<()> {
    // SAFETY: The ioctl reads one `seccomp_notif_resp` and writes nothing.
    check(unsafe { libc::ioctl(fd.as_raw_fd(), NOTIF_SEND, &raw const *response) }).map(drop)
}

pub(crate) fn add_fd(fd: BorrowedFd<'_>, request: &libc::seccomp_notif_addfd) -> io::Result<RawFd> {
    // SAFETY: The ioctl reads one `seccomp_notif_addfd` and writes nothing.
    let added = unsafe { libc::ioctl(fd.as_raw_fd(), NOTIF_ADDFD, &raw const *request) };
    check(added).map(|_| added)
}

/// Returns how many bytes of `buf` it has filled.
pub(crate) fn fetch(
    fd: BorrowedFd<'_>,
    id: u64,
    addr: u64,
    buf: &mut [MaybeUninit<u8>],
    flags: u32,
) -> io::Result<usize> {
    let request = Fetch {
        id,
        addr,
        buf: buf.as_mut_ptr() as u64,
        len: u32::try_from(buf.len()).map_err(|_| io::Error::from_raw_os_error(libc::E2BIG))?,
        flags,
    };
    // SAFETY: The ioctl reads `request` and, before it returns, writes at most `buf.len()` bytes
    // to `buf`.
    check(unsafe { libc::ioctl(fd.as_raw_fd(), NOTIF_FETCH, &raw const request) })
}

/// Whether every task that used the listener's filter has exited.
pub(crate) fn hung_up(fd: BorrowedFd<'_>) -> io::Result<bool> {
    let mut poll = libc::pollfd {
        fd: fd.as_raw_fd(),
        events: 0,
        revents: 0,
    };
    // SAFETY: `poll` is an array of one `pollfd`.
    check(unsafe { libc::poll(&raw mut poll, 1, 0) })?;
    Ok(poll.revents & libc::POLLHUP != 0)
}
