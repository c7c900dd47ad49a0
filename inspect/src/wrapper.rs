// SPDX-License-Identifier: GPL-2.0

//! Running a command under a filter, and standing in for it as `timeout` or `tini` would.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::{error, fmt, io, thread};

use libc::{c_ulong, pid_t, sock_filter};

use crate::listener::Listener;
use crate::signals::Signals;
use crate::stand_in::StandIn;
use crate::sys;

/// Why [`run`] has no exit status to give.
#[derive(Debug)]
#[non_exhaustive]
pub enum RunError {
    /// An error of [`Listener::install`] or [`probe`](crate::probe).
    Filter(io::Error),
    /// The command could not be started.
    Command(io::Error),
    /// The supervisor failed. The command is killed when this process ends.
    Supervisor(io::Error),
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Filter(error) => match error.raw_os_error() {
                Some(libc::EBUSY) => f.write_str(
                    "this process already has a seccomp supervisor, such as its container \
                     runtime, and the kernel allows only one listener",
                ),
                Some(libc::EPERM) => f.write_str(
                    "a seccomp filter forbids a new listener; is this under another supervisor?",
                ),
                _ => error.fmt(f),
            },
            Self::Command(error) | Self::Supervisor(error) => error.fmt(f),
        }
    }
}

impl error::Error for RunError {}

/// Runs `command` under `filter`, while `serve` answers its calls in another thread.
///
/// It returns the command's status once that has exited and `serve` has returned, which a loop
/// over [`Listener::receive`] does when the last descendant has gone. `SIGTERM`, `SIGINT`,
/// `SIGHUP` or `SIGQUIT` ends the wait for descendants, whose calls fail once this process ends.
///
/// This takes over the process, so call it once, before any other thread is running:
///
/// - It forks, and returns in the child. The parent [stands in](StandIn) for the command: it stops
///   and continues as the command does, and ends as the child does.
/// - The parent's signals are passed on to the command, which starts with the mask and the
///   dispositions that this process inherited.
/// - Orphans are adopted and every child is reaped, as it must be by a container's first process.
/// - The listener is [transparent](Listener::make_transparent), if the kernel can do that.
/// - The process becomes undumpable, which keeps the command out of its memory.
///
/// # Errors
///
/// See [`RunError`].
pub fn run(
    command: Command,
    filter: Vec<sock_filter>,
    serve: impl FnOnce(&Listener) -> io::Result<()> + Send + 'static,
) -> Result<ExitStatus, RunError> {
    sys::prctl(libc::PR_SET_DUMPABLE, 0).map_err(RunError::Supervisor)?;
    let signals = Signals::take();
    let stand_in = StandIn::start(&signals).map_err(RunError::Supervisor)?;
    let (listeners, listener) = mpsc::channel();
    let (pids, pid) = mpsc::channel();
    let (alive, until_exit) = mpsc::channel::<()>();

    // The filter goes on this thread and the command inherits it. The listener is thus born in
    // this process, and need not be passed back through calls that the filter would stop.
    start(move || {
        // Without the flag, calls are supervised all the same.
        let listener = Listener::install(&filter).inspect(|it| drop(it.make_transparent()));
        let installed = listener.is_ok();
        if listeners.send(listener).is_ok() && installed {
            let _ = pids.send(spawn(command, signals));
            // The command is killed if the thread that started it ends.
            let _ = until_exit.recv();
        }
    })?;
    let listener = receive(&listener)?.map_err(RunError::Filter)?;

    let (outcomes, served) = mpsc::channel();
    start(move || {
        let _wake = WakeOnDrop;
        let outcomes = outcomes;
        let _ = outcomes.send(serve(&listener));
    })?;
    let pid = receive(&pid)?.map_err(RunError::Command)?;
    watch(pid, alive, &signals, &stand_in, &served).map_err(RunError::Supervisor)
}

/// Has [`watch`] look again, however a thread ends.
struct WakeOnDrop;

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        sys::kill(process::id() as pid_t, libc::SIGCHLD);
    }
}

fn start(work: impl FnOnce() + Send + 'static) -> Result<(), RunError> {
    let thread = thread::Builder::new().spawn(work);
    thread.map(drop).map_err(RunError::Supervisor)
}

fn receive<T>(channel: &Receiver<T>) -> Result<T, RunError> {
    (channel.recv()).map_err(|error| RunError::Supervisor(io::Error::other(error)))
}

fn spawn(mut command: Command, signals: Signals) -> io::Result<pid_t> {
    // SAFETY: The closure only makes system calls, which is safe after a fork.
    unsafe {
        command.pre_exec(move || {
            signals.hand_down();
            // Fetching the path of the coming execve takes ptrace access to this child.
            sys::prctl(libc::PR_SET_DUMPABLE, 1)?;
            sys::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as c_ulong)
        });
    }
    command.spawn().map(|child| child.id() as pid_t)
}

/// Passes signals and stops on, and reaps children. `alive` is dropped when the command has exited.
fn watch(
    command: pid_t,
    alive: Sender<()>,
    signals: &Signals,
    stand_in: &StandIn,
    served: &Receiver<io::Result<()>>,
) -> io::Result<ExitStatus> {
    let (mut alive, mut status, mut is_done) = (Some(alive), None, false);
    loop {
        match (stand_in.relayed(&signals.next()?), status) {
            (Some(relayed), Some(_)) => is_done |= stand_in.ends_wait(&relayed),
            (Some(relayed), None) => relayed.pass_to(command as u32),
            (None, _) => {}
        }
        while let Some((pid, change)) = sys::reap(libc::WUNTRACED | libc::WCONTINUED) {
            if pid != command || status.is_some() {
                continue;
            }
            if let Some(signal) = change.stopped_signal() {
                stand_in.stop(signal);
                continue;
            }
            stand_in.resume();
            if !change.continued() {
                drop(alive.take());
                status = Some(change);
            }
        }
        match served.try_recv() {
            Ok(outcome) => is_done = outcome.map(|()| true)?,
            Err(TryRecvError::Disconnected) if !is_done => {
                return Err(io::Error::other(
                    "the thread that serves the listener panicked",
                ));
            }
            Err(_) => {}
        }
        if let Some(status) = status.filter(|_| is_done) {
            return Ok(status);
        }
    }
}
