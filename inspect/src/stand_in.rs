// SPDX-License-Identifier: GPL-2.0

//! The process that a shell takes for the job.
//!
//! A shell must see its job stop when the command does. But a stopped supervisor would answer no
//! calls, not even those of a child that is about to continue the command. So the process that the
//! shell started only stands in for the command, and its child supervises.

use std::cell::Cell;
use std::os::unix::process::ExitStatusExt;
use std::{io, process};

use libc::{c_int, c_ulong, pid_t, siginfo_t};

use crate::signals::{self, Signals, STOPS};
use crate::sys;

/// What a terminal sends to its whole foreground process group, besides [`STOPS`].
const TYPED: [c_int; 3] = [libc::SIGINT, libc::SIGQUIT, libc::SIGWINCH];
const ENDING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// The two processes queue their messages with this signal. They share a process group, so an
/// ordinary signal may reach both.
fn carrier() -> c_int {
    libc::SIGRTMAX()
}

/// A signal that was sent to the stand-in.
#[derive(Clone, Copy, Debug)]
pub struct Relayed {
    signal: c_int,
    is_typed: bool,
    sender: pid_t,
}

impl Relayed {
    fn of(info: &siginfo_t) -> Self {
        let signal = info.si_signo;
        Self {
            signal,
            is_typed: info.si_code == libc::SI_KERNEL
                && (TYPED.contains(&signal) || STOPS.contains(&signal)),
            sender: signals::sender(info),
        }
    }

    fn pack(self) -> u64 {
        (self.sender as u64) << 32 | u64::from(self.is_typed) << 8 | self.signal as u64
    }

    fn unpack(message: u64) -> Self {
        Self {
            signal: (message as u8).into(),
            is_typed: message & 1 << 8 != 0,
            sender: (message >> 32) as pid_t,
        }
    }

    /// The process that sent it, or 0.
    pub fn sender(&self) -> u32 {
        self.sender as u32
    }

    /// Sends it to the command, unless a terminal has done that.
    pub fn pass_to(&self, command: u32) {
        if !(self.is_typed && sys::shares_process_group(command as pid_t)) {
            sys::kill(command as pid_t, self.signal);
        }
    }
}

/// A supervisor's link to the process that stands in for its command.
///
/// [`run`](crate::run) uses this. It is for a supervisor that starts its command by itself.
#[derive(Debug)]
pub struct StandIn {
    pid: pid_t,
    is_stopped: Cell<bool>,
}

impl StandIn {
    /// Forks, and returns in the child, which adopts the orphans among its descendants. The parent
    /// becomes the stand-in: it relays its signals to the child, and ends as the child does. If
    /// the parent is killed, so is the child.
    ///
    /// # Errors
    ///
    /// Those of fork(2), and [`io::ErrorKind::Unsupported`] if the process has a second thread.
    pub fn start(signals: &Signals) -> io::Result<Self> {
        let pid = process::id() as pid_t;
        let signals = signals.with_stops();
        // The stand-in is not supervised, so the command must be kept out of its memory.
        let was_dumpable = sys::is_dumpable();
        sys::prctl(libc::PR_SET_DUMPABLE, 0)?;
        if let Some(supervisor) = sys::fork()? {
            stand_in(supervisor, &signals);
        }
        sys::prctl(libc::PR_SET_DUMPABLE, was_dumpable.into())?;
        sys::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as c_ulong)?;
        if std::os::unix::process::parent_id() != pid as u32 {
            signals::die_of(libc::SIGKILL);
        }
        // Under Yama, a supervisor may fetch only from its descendants.
        sys::prctl(libc::PR_SET_CHILD_SUBREAPER, 1)?;
        Ok(Self {
            pid,
            is_stopped: Cell::new(false),
        })
    }

    /// What the stand-in has relayed, if anything, with a signal that this process has received.
    pub fn relayed(&self, info: &siginfo_t) -> Option<Relayed> {
        message(info, self.pid).map(Relayed::unpack)
    }

    /// For a signal that comes after the command has ended, while its descendants run on. Says
    /// whether it ends the wait for them.
    pub fn ends_wait(&self, relayed: &Relayed) -> bool {
        let is_heeded = !signals::is_ignored(relayed.signal);
        if STOPS.contains(&relayed.signal) && is_heeded {
            self.stop(relayed.signal);
        }
        ENDING.contains(&relayed.signal) && is_heeded
    }

    /// Stops the stand-in, as `signal` has stopped the command.
    pub fn stop(&self, signal: c_int) {
        self.is_stopped.set(true);
        sys::queue(self.pid, carrier(), signal as u64);
    }

    /// Undoes [`stop`](Self::stop), once the command has continued or ended.
    pub fn resume(&self) {
        if self.is_stopped.take() {
            sys::queue(self.pid, carrier(), libc::SIGCONT as u64);
            sys::kill(self.pid, libc::SIGCONT);
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // Whatever was said before, the stand-in must be running to see this process end.
        self.is_stopped.set(true);
        self.resume();
    }
}

fn message(info: &siginfo_t, from: pid_t) -> Option<u64> {
    let is_ours = info.si_signo == carrier() && signals::sender(info) == from;
    signals::value(info).filter(|_| is_ours)
}

fn stand_in(supervisor: pid_t, signals: &Signals) -> ! {
    while let Ok(info) = signals.next() {
        match (message(&info, supervisor), info.si_signo) {
            // Only the latest message counts.
            (Some(signal), _) if signal != libc::SIGCONT as u64 => {
                if !signals::is_pending(carrier()) {
                    signals::suspend(signal as c_int);
                }
            }
            (Some(_), _) => {}
            (None, libc::SIGCHLD) => reap(supervisor),
            (None, _) if signals::sender(&info) == supervisor => {}
            (None, _) => sys::queue(supervisor, carrier(), Relayed::of(&info).pack()),
        }
    }
    signals::die_of(libc::SIGKILL)
}

/// A container's first process has other children too.
fn reap(supervisor: pid_t) {
    while let Some((pid, status)) = sys::reap(0) {
        match (pid == supervisor, status.signal()) {
            (true, Some(signal)) => signals::die_of(signal),
            (true, None) => sys::exit(status.code().unwrap_or(libc::EXIT_FAILURE)),
            (false, _) => {}
        }
    }
}
