// SPDX-License-Identifier: GPL-2.0

//! The calls that nix lacks, or offers only without real-time signals.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use libc::{c_int, c_long, c_uint};
use nix::errno::Errno;
use nix::sys::resource::{setrlimit, Resource};
use nix::sys::signal::SigSet;
use nix::unistd::Pid;
use nix::Result;

/// Any one child or tracee that has stopped or ended. `flags` may have `WNOHANG`.
pub fn wait(flags: c_int) -> Option<(Pid, ExitStatus)> {
    let mut status = 0;
    // SAFETY: The call writes one integer.
    let pid = unsafe { libc::waitpid(-1, &raw mut status, flags | libc::__WALL) };
    (pid > 0).then(|| (Pid::from_raw(pid), ExitStatus::from_raw(status)))
}

/// Lets a tracee run, delivering `signal` unless that is 0.
pub fn resume(pid: Pid, signal: c_int, stops_at_calls: bool) -> Result<()> {
    let request = if stops_at_calls {
        libc::PTRACE_SYSCALL
    } else {
        libc::PTRACE_CONT
    };
    // SAFETY: Neither request takes a pointer.
    Errno::result(unsafe { libc::ptrace(request, pid.as_raw(), 0usize, signal as usize) }).map(drop)
}

/// Leaves a tracee stopped by job control, until `SIGCONT`.
pub fn listen(pid: Pid) -> Result<()> {
    // SAFETY: This request takes no pointer.
    Errno::result(unsafe { libc::ptrace(libc::PTRACE_LISTEN, pid.as_raw(), 0usize, 0usize) })
        .map(drop)
}

/// For a call that takes integers and returns a new descriptor.
fn new_descriptor(call: c_long, first: c_int, second: c_int) -> Result<OwnedFd> {
    // SAFETY: Neither caller's call takes a pointer.
    let fd = Errno::result(unsafe { libc::syscall(call, first, second, 0) })?;
    // SAFETY: The descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

pub fn pidfd_open(pid: Pid) -> Result<OwnedFd> {
    new_descriptor(libc::SYS_pidfd_open, pid.as_raw(), 0)
}

pub fn pidfd_getfd(process: BorrowedFd<'_>, fd: RawFd) -> Result<OwnedFd> {
    new_descriptor(libc::SYS_pidfd_getfd, process.as_raw_fd(), fd)
}

pub fn pidfd_send_signal(process: BorrowedFd<'_>, signal: c_int) -> Result<()> {
    // SAFETY: The only pointer, to a `siginfo_t`, may be null.
    Errno::result(unsafe {
        libc::syscall(
            libc::SYS_pidfd_send_signal,
            process.as_raw_fd(),
            signal,
            0usize,
            0,
        )
    })
    .map(drop)
}

pub fn kill(pid: Pid, signal: c_int) {
    // SAFETY: The call takes no pointer.
    unsafe { libc::kill(pid.as_raw(), signal) };
}

pub fn close_all_on_exec() -> Result<()> {
    // SAFETY: The call takes no pointer, and closes nothing while this program runs.
    Errno::result(unsafe {
        libc::syscall(
            libc::SYS_close_range,
            0,
            c_uint::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        )
    })
    .map(drop)
}

/// Makes `rdtsc` raise `SIGSEGV`, here and in all that this process starts.
pub fn trap_time_stamp_counter() -> Result<()> {
    // SAFETY: This option takes no pointer.
    Errno::result(unsafe { libc::prctl(libc::PR_SET_TSC, libc::PR_TSC_SIGSEGV as usize) }).map(drop)
}

pub fn time_stamp_counter() -> u64 {
    // SAFETY: Every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// The process that sent a signal with kill(2).
pub fn sender(info: &libc::siginfo_t) -> Option<Pid> {
    // SAFETY: With this code, the union holds the sender's IDs.
    (info.si_code == libc::SI_USER).then(|| Pid::from_raw(unsafe { info.si_pid() }))
}

/// Ends this process as `signal` ended the command, but leaves no core file over the command's.
pub fn die_of(signal: c_int) {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let mut others = SigSet::all();
    // SAFETY: The default disposition runs no code. `sigdelset` changes only the set, which is
    // all that a `SigSet` holds.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::sigdelset((&raw mut others).cast(), signal);
    }
    let _ = others.thread_set_mask();
    kill(Pid::this(), signal);
}
