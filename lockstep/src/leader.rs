// SPDX-License-Identifier: GPL-2.0

//! The task that serves a leader: it announces each call, has it run, and shares the outcome.

use std::convert::Infallible;
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;

use nix::unistd::Pid;
use syscalls::x86_64::Sysno;

use crate::calls::{self, Kind, Needs, Risk};
use crate::capture::{self, Captured};
use crate::clock::{Clock, CLOCK_PATH};
use crate::descriptors::Loan;
use crate::group::{Group, Outcome, Turn};
use crate::halt::{Halt, Result};
use crate::held::Held;
use crate::image::{self, Seed};
use crate::options::OnDivergence;
use crate::outputs::Interrupted;
use crate::proc::{self, SignalState};
use crate::progress::Progress;
use crate::request::{Difference, Event, Request, Value};
use crate::review::review;
use crate::tokens::{Token, Tokens, SIGNAL_RECORD};
use crate::tracee::{Arrival, Return, Tracee, RESTART_ALWAYS};
use crate::{alarm, alone, sys};

pub struct Leader {
    tracee: Tracee,
    progress: Progress,
    held: Held,
    interrupted: Interrupted,
    clock: Option<Clock>,
    /// It has given the kernel a token to hand back with a signal.
    has_signal_tokens: bool,
}

impl Leader {
    pub fn new(tracee: Tracee, group: Rc<Group>) -> Self {
        Self {
            tracee,
            progress: Progress::new(group, 0),
            held: Held::default(),
            interrupted: Interrupted::default(),
            clock: None,
            has_signal_tokens: false,
        }
    }

    /// The process is stopped, or is a new child that is about to stop.
    pub async fn run(mut self, is_new_child: bool) -> Result<()> {
        let Err(halt) = self.serve(is_new_child).await;
        let monitor = self.progress.group.monitor.clone();
        let may_go_on = monitor.options.on_divergence == OnDivergence::Continue;
        match halt {
            Halt::Stop(_) => return Err(halt),
            _ if self.progress.group.is_alarmed() => {
                alarm::testify(&self.tracee, self.progress).await?;
                if !may_go_on {
                    return Ok(());
                }
            }
            // Its followers' parents diverged before they had forked.
            Halt::Abandoned if may_go_on => drop(self.progress),
            _ => {
                self.tracee.send(libc::SIGKILL);
                return Ok(());
            }
        }
        alone::run(monitor, self.tracee, self.held).await.map(drop)
    }

    async fn serve(&mut self, is_new_child: bool) -> Result<Infallible> {
        if is_new_child {
            self.tracee.first_stop().await?;
        }
        self.tracee.resume()?;
        loop {
            match self.tracee.arrive().await? {
                Arrival::Tick => self.progress.check(&self.tracee)?,
                Arrival::Signal(info) => {
                    self.held.defer(&self.tracee, *info)?;
                    self.call_back()?;
                }
                Arrival::Fault(signal) => self.fault(signal).await?,
                Arrival::Counter(length) => self.counter(length).await?,
                Arrival::Forked(_) => self.tracee.resume()?,
                Arrival::Call => {
                    if let Some(call) = capture::admit(&self.tracee, &self.progress)? {
                        self.call(call).await?;
                    }
                }
            }
        }
    }

    /// A handler runs only at a call that the monitor sees, so it must not wait for the clock's.
    fn call_back(&self) -> Result<()> {
        let clock = self.clock.as_ref();
        Ok(clock.map_or(Ok(()), |it| it.call_back(self.held.is_holding()))?)
    }

    /// Queues a request, and waits for every follower to match it if the policy says so.
    async fn announce(
        &mut self,
        request: Request,
        risk: Risk,
        is_exclusive: bool,
    ) -> Result<Rc<Turn>> {
        self.progress.arrive(request.event);
        let group = &self.progress.group;
        let turn = group.post(request, is_exclusive).await?;
        if group.monitor.options.policy.holds(risk) {
            let all_agree = || turn.agreed.get() == group.followers();
            group.await_followers(all_agree).await?;
        }
        Ok(turn)
    }

