// SPDX-License-Identifier: GPL-2.0

//! The event loop: it sorts stops and notifications into mailboxes, and runs the tasks.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::future::{self, Future};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use firstfetch_inspect::{Signals, StandIn};
use nix::errno::Errno;
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::unistd::{alarm, Pid};

use crate::halt::{Halt, Result};
use crate::mailbox::{Event, Mailboxes};
use crate::options::Options;
use crate::report::Stop;
use crate::roster::Roster;
use crate::sources::Sources;
use crate::sys;
use crate::tasks::{self, Task};

const TICK_SECONDS: u32 = 1;

/// What all tasks share.
pub struct Monitor {
    pub options: Options,
    pub mailboxes: Mailboxes,
    pub sources: Sources,
    /// The leader of the first group, which `stand_in` stands in for.
    pub command: Cell<Option<Pid>>,
    stand_in: StandIn,
    /// By their leaders.
    rosters: RefCell<BTreeMap<Pid, Rc<Roster>>>,
    blank: EventFd,
    tasks: Cell<usize>,
    now: Cell<Duration>,
    sleepers: RefCell<Vec<Task>>,
    status: Cell<Option<ExitStatus>>,
    stop: RefCell<Option<Stop>>,
    warned: RefCell<HashSet<(PathBuf, &'static str)>>,
}

/// Runs the task that `start` makes, and all that it spawns, until the command and its descendants
/// have ended. No variant outlives this.
pub fn run<Work: Future<Output = Result<()>> + 'static>(
    options: Options,
    start: impl FnOnce(Rc<Monitor>, Signals) -> Work,
) -> std::result::Result<ExitStatus, Stop> {
    let signals = Signals::take();
    let monitor = Rc::new(Monitor {
        options,
        stand_in: StandIn::start(&signals)?,
        mailboxes: Mailboxes::default(),
        sources: Sources::new(&signals)?,
        command: Cell::default(),
        rosters: RefCell::default(),
        blank: EventFd::from_flags(EfdFlags::EFD_CLOEXEC).map_err(io::Error::from)?,
        tasks: Cell::default(),
        now: Cell::default(),
        sleepers: RefCell::default(),
        status: Cell::default(),
        stop: RefCell::default(),
        warned: RefCell::default(),
    });
    monitor.spawn(start(monitor.clone(), signals));
    let served = monitor.serve(&signals);
    monitor.kill_all();
    monitor.stand_in.resume();
    served
}

impl Monitor {
    pub fn spawn(self: &Rc<Self>, task: impl Future<Output = Result<()>> + 'static) {
        let monitor = self.clone();
        self.tasks.set(self.tasks.get() + 1);
        Task::spawn(async move {
            if let Err(Halt::Stop(stop)) = task.await {
                monitor.stop.borrow_mut().get_or_insert(*stop);
            }
            monitor.tasks.set(monitor.tasks.get() - 1);
        });
    }

    pub fn enrol(&self, leader: Pid, roster: Rc<Roster>) {
        self.rosters.borrow_mut().insert(leader, roster);
    }

    pub fn dismiss(&self, leader: Pid) {
        self.rosters.borrow_mut().remove(&leader);
    }

    pub fn roster(&self, leader: Pid) -> Option<Rc<Roster>> {
        self.rosters.borrow().get(&leader).cloned()
    }

