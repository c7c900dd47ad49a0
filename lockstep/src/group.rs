// SPDX-License-Identifier: GPL-2.0

//! A leader and its followers: the queues between them, and the watch on one that falls behind.

use std::cell::{Cell, RefCell};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_channel::{mpsc, oneshot};
use libc::siginfo_t;
use nix::unistd::Pid;

use crate::halt::{Halt, Result};
use crate::image::Seed;
use crate::monitor::Monitor;
use crate::report::{Process, Stop};
use crate::request::{Difference, Event, Request};
use crate::tracee::Tracee;

/// How many calls the leader may be ahead, where the policy lets it.
const QUEUE: usize = 10;
/// How many times as long as the fastest variant another may take, beyond the timeout.
const SLOWDOWN: u32 = 4;

/// One of the leader's calls, as a follower gets it.
pub struct Turn {
    pub request: Rc<Request>,
    /// For the follower to say that it has made the same call.
    pub agreed: oneshot::Sender<()>,
    /// Dropped if the leader ends in the call.
    pub outcome: oneshot::Receiver<Share>,
}

/// What came of a call in the leader.
#[derive(Default)]
pub struct Outcome {
    pub result: i64,
    /// The bytes that were written, for each of the call's outputs.
    pub outputs: Vec<Vec<u8>>,
    /// A signal whose handler runs as the call returns.
    pub signal: Option<siginfo_t>,
    /// The file that followers need in order to make the call themselves.
    pub file: Option<OwnedFd>,
    pub seed: Option<Seed>,
    /// The value that the leader has registered with epoll.
    pub token: Option<u64>,
}

/// An outcome, as one follower gets it.
pub struct Share {
    pub outcome: Rc<Outcome>,
    /// After a fork, where the follower's child belongs.
    pub child: Option<Place>,
    /// For the follower to say that it has applied the outcome.
    pub done: oneshot::Sender<()>,
}

/// A follower's place in a group.
pub struct Place {
    pub group: Rc<Group>,
    pub variant: usize,
    pub turns: mpsc::Receiver<Turn>,
}

pub struct Group {
    pub monitor: Rc<Monitor>,
    process: RefCell<Process>,
    pids: RefCell<Vec<Pid>>,
    /// How many calls the furthest variant has come to, and the last of them.
    front: Cell<(u64, Event)>,
    /// The longest that the furthest variant has run between two calls.
    longest: Cell<Duration>,
    /// Once the leader has ended, how many calls it came to.
    end: Cell<Option<u64>>,
}

impl Group {
    /// Returns the leader's end of each queue, and the followers' places.
    pub fn new(
        monitor: &Rc<Monitor>,
        pid: Pid,
        program: PathBuf,
    ) -> (Rc<Self>, Vec<mpsc::Sender<Turn>>, Vec<Place>) {
        let group = Rc::new(Self {
            monitor: monitor.clone(),
            process: RefCell::new(Process { pid, program }),
            pids: RefCell::new(vec![pid]),
            front: Cell::new((0, Event::Start)),
            longest: Cell::default(),
            end: Cell::default(),
        });
        let ends = (1..monitor.options.variants.into()).map(|variant| {
            let (queue, turns) = mpsc::channel(QUEUE);
            (
                queue,
                Place {
                    group: group.clone(),
                    variant,
                    turns,
                },
            )
        });
        let (queues, places) = ends.unzip();
        (group, queues, places)
    }

    pub fn join(&self, follower: Pid) {
        self.pids.borrow_mut().push(follower);
    }

    pub fn pids(&self) -> Vec<Pid> {
        self.pids.borrow().clone()
    }

    pub fn process(&self) -> Process {
        self.process.borrow().clone()
    }

    pub fn set_program(&self, program: PathBuf) {
        self.process.borrow_mut().program = program;
    }

    pub fn has_ended(&self) -> bool {
        self.end.get().is_some()
    }

    pub fn diverged(&self, variant: usize, event: Event, difference: Difference) -> Halt {
        Stop::Diverged {
            process: self.process(),
            variant,
            call: event.to_string(),
            difference,
        }
        .into()
    }

    pub fn refused(&self, event: Event, reason: &'static str) -> Halt {
        Stop::Refused {
            process: self.process(),
            call: event.to_string(),
            reason,
        }
        .into()
    }
}

/// How far one variant has come.
pub struct Progress {
    pub group: Rc<Group>,
    pub variant: usize,
    calls: u64,
    running_since: Instant,
    /// Its processor time when it was first seen to be waited for. Wall time would count against
    /// it whatever else the machine has to do.
    late_since: Option<Duration>,
}

impl Progress {
    pub fn new(group: Rc<Group>, variant: usize) -> Self {
        Self {
            group,
            variant,
            calls: 0,
            running_since: Instant::now(),
            late_since: None,
        }
    }

    pub fn arrive(&mut self, event: Event) {
        let group = &self.group;
        self.calls += 1;
        self.late_since = None;
        if self.calls > group.front.get().0 {
            group.front.set((self.calls, event));
            group
                .longest
                .set(group.longest.get().max(self.running_since.elapsed()));
        }
    }

    pub fn depart(&mut self) {
        self.running_since = Instant::now();
    }

    /// For the leader's task to call last.
    pub fn end(&self) {
        self.group.end.set(Some(self.calls));
        self.group
            .pids()
            .into_iter()
            .for_each(|pid| self.group.monitor.mailboxes.tick(pid));
    }

    /// Fails if there is no point in the variant running on.
    pub fn check(&mut self, tracee: &Tracee) -> Result<()> {
        if self.group.end.get().is_some_and(|end| self.calls >= end) {
            return Err(Halt::Abandoned);
        }
        if self.group.front.get().0 > self.calls {
            let now = tracee.processor_time()?;
            let timeout = Duration::from_secs(self.group.monitor.options.timeout.into());
            if now - *self.late_since.get_or_insert(now)
                > timeout + self.group.longest.get() * SLOWDOWN
            {
                return Err(self.diverged(Difference::Timeout));
            }
        }
        Ok(())
    }

    /// A divergence at the furthest call that any variant has come to.
    pub fn diverged(&self, difference: Difference) -> Halt {
        self.group
            .diverged(self.variant, self.group.front.get().1, difference)
    }
}
