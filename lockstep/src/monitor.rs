// SPDX-License-Identifier: GPL-2.0

//! The event loop: it sorts stops and notifications into mailboxes, and runs the tasks.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::future::Future;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};

use firstfetch_inspect::{Listener, Signals};
use futures_executor::{LocalPool, LocalSpawner};
use futures_util::task::LocalSpawnExt;
use nix::errno::Errno;
use nix::poll::{poll, PollFd, PollFlags};
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use crate::halt::{Halt, Result};
use crate::mailbox::{Event, Mailboxes};
use crate::options::Options;
use crate::report::Stop;
use crate::sys;

const TICK_MILLISECONDS: u16 = 1000;
const ENDING: [i32; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// What all tasks share.
pub struct Monitor {
    pub options: Options,
    pub mailboxes: Mailboxes,
    /// The leader of the first group, which the monitor stands in for.
    pub command: Cell<Option<Pid>>,
    /// One for each variant, with all its descendants.
    listeners: RefCell<Vec<&'static Listener>>,
    spawner: LocalSpawner,
    tasks: Cell<usize>,
    status: Cell<Option<ExitStatus>>,
    stop: RefCell<Option<Stop>>,
    warned: RefCell<HashSet<(PathBuf, &'static str)>>,
}

/// Runs the task that `start` makes, and all that it spawns, until the command and its descendants
/// have ended. No variant outlives this.
pub fn run<Task: Future<Output = Result<()>> + 'static>(
    options: Options,
    start: impl FnOnce(Rc<Monitor>, Signals) -> Task,
) -> std::result::Result<ExitStatus, Stop> {
    let mut pool = LocalPool::new();
    let monitor = Rc::new(Monitor {
        options,
        mailboxes: Mailboxes::default(),
        command: Cell::default(),
        listeners: RefCell::default(),
        spawner: pool.spawner(),
        tasks: Cell::default(),
        status: Cell::default(),
        stop: RefCell::default(),
        warned: RefCell::default(),
    });
    let signals = Signals::take();
    monitor.spawn(start(monitor.clone(), signals));
    let served = monitor.serve(&mut pool, &signals);
    monitor.kill_all();
    served
}

impl Monitor {
    pub fn spawn(self: &Rc<Self>, task: impl Future<Output = Result<()>> + 'static) {
        let monitor = self.clone();
        self.tasks.set(self.tasks.get() + 1);
        let spawned = self.spawner.spawn_local(async move {
            if let Err(Halt::Stop(stop)) = task.await {
                monitor.stop.borrow_mut().get_or_insert(*stop);
            }
            monitor.tasks.set(monitor.tasks.get() - 1);
        });
        spawned.expect("the pool outlives its tasks");
    }

    pub fn add_listener(&self, listener: Listener) {
        // Calls wait in mailboxes, and each borrows its listener.
        self.listeners
            .borrow_mut()
            .push(Box::leak(Box::new(listener)));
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

    fn serve(
        &self,
        pool: &mut LocalPool,
        signals: &Signals,
    ) -> std::result::Result<ExitStatus, Stop> {
        // SAFETY: `Signals::take` has initialised the set.
        let taken = unsafe { SigSet::from_sigset_t_unchecked(signals.taken()) };
        let signals = SignalFd::with_flags(&taken, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)
            .map_err(io::Error::from)?;
        let mut ticked = Instant::now();
        loop {
            pool.run_until_stalled();
            if let Some(stop) = self.stop.take() {
                return Err(stop);
            }
            if let Some(status) = self.status.get().filter(|_| self.tasks.get() == 0) {
                return Ok(status);
            }
            if self.receive_calls(&signals)? {
                if let Some(status) = self.receive_signals(&signals)? {
                    return Ok(status);
                }
            }
            if ticked.elapsed() >= Duration::from_millis(TICK_MILLISECONDS.into()) {
                ticked = Instant::now();
                self.mailboxes
                    .pids()
                    .into_iter()
                    .for_each(|pid| self.mailboxes.tick(pid));
            }
        }
    }

    /// Waits until something happens, and says whether there are signals to read.
    fn receive_calls(&self, signals: &SignalFd) -> io::Result<bool> {
        let listeners = self.listeners.take();
        let sources = listeners
            .iter()
            .map(|it| it.as_fd())
            .chain([signals.as_fd()]);
        let mut polled: Vec<_> = sources
            .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
            .collect();
        match poll(&mut polled, TICK_MILLISECONDS) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let has = |fd: &PollFd, flag| fd.revents().is_some_and(|seen| seen.contains(flag));
        for (&listener, fd) in listeners.iter().zip(&polled) {
            if has(fd, PollFlags::POLLIN) {
                if let Some(call) = listener.receive_ready()? {
                    self.mailboxes
                        .post(Pid::from_raw(call.pid() as i32), Event::Notified(call));
                }
            }
            if !has(fd, PollFlags::POLLHUP) {
                self.listeners.borrow_mut().push(listener);
            }
        }
        Ok(has(&polled[listeners.len()], PollFlags::POLLIN))
    }

    /// Returns the command's status if a signal ends the wait for its descendants.
    fn receive_signals(&self, signals: &SignalFd) -> io::Result<Option<ExitStatus>> {
        let Some(info) = signals.read_signal()? else {
            return Ok(None);
        };
        let signal = info.ssi_signo as i32;
        // A terminal signals its whole process group, and so does `kill 0` in a script.
        let has_it_too = info.ssi_code == libc::SI_KERNEL && signal != libc::SIGHUP
            || self.mailboxes.has(Pid::from_raw(info.ssi_pid as i32));
        match (signal, self.status.get(), self.command.get()) {
            (libc::SIGCHLD, ..) => self.reap(),
            (libc::SIGPIPE, ..) => {}
            (_, Some(status), _) if ENDING.contains(&signal) => return Ok(Some(status)),
            (_, None, Some(command)) if !has_it_too => sys::kill(command, signal),
            _ => {}
        }
        Ok(None)
    }

    fn reap(&self) {
        while let Some((pid, status)) = sys::wait(libc::WNOHANG) {
            if status.stopped_signal().is_some() {
                self.mailboxes.post(pid, Event::Stopped(status));
                continue;
            }
            if self.command.get() == Some(pid) && self.status.get().is_none() {
                self.status.set(Some(status));
            }
            self.mailboxes.post(pid, Event::Ended);
        }
    }

    fn kill_all(&self) {
        self.mailboxes
            .pids()
            .into_iter()
            .for_each(|pid| sys::kill(pid, libc::SIGKILL));
        while !self.mailboxes.pids().is_empty() {
            match sys::wait(0) {
                // A child whose fork has not been seen.
                Some((pid, status)) if status.stopped_signal().is_some() => {
                    sys::kill(pid, libc::SIGKILL)
                }
                Some((pid, _)) => self.mailboxes.post(pid, Event::Ended),
                None => break,
            }
        }
    }
}
