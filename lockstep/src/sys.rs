// SPDX-License-Identifier: GPL-2.0

//! The calls that nix lacks, or offers only without real-time signals.

use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use std::{mem, ptr, slice};

use libc::{c_int, c_long, c_uint, siginfo_t};
use nix::errno::Errno;
use nix::sys::uio::RemoteIoVec;
use nix::sys::wait::{waitid, Id, WaitPidFlag};
use nix::unistd::Pid;
use nix::Result;

/// Any one child or tracee that has stopped or ended, and the processor time that it has used.
/// `flags` may have `WNOHANG`.
pub fn wait(flags: c_int) -> Result<Option<(Pid, ExitStatus, Duration)>> {
    // SAFETY: The structure holds only integers.
    let (mut status, mut usage) = (0, unsafe { mem::zeroed::<libc::rusage>() });
    // SAFETY: The call writes those two.
    let pid = unsafe { libc::wait4(-1, &raw mut status, flags | libc::__WALL, &raw mut usage) };
    let used = [usage.ru_utime, usage.ru_stime]
        .map(|it| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000));
    let found = (
        Pid::from_raw(pid),
        ExitStatus::from_raw(status),
        used[0] + used[1],
    );
    Ok((Errno::result(pid)? > 0).then_some(found))
}

/// Whether a process is a child or a tracee whose end has yet to be seen.
pub fn is_awaited(pid: Pid) -> bool {
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    waitid(Id::Pid(pid), flags | WaitPidFlag::__WALL) != Err(Errno::ECHILD)
}

/// Appends at most `len` bytes from another process, and returns how many.
pub fn read_onto(
    pid: Pid,
    spans: &[RemoteIoVec],
    len: usize,
    bytes: &mut Vec<u8>,
) -> Result<usize> {
    bytes.reserve(len);
    let room = libc::iovec {
        iov_base: bytes.spare_capacity_mut().as_mut_ptr().cast(),
        iov_len: len,
    };
    let (remote, count) = (spans.as_ptr().cast(), spans.len() as _);
    // SAFETY: A `RemoteIoVec` is laid out as an iovec, and the call writes only to `room`.
    let read =
        unsafe { libc::process_vm_readv(pid.as_raw(), &raw const room, 1, remote, count, 0) };
    let read = Errno::result(read)? as usize;
    // SAFETY: The call has initialised that many bytes of the spare capacity.
    unsafe { bytes.set_len(bytes.len() + read) };
    Ok(read)
}

pub fn limit(pid: Pid, resource: libc::__rlimit_resource_t) -> Result<libc::rlimit> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: The call writes one `rlimit`, and sets none.
    let result = unsafe { libc::prlimit(pid.as_raw(), resource, ptr::null(), &raw mut limit) };
    Errno::result(result).map(|_| limit)
}

/// Keeps a process from taking the processor from the one that wakes it, which is about to sleep.
pub fn wake_gently(pid: Pid) {
    let parameters = libc::sched_param { sched_priority: 0 };
    // SAFETY: The first call takes no pointer, and the second reads `parameters`.
    unsafe {
        if libc::sched_getscheduler(pid.as_raw()) == libc::SCHED_OTHER {
            libc::sched_setscheduler(pid.as_raw(), libc::SCHED_BATCH, &raw const parameters);
        }
    }
}

/// Spares the kernel from updating glibc's rseq area each time that it switches to this thread.
pub fn leave_rseq() {
    const LEN: usize = 32;
    const UNREGISTER: c_int = 1;
    const SIGNATURE: u32 = 0x5305_3053;

    // SAFETY: The name is a C string. If glibc defines it, it is a `ptrdiff_t` that never changes.
    let offset = unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, c"__rseq_offset".as_ptr());
        found.cast::<isize>().as_ref()
    };
    if let Some(&offset) = offset {
        // SAFETY: On x86-64, `pthread_self` gives the thread pointer. The call fails unless that
        // leads to the registered area. It marks the area as unused, and glibc then does without.
        unsafe {
            let area = (libc::pthread_self() as isize).wrapping_add(offset);
            libc::syscall(libc::SYS_rseq, area, LEN, UNREGISTER, SIGNATURE);
        }
    }
}

pub fn random() -> Result<usize> {
    let mut number = 0usize;
    // SAFETY: The call writes that many bytes, and a read this short is never cut.
    let result = unsafe { libc::getrandom((&raw mut number).cast(), size_of::<usize>(), 0) };
    Errno::result(result).map(|_| number)
}

pub fn bytes_of(info: &mut siginfo_t) -> &mut [u8] {
    // SAFETY: The kernel fills all of a `siginfo_t`, and any bytes are a valid one.
    unsafe { slice::from_raw_parts_mut(ptr::from_mut(info).cast(), size_of::<siginfo_t>()) }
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
pub fn sender(info: &siginfo_t) -> Option<Pid> {
    // SAFETY: With this code, the union holds the sender's IDs.
    (info.si_code == libc::SI_USER).then(|| Pid::from_raw(unsafe { info.si_pid() }))
}
