// SPDX-License-Identifier: GPL-2.0

//! One traced process: its calls, stops and registers.
//!
//! A call waits for the monitor through seccomp, before it runs and again when it has returned.
//! A ptrace stop costs more, and is only for signals and for changing registers.

use std::cell::{Cell, Ref, RefCell};
use std::future::{poll_fn, Future};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::rc::Rc;
use std::task::{ready, Poll};
use std::time::Duration;

use libc::{c_int, siginfo_t, user_regs_struct};
use nix::sys::ptrace;
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use syscalls::x86_64::Sysno;

use crate::halt::{Halt, Result};
use crate::mailbox::{Call, Event, Mailbox, Mailboxes};
use crate::memory::{span, Memory};
use crate::sys;

/// The results with which the kernel asks itself to restart a call. A program never sees them.
pub const RESTARTS: [i64; 4] = [-512, RESTART_ALWAYS, -514, RESTART_BY_BLOCK];
/// `ERESTARTNOINTR`: the call has not begun.
pub const RESTART_ALWAYS: i64 = -513;
/// `ERESTART_RESTARTBLOCK`: the call goes on as `restart_syscall`.
pub const RESTART_BY_BLOCK: i64 = -516;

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

pub enum Stopped {
    /// A call waits, and [`Tracee::call`] has it.
    Notified,
    /// The entry to a call or the exit from one, while the process is stepped.
    Step,
    /// It has been interrupted, or continued.
    Trap,
    Signal(Box<siginfo_t>),
    Forked(Pid),
    Tick,
}

/// What a process that runs its own code comes to.
pub enum Arrival {
    Call,
    /// `rdtsc` or `rdtscp`, by its length.
    Counter(usize),
    /// A signal that an instruction raised.
    Fault(c_int),
    /// Any other signal.
    Signal(Box<siginfo_t>),
    /// The call that it was in has made this child.
    Forked(Pid),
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
    pub memory: Memory,
    mailbox: Rc<Mailbox>,
    call: RefCell<Option<Call>>,
    /// At a ptrace stop, the signal that it has stopped with, or 0.
    stop: Cell<Option<c_int>>,
    is_stepped: Cell<bool>,
    /// Once it has ended, the processor time that it used.
    lifetime: Cell<Option<Duration>>,
}

impl Tracee {
    pub fn new(pid: Pid, mailboxes: &Mailboxes) -> Self {
        let mailbox = mailboxes.of(pid);
        // A child can be killed and reaped before its parent's fork is seen.
        if !sys::is_awaited(pid) {
            mailboxes.post(pid, Event::Ended(Duration::ZERO));
        }
        Self {
            pid,
            memory: Memory(pid),
            mailbox,
            call: RefCell::default(),
            stop: Cell::default(),
            is_stepped: Cell::default(),
            lifetime: Cell::default(),
        }
    }

    fn poll(&self) -> Poll<Result<Event>> {
        if self.lifetime.get().is_some() {
            return Poll::Ready(Err(Halt::Gone));
        }
        self.mailbox.poll().map(|event| match event {
            Event::Alarm => Err(Halt::Alarm),
            Event::Ended(used) => {
                self.lifetime.set(Some(used));
                Err(Halt::Gone)
            }
            event => Ok(event),
        })
    }

    /// Waits for the stop with which tracing begins.
    pub async fn first_stop(&self) -> Result<()> {
        while !matches!(poll_fn(|_| self.poll()).await?, Event::Stopped(_)) {}
        self.stop.set(Some(0));
        Ok(())
    }

