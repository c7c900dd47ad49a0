// SPDX-License-Identifier: GPL-2.0

//! A leader and its followers, and the turns that pass between them.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::future::Future;
use std::path::PathBuf;
use std::rc::Rc;

use libc::siginfo_t;
use nix::unistd::Pid;

use crate::descriptors::Loan;
use crate::front::Front;
use crate::halt::{Halt, Result};
use crate::image::Seed;
use crate::monitor::Monitor;
use crate::names::Clash;
use crate::report::{Divergence, Process, Stop};
use crate::request::{Difference, Event, Request};
use crate::roster::Roster;
use crate::tokens::Token;

/// How many calls the leader may be ahead, where the policy lets it.
const QUEUE: usize = 10;

/// One of the leader's calls, as its followers get it.
pub struct Turn {
    pub request: Request,
    /// It creates a file under a name that must be new.
    pub is_exclusive: bool,
    /// How many followers have made the same call.
    pub agreed: Cell<usize>,
    pub clash: Clash,
    pub outcome: OnceCell<Outcome>,
    /// After a fork, where each follower's child belongs.
    pub children: RefCell<Vec<Place>>,
    /// Where each follower has put the code that the call maps.
    pub mapped: RefCell<Vec<u64>>,
    /// How many followers have applied the outcome.
    pub done: Cell<usize>,
}

/// What came of a call in the leader.
#[derive(Default)]
pub struct Outcome {
    pub result: i64,
    /// The bytes that were written, for each of the call's outputs.
    pub outputs: Vec<Vec<u8>>,
    /// They were read from a signalfd.
    pub is_signal_records: bool,
    /// A signal whose handler runs as the call returns.
    pub signal: Option<Box<siginfo_t>>,
    /// The files that followers need in order to make the call themselves.
    pub loan: Loan,
    pub seed: Option<Box<Seed>>,
    pub token: Option<Token>,
}

impl Outcome {
    pub fn of(result: i64) -> Self {
        Self {
            result,
            ..Self::default()
        }
    }
}

/// A follower's place in a group.
pub struct Place {
    pub group: Rc<Group>,
    pub variant: usize,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.group.is_deserted.set(true);
        self.group.roster.notify();
    }
}

pub struct Group {
    pub monitor: Rc<Monitor>,
    pub front: Front,
    /// The first that a variant has found. Each variant adds its place before it is reported.
    pub divergence: RefCell<Option<Box<Divergence>>>,
    process: RefCell<Process>,
    pub roster: Rc<Roster>,
    /// For each follower, the turns that it has yet to take.
    queues: RefCell<Vec<VecDeque<Rc<Turn>>>>,
    is_alarmed: Cell<bool>,
    /// A follower has ended, or will never start.
    is_deserted: Cell<bool>,
}

impl Group {
    /// Also returns the followers' places.
    pub fn new(monitor: &Rc<Monitor>, pid: Pid, program: PathBuf) -> (Rc<Self>, Vec<Place>) {
        let variants = monitor.options.variants.into();
        let group = Rc::new(Self {
            monitor: monitor.clone(),
            front: Front::default(),
            divergence: RefCell::default(),
            process: RefCell::new(Process { pid, program }),
            roster: Rc::new(Roster::new(pid, variants)),
            queues: RefCell::new(vec![VecDeque::new(); variants - 1]),
            is_alarmed: Cell::default(),
            is_deserted: Cell::default(),
        });
        monitor.enrol(pid, group.roster.clone());
        let place = |variant| Place {
            group: group.clone(),
            variant,
        };
        let places = (1..variants).map(place).collect();
        (group, places)
    }

    /// The leader's, which is the one that all variants see.
    pub fn pid(&self) -> Pid {
        self.process.borrow().pid
    }

    /// Of the variants that have not been reaped, the leader first.
    pub fn pids(&self) -> Vec<Pid> {
        self.roster.living(0, &self.monitor.mailboxes)
    }

    pub fn followers(&self) -> usize {
        usize::from(self.monitor.options.variants) - 1
    }

    pub fn process(&self) -> Process {
        self.process.borrow().clone()
    }

    pub fn set_program(&self, program: PathBuf) {
        self.process.borrow_mut().program = program;
    }

    /// Waits until `look` finds something, unless the group diverges, or `is_futile` says that
    /// nothing will be found.
    fn wait<'a, T>(
        &'a self,
        mut look: impl FnMut() -> Option<T> + 'a,
        is_futile: impl Fn() -> bool + 'a,
    ) -> impl Future<Output = Result<T>> + 'a {
        self.roster.until(move || match self.is_alarmed.get() {
            true => Some(Err(Halt::Alarm)),
            false => (look().map(Ok)).or_else(|| is_futile().then_some(Err(Halt::Abandoned))),
        })
    }

    /// For the leader: waits until its followers have made `condition` true.
    pub fn await_followers<'a>(
        &'a self,
        condition: impl Fn() -> bool + 'a,
    ) -> impl Future<Output = Result<()>> + 'a {
        self.wait(move || condition().then_some(()), || self.is_deserted.get())
    }

    /// For a follower: waits until the leader has made `look` find something.
    pub fn await_leader<'a, T>(
        &'a self,
        look: impl FnMut() -> Option<T> + 'a,
    ) -> impl Future<Output = Result<T>> + 'a {
        self.wait(look, || self.front.has_ended())
    }

    /// Queues one of the leader's requests, once no follower is too far behind.
    pub async fn post(&self, request: Request, is_exclusive: bool) -> Result<Rc<Turn>> {
        let has_room = || self.queues.borrow().iter().all(|it| it.len() < QUEUE);
        self.await_followers(|| has_room() && !self.is_deserted.get())
            .await?;
        let turn = Rc::new(Turn {
            request,
            is_exclusive,
            agreed: Cell::default(),
            clash: Clash::default(),
            outcome: OnceCell::new(),
            children: RefCell::default(),
            mapped: RefCell::default(),
            done: Cell::default(),
        });
        for queue in self.queues.borrow_mut().iter_mut() {
            queue.push_back(turn.clone());
        }
        self.roster.notify();
        Ok(turn)
    }

    pub fn next_turn(&self, variant: usize) -> impl Future<Output = Result<Rc<Turn>>> + '_ {
        self.await_leader(move || self.queues.borrow_mut()[variant - 1].pop_front())
    }

    pub fn agree_to(&self, turn: &Turn) {
        turn.agreed.set(turn.agreed.get() + 1);
        self.roster.notify();
    }

    pub fn put_back(&self, variant: usize, turn: Rc<Turn>) {
        self.queues.borrow_mut()[variant - 1].push_front(turn);
    }

    pub fn divergence(
        &self,
        variant: usize,
        event: Event,
        difference: Difference,
    ) -> Box<Divergence> {
        Box::new(Divergence {
            process: self.process(),
            variant,
            call: event.to_string(),
            difference,
            cause: None,
            places: Vec::new(),
        })
    }

    /// Has every variant's task give up what it is doing.
    pub fn alarm(&self, divergence: Box<Divergence>) -> Halt {
        if !self.is_alarmed.replace(true) {
            self.divergence.replace(Some(divergence));
            for pid in self.pids() {
                self.monitor.mailboxes.alarm(pid);
            }
            self.roster.notify();
        }
        Halt::Alarm
    }

    pub fn is_alarmed(&self) -> bool {
        self.is_alarmed.get()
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
