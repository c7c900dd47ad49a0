// SPDX-License-Identifier: GPL-2.0

//! The task that serves a follower: it matches each call with the leader's, and applies the outcome.
//!
//! A follower has none of the leader's descriptors, and its children are the monitor's. So it can
//! neither keep a pipe open that the leader has closed, nor hear of a child that the leader has not.

mod apply;

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use libc::user_regs_struct;

use crate::calls::Kind;
use crate::capture::{self, Captured};
use crate::cause::{self, Side};
use crate::group::{Outcome, Place, Turn};
use crate::halt::{Halt, Result};
use crate::memory::span;
use crate::names::REDRAW;
use crate::options::OnDivergence;
use crate::outputs::Interrupted;
use crate::progress::Progress;
use crate::request::{Difference, Event, Request};
use crate::tokens::Tokens;
use crate::tracee::{is_error, Arrival, Tracee, RESTARTS};
use crate::{alarm, sys};

/// What a new child must be given before it runs.
pub struct Birth {
    /// Its parent's, from before the call that we injected.
    registers: user_regs_struct,
    /// Where it keeps its ID, which is to be its leader's.
    id_at: Option<u64>,
}

pub struct Follower {
    tracee: Tracee,
    progress: Progress,
    _place: Place,
    tokens: Tokens,
    interrupted: Interrupted,
}

impl Follower {
    pub fn new(tracee: Tracee, place: Place) -> Self {
        Self {
            tracee,
            progress: Progress::new(place.group.clone(), place.variant),
            _place: place,
            tokens: Tokens::default(),
            interrupted: Interrupted::default(),
        }
    }

    /// The process is stopped, or is a new child that is about to stop.
    pub async fn run(mut self, birth: Option<Birth>) -> Result<()> {
        let Err(halt) = self.serve(birth).await;
        let group = self.progress.group.clone();
        match halt {
            Halt::Stop(_) => return Err(halt),
            Halt::Gone if !group.front.has_ended() => self.mourn().await,
            _ => {}
        }
        if group.is_alarmed() {
            alarm::testify(&self.tracee, self.progress).await?;
            if group.monitor.options.on_divergence == OnDivergence::Stop {
                return Ok(());
            }
        }
        self.tracee.send(libc::SIGKILL);
        Ok(())
    }

    /// A follower that ends before its leader has diverged, unless it was only the first of them
    /// to use up its processor time.
    async fn mourn(&self) {
        let group = &self.progress.group;
        self.tracee.send(libc::SIGKILL);
        let used = self.tracee.end().await;
        if group.front.has_ended() || !group.monitor.mailboxes.has(group.pid()) {
            return;
        }
        // The limit is checked by ticks of the clock, so it can strike a little early.
        let most = sys::limit(group.pid(), libc::RLIMIT_CPU).map(|it| it.rlim_max);
        if most.is_ok_and(|most| used + used / 2 >= Duration::from_secs(most)) {
            sys::kill(group.pid(), libc::SIGKILL);
        } else {
            self.progress.diverged(Difference::Killed);
        }
    }

    async fn serve(&mut self, birth: Option<Birth>) -> Result<Infallible> {
        if let Some(Birth { registers, id_at }) = birth {
            self.tracee.first_stop().await?;
            self.tracee.change_registers(|own| {
                *own = user_regs_struct {
                    rax: 0,
                    rsp: own.rsp,
                    ..registers
                }
            })?;
            let id = self.progress.group.pid().as_raw().to_ne_bytes();
            let at = id_at.map(|at| span(at, id.len()));
            // As in the kernel, a bad address is no error.
            self.tracee.memory.write(at.as_slice(), &id)?;
        }
        self.tracee.resume()?;
        loop {
            match self.tracee.arrive().await? {
                Arrival::Tick => self.progress.check(&self.tracee)?,
                // Its signals are the leader's, and come with an outcome.
                Arrival::Signal(_) | Arrival::Forked(_) => {
                    let group = &self.progress.group;
                    group
                        .await_leader(|| (!group.roster.is_stopped()).then_some(()))
                        .await?;
                    self.tracee.resume()?;
                }
                Arrival::Fault(signal) => {
                    self.meet(Event::Fault(signal)).await?;
                    self.tracee.resume_with(signal)?;
                }
                Arrival::Counter(length) => {
                    let value = self.meet(Event::Counter).await?;
                    self.tracee.give_counter(length, value as u64)?;
                }
                Arrival::Call => {
                    if let Some(call) = capture::admit(&self.tracee, &self.progress)? {
                        self.call(call).await?;
                    }
                }
            }
        }
    }