    /// A file that no path leads through, and that holds nothing open.
    pub fn blank(&self) -> BorrowedFd<'_> {
        self.blank.as_fd()
    }

    /// How long the run has taken, in whole ticks.
    pub fn now(&self) -> Duration {
        self.now.get()
    }

    /// Waits for that long, to within a tick.
    pub fn sleep(&self, time: Duration) -> impl Future<Output = ()> + '_ {
        let end = self.now() + time;
        future::poll_fn(move |_| {
            if self.now() >= end {
                return Poll::Ready(());
            }
            self.sleepers.borrow_mut().extend(Task::current());
            Poll::Pending
        })
    }

    /// Says each thing once for each program.
    pub fn warn(&self, program: &Path, warning: &'static str) {
        if self
            .warned
            .borrow_mut()
            .insert((program.to_owned(), warning))
        {
            self.options.format().warn(program, warning);
        }
    }

    fn serve(&self, signals: &Signals) -> std::result::Result<ExitStatus, Stop> {
        alarm::set(TICK_SECONDS);
        loop {
            tasks::run_ready();
            if let Some(stop) = self.stop.take() {
                return Err(stop);
            }
            if let Some(status) = self.status.get().filter(|_| self.tasks.get() == 0) {
                return Ok(status);
            }
            let has_signal = self.sources.wait(|call| {
                let pid = Pid::from_raw(call.pid() as i32);
                self.mailboxes.post(pid, Event::Notified(call));
            })?;
            if has_signal {
                if let Some(status) = self.receive_signal(signals)? {
                    return Ok(status);
                }
            }
        }
    }

    fn tick(&self) {
        self.now
            .set(self.now() + Duration::from_secs(TICK_SECONDS.into()));
        alarm::set(TICK_SECONDS);
        self.sleepers.take().into_iter().for_each(Task::wake);
        for pid in self.mailboxes.pids() {
            self.mailboxes.tick(pid);
        }
    }

    /// Returns the command's status if a signal ends the wait for its descendants.
    fn receive_signal(&self, signals: &Signals) -> io::Result<Option<ExitStatus>> {
        let info = signals.next()?;
        let Some(relayed) = self.stand_in.relayed(&info) else {
            match info.si_signo {
                libc::SIGALRM => self.tick(),
                _ => self.reap(),
            }
            return Ok(None);
        };
        // `kill 0` in a script signals the whole process group.
        let has_it_too = self.mailboxes.has(Pid::from_raw(relayed.sender() as i32));
        match (self.status.get(), self.command.get()) {
            (Some(status), _) if self.stand_in.ends_wait(&relayed) => return Ok(Some(status)),
            (None, Some(command)) if !has_it_too => relayed.pass_to(command.as_raw() as u32),
            _ => {}
        }
        Ok(None)
    }

    fn reap(&self) {
        loop {
            match sys::wait(libc::WNOHANG) {
                Ok(Some((pid, status, used))) => self.note(pid, status, used),
                // A thread that runs a new program takes another's ID, and its own is never reaped.
                Err(Errno::ECHILD) => break,
                _ => return,
            }
        }
        for pid in self.mailboxes.pids() {
            self.mailboxes.post(pid, Event::Ended(Duration::ZERO));
        }
    }

    fn note(&self, pid: Pid, status: ExitStatus, used: Duration) {
        let signal = status.stopped_signal();
        let is_event_stop = status.into_raw() >> 16 == libc::PTRACE_EVENT_STOP;
        let job_stop = signal.filter(|&it| is_event_stop && it != libc::SIGTRAP);
        if let Some(roster) = self.roster(pid) {
            roster.set_stopped(job_stop.is_some(), &self.mailboxes);
        }
        if self.command.get() == Some(pid) && self.status.get().is_none() {
            match job_stop {
                Some(signal) => self.stand_in.stop(signal),
                None => self.stand_in.resume(),
            }
            self.status.set(signal.is_none().then_some(status));
        }
        let event = signal.map_or(Event::Ended(used), |_| Event::Stopped(status));
        self.mailboxes.post(pid, event);
    }

    fn kill_all(&self) {
        for pid in self.mailboxes.pids() {
            sys::kill(pid, libc::SIGKILL);
        }
        while !self.mailboxes.pids().is_empty() {
            match sys::wait(0) {
                // A child whose fork has not been seen.
                Ok(Some((pid, status, _))) if status.stopped_signal().is_some() => {
                    sys::kill(pid, libc::SIGKILL)
                }
                Ok(Some((pid, _, used))) => self.mailboxes.post(pid, Event::Ended(used)),
                _ => break,
            }
        }
    }
}
