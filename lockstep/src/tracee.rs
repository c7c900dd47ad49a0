// SPDX-License-Identifier: GPL-2.0

//! One traced process: its stops, registers and memory.
//!
//! Every system call waits for an answer through seccomp. To see or change what follows the answer
//! takes ptrace's exit stop, and so an entry stop too. A follower does without both where it can.

use std::cell::Cell;
use std::fs::File;
use std::io::{IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::rc::Rc;
use std::time::Duration;

use libc::{c_int, siginfo_t, user_regs_struct};
use nix::errno::Errno;
use nix::fcntl::{fcntl, FcntlArg};
use nix::sys::ptrace;
use nix::sys::uio::{process_vm_readv, process_vm_writev, RemoteIoVec};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use syscalls::x86_64::Sysno;

use crate::halt::{Halt, Result};
use crate::mailbox::{Call, Event, Mailbox, Mailboxes};
use crate::sys;

/// The results with which the kernel asks itself to restart a call. A program never sees them.
pub const RESTARTS: [i64; 4] = [-512, RESTART_ALWAYS, -514, RESTART_BY_BLOCK];
/// `ERESTARTNOINTR`: the call has not begun.
const RESTART_ALWAYS: i64 = -513;
/// `ERESTART_RESTARTBLOCK`: the call goes on as `restart_syscall`.
pub const RESTART_BY_BLOCK: i64 = -516;

const RESULT_REGISTER: ptrace::AddressType = std::mem::offset_of!(user_regs_struct, rax) as _;
const SYSCALL_LENGTH: u64 = 2;
const FAULTS: [c_int; 6] = [
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
];
const RDTSC: [u8; 2] = [0x0f, 0x31];
const RDTSCP: [u8; 3] = [0x0f, 0x01, 0xf9];

pub fn is_error(result: i64) -> bool {
    (-4095..0).contains(&result)
}

pub fn span(address: u64, len: usize) -> RemoteIoVec {
    RemoteIoVec {
        base: address as usize,
        len,
    }
}

pub enum Stopped {
    /// The entry to a system call, or the exit from one.
    AtCall,
    Notified(Call),
    Signal(siginfo_t),
    Forked(Pid),
    Tick,
}

/// What a process that runs its own code comes to.
pub enum Arrival {
    Call(Call),
    /// `rdtsc` or `rdtscp`, by its length.
    Counter(usize),
    /// A signal that an instruction raised.
    Fault(c_int),
    /// Any other signal.
    Signal(siginfo_t),
    Tick,
}

/// How a call that was let through comes back.
pub enum Return {
    Value(i64),
    /// It has made this child, and has yet to return.
    Forked(Pid),
}

pub struct Tracee {
    pub pid: Pid,
    pidfd: OwnedFd,
    mailbox: Rc<Mailbox>,
    stops_at_calls: Cell<bool>,
}

impl Tracee {
    pub fn new(pid: Pid, mailboxes: &Mailboxes) -> Result<Self> {
        Ok(Self {
            pid,
            pidfd: sys::pidfd_open(pid)?,
            mailbox: mailboxes.of(pid),
            stops_at_calls: Cell::new(true),
        })
    }

    /// Waits for the stop with which tracing begins.
    pub async fn first_stop(&self) -> Result<()> {
        loop {
            match self.mailbox.next().await {
                Event::Stopped(_) => return Ok(()),
                Event::Ended => return Err(Halt::Gone),
                Event::Notified(_) | Event::Tick => {}
            }
        }
    }

    /// Waits for a process that is running. Job control is dealt with here.
    pub async fn next(&self) -> Result<Stopped> {
        loop {
            let status = match self.mailbox.next().await {
                Event::Stopped(status) => status.into_raw(),
                Event::Notified(call) => return Ok(Stopped::Notified(call)),
                Event::Tick => return Ok(Stopped::Tick),
                Event::Ended => return Err(Halt::Gone),
            };
            match (status >> 16, libc::WSTOPSIG(status)) {
                (0, signal) if signal == libc::SIGTRAP | 0x80 => return Ok(Stopped::AtCall),
                (0, _) => return Ok(Stopped::Signal(ptrace::getsiginfo(self.pid)?)),
                (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => self.resume()?,
                (libc::PTRACE_EVENT_STOP, _) => sys::listen(self.pid)?,
                _ => {
                    return Ok(Stopped::Forked(Pid::from_raw(
                        ptrace::getevent(self.pid)? as i32
                    )))
                }
            }
        }
    }

    /// Waits for a process that is running its own code.
    pub async fn arrive(&self) -> Result<Arrival> {
        loop {
            return Ok(match self.next().await? {
                Stopped::Notified(call) => Arrival::Call(call),
                Stopped::Signal(info) if info.si_code > 0 && FAULTS.contains(&info.si_signo) => {
                    self.fault(&info)?
                }
                Stopped::Signal(info) => Arrival::Signal(info),
                Stopped::Tick => Arrival::Tick,
                Stopped::AtCall | Stopped::Forked(_) => {
                    self.resume()?;
                    continue;
                }
            });
        }
    }

    fn fault(&self, info: &siginfo_t) -> Result<Arrival> {
        if (info.si_signo, info.si_code) == (libc::SIGSEGV, libc::SI_KERNEL) {
            let at = self.registers()?.rip;
            for code in [&RDTSC[..], &RDTSCP] {
                if self
                    .read(&[span(at, code.len())])?
                    .is_some_and(|found| found == code)
                {
                    return Ok(Arrival::Counter(code.len()));
                }
            }
        }
        Ok(Arrival::Fault(info.si_signo))
    }

    /// Carries out the instruction of an [`Arrival::Counter`], and resumes the process.
    pub fn give_counter(&self, length: usize, value: u64) -> Result<()> {
        self.change_registers(|registers| {
            (registers.rdx, registers.rax) = (value >> 32, value & u64::from(u32::MAX));
            registers.rip += length as u64;
            if length == RDTSCP.len() {
                registers.rcx = 0;
            }
        })?;
        self.resume()
    }

    /// Waits for a call that has been answered. The process is then stopped.
    pub async fn returned(&self) -> Result<Return> {
        loop {
            match self.next().await? {
                Stopped::AtCall => {
                    return Ok(Return::Value(ptrace::read_user(self.pid, RESULT_REGISTER)?))
                }
                Stopped::Forked(child) => return Ok(Return::Forked(child)),
                Stopped::Tick => {}
                Stopped::Signal(info) => self.deliver(&info)?,
                // A call into the vsyscall page has no exit stop.
                Stopped::Notified(_) => {
                    return Err(std::io::Error::other("the vsyscall page is not supported").into())
                }
            }
        }
    }

    /// Like [`returned`](Self::returned), up to the exit stop.
    pub async fn result(&self) -> Result<i64> {
        loop {
            match self.returned().await? {
                Return::Value(result) => return Ok(result),
                Return::Forked(_) => self.resume()?,
            }
        }
    }

    /// From an exit stop, has the process make a call of ours. Signals that come first are dropped.
    /// The caller answers the call, and puts `saved` back at its exit stop.
    pub async fn inject(
        &self,
        saved: &user_regs_struct,
        call: Sysno,
        args: [u64; 2],
    ) -> Result<Call> {
        self.set_registers(user_regs_struct {
            rip: saved.rip - SYSCALL_LENGTH,
            rax: call.id() as u64,
            rdi: args[0],
            rsi: args[1],
            ..*saved
        })?;
        self.resume()?;
        self.next_call().await
    }

    /// From when it is next resumed, the process has no entry and exit stops.
    pub fn skip_call_stops(&self) {
        self.stops_at_calls.set(false);
    }

    /// Has the process make a call again, this time with an exit stop. Signals are dropped.
    pub async fn repeat_with_stops(&self, call: Call) -> Result<Call> {
        self.stops_at_calls.set(true);
        ptrace::interrupt(self.pid)?;
        call.reply(RESTART_ALWAYS)?;
        self.next_call().await
    }

    async fn next_call(&self) -> Result<Call> {
        loop {
            match self.next().await? {
                Stopped::Notified(call) => return Ok(call),
                Stopped::Tick => {}
                _ => self.resume()?,
            }
        }
    }

    /// Injects a call and lets it run, again if a signal keeps it from starting.
    pub async fn perform(
        &self,
        saved: &user_regs_struct,
        call: Sysno,
        args: [u64; 2],
    ) -> Result<Return> {
        loop {
            self.inject(saved, call, args).await?.allow()?;
            match self.returned().await? {
                Return::Value(RESTART_ALWAYS) => {}
                other => return Ok(other),
            }
        }
    }

    /// From an exit stop with one of [`RESTARTS`], does what the kernel does if no handler runs.
    pub fn rewind(&self) -> Result<()> {
        self.change_registers(|registers| {
            registers.rip -= SYSCALL_LENGTH;
            registers.rax = match registers.rax as i64 {
                RESTART_BY_BLOCK => Sysno::restart_syscall.id() as u64,
                _ => registers.orig_rax,
            };
        })
    }

    /// From a signal's stop, this drops the signal.
    pub fn resume(&self) -> Result<()> {
        self.resume_with(0)
    }

    pub fn resume_with(&self, signal: c_int) -> Result<()> {
        Ok(sys::resume(self.pid, signal, self.stops_at_calls.get())?)
    }

    /// From a signal's stop, delivers the signal that `info` describes.
    pub fn deliver(&self, info: &siginfo_t) -> Result<()> {
        ptrace::setsiginfo(self.pid, info)?;
        self.resume_with(info.si_signo)
    }

    pub fn send(&self, signal: c_int) -> Result<()> {
        Ok(sys::pidfd_send_signal(self.pidfd.as_fd(), signal)?)
    }

    pub fn registers(&self) -> Result<user_regs_struct> {
        Ok(ptrace::getregs(self.pid)?)
    }

    pub fn set_registers(&self, registers: user_regs_struct) -> Result<()> {
        Ok(ptrace::setregs(self.pid, registers)?)
    }

    pub fn change_registers(&self, change: impl FnOnce(&mut user_regs_struct)) -> Result<()> {
        let mut registers = self.registers()?;
        change(&mut registers);
        self.set_registers(registers)
    }

    /// The bytes of `spans`, or `None` if some are not readable. This is no fetch: it is for
    /// bytes that the kernel has written, never for those that it has yet to read.
    pub fn read(&self, spans: &[RemoteIoVec]) -> Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; spans.iter().map(|span| span.len).sum()];
        let wanted = bytes.len();
        let moved = process_vm_readv(self.pid, &mut [IoSliceMut::new(&mut bytes)], spans);
        Ok(is_whole(moved, wanted)?.then_some(bytes))
    }

    /// Whether all of `bytes` could be written.
    pub fn write(&self, spans: &[RemoteIoVec], bytes: &[u8]) -> Result<bool> {
        is_whole(
            process_vm_writev(self.pid, &[IoSlice::new(bytes)], spans),
            bytes.len(),
        )
    }

    /// A copy of one of the process's descriptors, in a form that seccomp can hand on.
    pub fn descriptor(&self, fd: RawFd) -> Result<Option<OwnedFd>> {
        let copy = match sys::pidfd_getfd(self.pidfd.as_fd(), fd) {
            Err(Errno::EBADF) => return Ok(None),
            copy => copy?,
        };
        if fcntl(&copy, FcntlArg::F_GETFL)? & libc::O_PATH == 0 {
            return Ok(Some(copy));
        }
        let path = format!("/proc/self/fd/{}", copy.as_raw_fd());
        Ok(File::open(path).ok().map(OwnedFd::from))
    }

    pub fn processor_time(&self) -> Result<Duration> {
        // The clock of a process that has ended is not a valid one.
        let now = clock_getcpuclockid(self.pid).and_then(|clock| clock.now());
        now.map(Duration::from).map_err(|_| Halt::Gone)
    }
}

fn is_whole(moved: nix::Result<usize>, wanted: usize) -> Result<bool> {
    match moved {
        Err(Errno::EFAULT) => Ok(false),
        moved => Ok(moved? == wanted),
    }
}