    /// Waits for the leader's next request.
    async fn next_turn(&mut self, event: Event) -> Result<Rc<Turn>> {
        self.progress.arrive(event);
        self.progress.group.next_turn(self.progress.variant).await
    }

    /// For what is not a call. Returns the leader's result.
    async fn meet(&mut self, event: Event) -> Result<i64> {
        let turn = self.next_turn(event).await?;
        Ok(self.agree(&turn, &Request::bare(event)).await?.result)
    }

    /// Matches a request with the leader's, and waits for the outcome.
    async fn agree<'a>(&mut self, turn: &'a Turn, request: &Request) -> Result<&'a Outcome> {
        let Progress { group, variant, .. } = &self.progress;
        let is_clash = |_: &_| turn.is_exclusive && turn.clash.add(&turn.request, request);
        if let Some(difference) = turn.request.compare(request).filter(|it| !is_clash(it)) {
            let mut divergence = group.divergence(*variant, turn.request.event, difference);
            let side = |pid, request| Side { pid, request };
            let leader = side(group.pid(), &turn.request);
            divergence.cause = cause::guess(&leader, &side(self.tracee.pid, request), *variant);
            return Err(group.alarm(divergence));
        }
        group.agree_to(turn);
        let outcome = group.await_leader(|| turn.outcome.get()).await?;
        self.progress.depart();
        Ok(outcome)
    }

    async fn call(&mut self, (request, mut captured): (Request, Box<Captured>)) -> Result<()> {
        let mut turn = self.next_turn(request.event).await?;
        while captured.spec.is_exclusive && turn.request.event == REDRAW {
            self.progress.group.agree_to(&turn);
            turn = self.next_turn(request.event).await?;
        }
        if turn.is_exclusive && request.event == REDRAW {
            self.progress.retreat();
            self.progress.group.put_back(self.progress.variant, turn);
            return self.tracee.release();
        }
        let outcome = self.agree(&turn, &request).await?;
        let (event, result) = (request.event, outcome.result);
        self.interrupted
            .carry_over(event, result, &mut captured.outputs);
        let is_applied = self.take_outputs(&captured, outcome)?
            && match captured.spec.kind {
                Kind::SignalReturn => self.tracee.run().await.map(|_| true)?,
                _ if is_error(result) => true,
                Kind::Leader | Kind::Refused(_) => true,
                Kind::Fork => Box::pin(self.fork(event, &captured, &turn, result)).await?,
                Kind::EachOn(index) if captured.args[index] != 0 => {
                    Box::pin(self.redirect(event, &captured, index, result)).await?
                }
                Kind::Capabilities => Box::pin(self.set_capabilities(&captured)).await?,
                _ => self.perform(&captured, &turn, outcome).await?,
            };
        let Progress { group, variant, .. } = &self.progress;
        if !is_applied {
            return Err(group.alarm(group.divergence(*variant, event, Difference::Result)));
        }
        turn.done.set(turn.done.get() + 1);
        group.roster.notify();

        if let Some(info) = &outcome.signal {
            let (info, mask) = (self.tokens.own_signal(**info), captured.mask_while_waiting);
            Box::pin(self.take_signal(result, &info, mask)).await?;
        } else {
            if RESTARTS.contains(&result) {
                // The kernel restarts a call only on its way out of a stop.
                self.tracee.halt(result).await?;
            }
            self.tracee.answer(result)?;
        }
        self.progress.check_end()
    }
}