    /// Waits for a process that is running. It stays stopped for as long as job control says.
    pub fn next(&self) -> impl Future<Output = Result<Stopped>> + '_ {
        poll_fn(|_| loop {
            let stopped = match ready!(self.poll())? {
                Event::Stopped(status) => self.stopped(status.into_raw())?,
                Event::Notified(call) => {
                    *self.call.borrow_mut() = Some(call);
                    Some(Stopped::Notified)
                }
                _ => Some(Stopped::Tick),
            };
            if let Some(stopped) = stopped {
                return Poll::Ready(Ok(stopped));
            }
        })
    }

    fn stopped(&self, status: c_int) -> Result<Option<Stopped>> {
        let (stopped, signal) = match (status >> 16, libc::WSTOPSIG(status)) {
            (0, signal) if signal == libc::SIGTRAP | 0x80 => (Stopped::Step, 0),
            (0, signal) => {
                let info = Box::new(ptrace::getsiginfo(self.pid)?);
                // If it is not delivered, the instruction raises it again.
                let signal = if is_forbidden(&info) { 0 } else { signal };
                (Stopped::Signal(info), signal)
            }
            (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => (Stopped::Trap, 0),
            (libc::PTRACE_EVENT_STOP, _) => return Ok(sys::listen(self.pid).map(|()| None)?),
            _ => {
                let child = Pid::from_raw(ptrace::getevent(self.pid)? as i32);
                (Stopped::Forked(child), 0)
            }
        };
        self.stop.set(Some(signal));
        Ok(Some(stopped))
    }

    /// Waits for a process that is running its own code.
    pub async fn arrive(&self) -> Result<Arrival> {
        if self.call.borrow().is_some() {
            return Ok(Arrival::Call);
        }
        loop {
            return Ok(match self.next().await? {
                Stopped::Notified => Arrival::Call,
                Stopped::Signal(info) if info.si_code > 0 && FAULTS.contains(&info.si_signo) => {
                    self.fault(&info)?
                }
                Stopped::Signal(info) => Arrival::Signal(info),
                Stopped::Forked(child) => Arrival::Forked(child),
                Stopped::Tick => Arrival::Tick,
                Stopped::Step | Stopped::Trap => {
                    self.resume()?;
                    continue;
                }
            });
        }
    }

    /// What a signal that an instruction has raised is for.
    pub fn fault(&self, info: &siginfo_t) -> Result<Arrival> {
        if is_forbidden(info) {
            let at = self.registers()?.rip;
            for code in [&RDTSC[..], &RDTSCP] {
                let found = self.memory.read(&[span(at, code.len())])?;
                if found.is_some_and(|found| found == code) {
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

    /// The call that waits for an answer.
    pub fn call(&self) -> Result<Ref<'_, Call>> {
        Ref::filter_map(self.call.borrow(), Option::as_ref).map_err(|_| out_of_turn())
    }

    /// Lets the waiting call run, unless it has, and waits for it to come back.
    pub async fn run(&self) -> Result<Return> {
        let result = self.call()?.result();
        if let Some(result) = result {
            return Ok(Return::Value(result));
        }
        let call = self.call.take().ok_or_else(out_of_turn)?;
        call.allow_and_watch()?;
        self.returned().await
    }

    async fn returned(&self) -> Result<Return> {
        loop {
            match self.next().await? {
                Stopped::Notified => {
                    return Ok(Return::Value(
                        self.call()?.result().ok_or_else(out_of_turn)?,
                    ))
                }
                Stopped::Forked(child) => return Ok(Return::Forked(child)),
                Stopped::Step | Stopped::Trap => self.resume()?,
                Stopped::Signal(info) => self.deliver(&info)?,
                Stopped::Tick => {}
            }
        }
    }

    /// After [`Return::Forked`], waits for the call to return.
    pub async fn finish_fork(&self) -> Result<()> {
        self.resume()?;
        self.returned().await.map(drop)
    }

    /// Brings the process to a ptrace stop before it runs on. A call that waits to run returns
    /// `result` instead. A signal that it stops with first is left for [`release`](Self::release).
    pub async fn halt(&self, result: i64) -> Result<()> {
        if self.stop.get().is_none() {
            ptrace::interrupt(self.pid)?;
        }
        while self.stop.get().is_none() {
            if let Some(call) = self.call.take() {
                call.reply(result)?;
            }
            self.next().await?;
        }
        Ok(())
    }

    /// From the stop that follows a call, has the process make one of ours, which then waits.
    /// Signals that come first are dropped. The caller puts `saved` back at the next stop.
    pub async fn inject(&self, saved: &user_regs_struct, call: Sysno, args: &[u64]) -> Result<()> {
        let mut registers = user_regs_struct {
            rip: saved.rip - SYSCALL_LENGTH,
            rax: call.id() as u64,
            ..*saved
        };
        let user_regs_struct {
            rdi, rsi, rdx, r10, ..
        } = &mut registers;
        for (register, &arg) in [rdi, rsi, rdx, r10].into_iter().zip(args) {
            *register = arg;
        }
        self.set_registers(registers)?;
        self.resume()?;
        loop {
            match self.next().await? {
                Stopped::Notified => return Ok(()),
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
        args: &[u64],
    ) -> Result<Return> {
        loop {
            self.inject(saved, call, args).await?;
            match self.run().await? {
                Return::Value(RESTART_ALWAYS) => self.halt(0).await?,
                other => return Ok(other),
            }
        }
    }

    /// Ends an injected call that has returned.
    pub async fn restore(&self, saved: user_regs_struct) -> Result<()> {
        self.halt(0).await?;
        self.set_registers(saved)
    }

    /// From its next ptrace stop on, the process does or does not stop at each call. One that does
    /// makes no call ahead of the monitor.
    pub fn step(&self, is_stepped: bool) {
        self.is_stepped.set(is_stepped);
    }

    /// Lets the process go on from a call that has returned, or from a stop. A signal is dropped.
    pub fn resume(&self) -> Result<()> {
        self.answer(0)
    }

    /// The same, and a call that waits to run returns `result` instead.
    pub fn answer(&self, result: i64) -> Result<()> {
        match self.call.take() {
            Some(call) => Ok(call.reply(result)?),
            None => self.resume_with(0),
        }
    }

    pub fn resume_with(&self, signal: c_int) -> Result<()> {
        self.stop.set(None);
        Ok(sys::resume(self.pid, signal, self.is_stepped.get())?)
    }

    /// Lets the process go on as it would have, from whatever state it is in.
    pub fn release(&self) -> Result<()> {
        match (self.call.take(), self.stop.get()) {
            (Some(call), _) => Ok(call.allow()?),
            (None, Some(signal)) => self.resume_with(signal),
            (None, None) => Ok(()),
        }
    }

    /// From a signal's stop, delivers the signal that `info` describes.
    pub fn deliver(&self, info: &siginfo_t) -> Result<()> {
        ptrace::setsiginfo(self.pid, info)?;
        self.resume_with(info.si_signo)
    }

    pub fn send(&self, signal: c_int) {
        // Once the process has been reaped, the monitor no longer has its mailbox.
        if Rc::strong_count(&self.mailbox) > 1 {
            sys::kill(self.pid, signal);
        }
    }

    /// Waits for a process that is ending, and returns the processor time that it has used.
    pub async fn end(&self) -> Duration {
        loop {
            if let Some(used) = self.lifetime.get() {
                return used;
            }
            let _ = poll_fn(|_| self.poll()).await;
        }
    }

    pub fn drop_alarm(&self) {
        self.mailbox.drop_alarm();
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

    pub fn processor_time(&self) -> Result<Duration> {
        // The clock of a process that has ended is not a valid one.
        let now = clock_getcpuclockid(self.pid).and_then(|clock| clock.now());
        now.map(Duration::from).map_err(|_| Halt::Gone)
    }
}

/// Whether the signal is for an instruction that the process may not use.
fn is_forbidden(info: &siginfo_t) -> bool {
    (info.si_signo, info.si_code) == (libc::SIGSEGV, libc::SI_KERNEL)
}

fn out_of_turn() -> Halt {
    io::Error::other("a variant is not at the call that it should be at").into()
}