    fn share<'a>(&mut self, turn: &'a Turn, outcome: Outcome) -> &'a Outcome {
        self.progress.depart();
        self.progress.group.roster.notify();
        turn.outcome.get_or_init(|| outcome)
    }

    async fn fault(&mut self, signal: i32) -> Result<()> {
        let request = Request::bare(Event::Fault(signal));
        let turn = self.announce(request, Risk::Barrier, false).await?;
        // Otherwise the leader dies of it, and its followers end without a core file each.
        if SignalState::of(self.tracee.pid)?.catches(signal) {
            self.share(&turn, Outcome::default());
        }
        self.tracee.resume_with(signal)
    }

    async fn counter(&mut self, length: usize) -> Result<()> {
        let turn = self
            .announce(Request::bare(Event::Counter), Risk::Low, false)
            .await?;
        let value = sys::time_stamp_counter();
        self.share(&turn, Outcome::of(value as i64));
        self.tracee.give_counter(length, value)
    }

    async fn call(&mut self, (request, mut captured): (Request, Box<Captured>)) -> Result<()> {
        let (event, spec) = (request.event, captured.spec);
        let turn = self.announce(request, spec.risk, spec.is_exclusive).await?;
        if let Some(path) = turn.clash.settle()? {
            return Box::pin(self.rename(&turn, &captured, path)).await;
        }
        let loan = match spec.needs {
            Needs::Nothing => Loan::default(),
            Needs::Descriptor(index) => Loan::of(self.tracee.pid, [captured.args[index] as i32])?,
            Needs::Path => Loan::for_path(self.tracee.pid)?,
        };
        if let Some(reason) = self.objection(&turn.request, &captured, &loan)? {
            return Err(self.progress.group.refused(event, reason));
        }
        if let Some(result) = self.own_answer(&turn.request)? {
            self.share(&turn, Outcome::of(result));
            return self.tracee.answer(result);
        }

        if self.held.is_holding() {
            self.held.release(&self.tracee);
            self.call_back()?;
        }
        let result = match self.tracee.run().await? {
            Return::Value(result) => result,
            Return::Forked(child) => return self.forked(&turn, child).await,
        };
        let mut outcome = Outcome {
            loan,
            token: captured.token,
            is_signal_records: self.has_read_signals(event, &captured, result),
            ..Outcome::of(result)
        };
        self.has_signal_tokens |= matches!(captured.token, Some(Token::Signal(_)));
        self.interrupted
            .carry_over(event, result, &mut captured.outputs);
        for output in &captured.outputs {
            outcome
                .outputs
                .push(output.collect(self.tracee.memory, result)?);
        }
        // A signal that comes later is held until the next call.
        let has_signal = self.tracee.call()?.is_signalled() || self.held.has_released();
        if spec.kind == Kind::Exec && result == 0 {
            self.clock = None;
            self.tracee.halt(result).await?;
            let seed = outcome.seed.insert(Box::new(Seed::of(&self.tracee)?));
            image::prepare(&self.tracee, seed, 0)?;
        }
        if has_signal {
            outcome.signal = self.held.resume(&self.tracee).await?.map(Box::new);
        }

        let outcome = self.share(&turn, outcome);
        if spec.risk == Risk::Barrier {
            // The leader's next call could change what they need for this one.
            let group = &self.progress.group;
            let all_done = || turn.done.get() == group.followers();
            group.await_followers(all_done).await?;
            if let Some(seed) = &outcome.seed {
                review(group, seed)?;
            }
        }
        if !has_signal {
            self.tracee.resume()?;
        }
        Ok(())
    }

    /// Gives each variant `path` in place of its own, and has it make the call again.
    async fn rename(&mut self, turn: &Turn, captured: &Captured, path: Vec<u8>) -> Result<()> {
        for output in &captured.outputs {
            if !output.apply(self.tracee.memory, &path, None, &Tokens::default())? {
                return Err(self.progress.diverged(Difference::Result));
            }
        }
        let outcome = Outcome {
            outputs: vec![path],
            ..Outcome::of(RESTART_ALWAYS)
        };
        self.share(turn, outcome);
        self.tracee.halt(RESTART_ALWAYS).await?;
        self.tracee.resume()
    }

    /// Why a call on which all variants agree must still not run.
    fn objection(
        &self,
        request: &Request,
        captured: &Captured,
        loan: &Loan,
    ) -> Result<Option<&'static str>> {
        let [start, len, protection, ..] = captured.args;
        let is_clock = |file| self.clock.as_ref().is_some_and(|clock| clock.is(file));
        let is_shared = match captured.spec.kind {
            Kind::Refused(reason) => return Ok(Some(reason)),
            _ if request.last() == Some(&Value::TooLarge) => return Ok(Some(capture::TOO_LARGE)),
            Kind::SharedMap => !loan.first().is_some_and(is_clock),
            Kind::Protect if protection as i32 & libc::PROT_WRITE != 0 => {
                let range = start..start.saturating_add(len);
                proc::is_shared(self.tracee.pid, &range)?
            }
            _ => false,
        };
        Ok(is_shared.then_some(calls::SHARED_MEMORY))
    }

    /// The result of a call, if that is the monitor's to give.
    fn own_answer(&mut self, request: &Request) -> Result<Option<i64>> {
        let call = self.tracee.call()?;
        let give = |file: BorrowedFd<'_>| match call.add_fd(file, None) {
            Ok(fd) => i64::from(fd),
            Err(error) => -i64::from(error.raw_os_error().unwrap_or(libc::EIO)),
        };
        let is_open = matches!(request.event, Event::Call(Sysno::open | Sysno::openat));
        let path = is_open.then(|| request.first_bytes()).flatten();
        Ok(Some(match (request.last(), path) {
            // Nothing fixes bytes that could not be fetched, so the kernel must not try them again.
            (Some(Value::Invalid(errno)), _) if call.result().is_none() => -(*errno as i64),
            (_, Some(path)) if proc::is_own_maps(path, self.tracee.pid) => -i64::from(libc::EACCES),
            (_, Some(path)) if path == image::PRELOAD_PATH.as_bytes() => {
                give(image::preload_library()?.as_fd())
            }
            (_, Some(path)) if path == CLOCK_PATH.as_bytes() => {
                give(self.clock.insert(Clock::new()?).as_fd())
            }
            _ => return Ok(None),
        }))
    }

    fn has_read_signals(&self, event: Event, captured: &Captured, result: i64) -> bool {
        use Sysno::{preadv2, read, readv};
        self.has_signal_tokens
            && matches!(event, Event::Call(read | readv | preadv2))
            && result > 0
            && result as usize % SIGNAL_RECORD == 0
            && proc::is_signalfd(self.tracee.pid, captured.args[0] as i32)
    }

    /// The outcome is shared before the call returns, because `vfork` waits for the child, and the
    /// child for its own followers.
    async fn forked(&mut self, turn: &Turn, child: Pid) -> Result<()> {
        let parent = &self.progress.group;
        let monitor = parent.monitor.clone();
        monitor.sources.share()?;
        let tracee = Tracee::new(child, &monitor.mailboxes);
        let (group, places) = Group::new(&monitor, child, parent.process().program);
        monitor.spawn(Self::new(tracee, group).run(true));
        turn.children.replace(places);
        self.share(turn, Outcome::of(child.as_raw().into()));
        self.tracee.finish_fork().await?;
        self.tracee.resume()
    }
}
