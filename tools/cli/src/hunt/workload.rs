// SPDX-License-Identifier: GPL-2.0

//! Runs the user's command, as often as it takes.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use anyhow::{ensure, Context, Result};
use serde::Serialize;

use super::kernel_log::{KernelLog, Logged};
use crate::signals::Stop;

const POLL: Duration = Duration::from_millis(10);
/// How long a workload has to clean up after SIGTERM.
const GRACE: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited(i32),
    Killed(i32),
    TimedOut,
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }

    fn of(status: ExitStatus) -> Self {
        (status.code()).map_or(Self::Killed(status.signal().unwrap_or(0)), Self::Exited)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Killed(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => write!(f, "timed out"),
        }
    }
}

pub struct Run {
    pub ending: Ending,
    pub took: Duration,
    pub logged: Logged,
}

pub struct Workload<'a> {
    program: &'a OsString,
    arguments: &'a [OsString],
    stop: Stop,
}

/// The workload's process group. Dropping it ends what is left of that.
struct Group(Child);

impl Group {
    fn signal(&self, signal: libc::c_int) {
        // SAFETY: It takes no pointer. The number stays the group's for as long as it has members.
        unsafe { libc::killpg(self.0.id() as libc::pid_t, signal) };
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let asked = Instant::now();
        self.signal(libc::SIGTERM);
        while matches!(self.0.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
            thread::sleep(POLL);
        }
        self.signal(libc::SIGKILL);
    }
}

impl<'a> Workload<'a> {
    pub fn new(command: &'a [OsString]) -> Result<Self> {
        let (program, arguments) = command.split_first().context("give a command after --")?;
        // SAFETY: Neither takes a pointer. With the first, a daemon that the workload starts stays
        // our descendant, and so is provoked too. An inherited SIG_IGN would lose exit statuses.
        unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
        let stop = Stop::listen()?;
        Ok(Self {
            program,
            arguments,
            stop,
        })
    }

    /// It gets no input, so that every run is alike. If it is `heard`, all of its output goes to
    /// standard error.
    pub fn run(
        &self,
        heard: bool,
        limit: Option<Duration>,
        mut log: Option<&mut KernelLog>,
    ) -> Result<Run> {
        let output = || {
            if heard {
                io::stderr().into()
            } else {
                Stdio::null()
            }
        };
        let mut command = Command::new(self.program);
        command.args(self.arguments).process_group(0);
        command
            .stdin(Stdio::null())
            .stdout(output())
            .stderr(output());
        let (started, mut logged) = (Instant::now(), Logged::default());
        let mut group = match command.spawn() {
            Ok(child) => Some(Group(child)),
            Err(error) if heard => {
                return Err(error).context(format!("cannot run {:?}", self.program))
            }
            // It has started before, so this is what provoking execve() has led to.
            Err(_) => None,
        };
        loop {
            let ending = match &mut group {
                Some(Group(child)) => child.try_wait()?.map(Ending::of),
                None => Some(Ending::Exited(127)),
            };
            let took = started.elapsed();
            let ending = ending.or(limit
                .filter(|&limit| took > limit)
                .map(|_| Ending::TimedOut));
            ensure!(!self.stop.is_requested(), "stopped by a signal");
            (log.iter_mut()).try_for_each(|log| log.drain(&mut logged))?;
            match ending {
                Some(ending) => {
                    return Ok(Run {
                        ending,
                        took,
                        logged,
                    })
                }
                None => thread::sleep(POLL),
            }
        }
    }
}
