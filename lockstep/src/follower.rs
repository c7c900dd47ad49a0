// SPDX-License-Identifier: GPL-2.0

//! The task that serves a follower: it matches each call with the leader's, and applies the outcome.
//!
//! A follower has no descriptors, and its children are the monitor's. So it can neither keep a pipe
//! open that the leader has closed, nor hear of a child that the leader has not.

use std::convert::Infallible;
use std::os::fd::AsFd;

use futures_channel::mpsc;
use futures_util::StreamExt;
use libc::{siginfo_t, user_regs_struct};
use syscalls::x86_64::Sysno;

use crate::calls::{self, Kind};
use crate::capture::{self, Captured};
use crate::group::{Outcome, Place, Progress, Share, Turn};
use crate::halt::{Halt, Result};
use crate::image;
use crate::mailbox::Call;
use crate::outputs::{Interrupted, Tokens};
use crate::request::{Difference, Event, Request};
use crate::tracee::{is_error, span, Arrival, Return, Stopped, Tracee, RESTARTS};

const SIGSET_SIZE: u64 = 8;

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
    turns: mpsc::Receiver<Turn>,
    tokens: Tokens,
    interrupted: Interrupted,
}

impl Follower {
    pub fn new(tracee: Tracee, place: Place) -> Self {
        Self {
            tracee,
            progress: Progress::new(place.group, place.variant),
            turns: place.turns,
            tokens: Tokens::default(),
            interrupted: Interrupted::default(),
        }
    }

    /// The process is stopped, or is a new child that is about to stop.
    pub async fn run(mut self, birth: Option<Birth>) -> Result<()> {
        let Err(halt) = self.serve(birth).await;
        let _ = self.tracee.send(libc::SIGKILL);
        match halt {
            Halt::Gone if !self.progress.group.has_ended() => {
                Err(self.progress.diverged(Difference::Killed))
            }
            halt => Err(halt),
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
            let id = self.progress.group.process().pid.as_raw().to_ne_bytes();
            // As in the kernel, a bad address is no error.
            self.tracee
                .write(id_at.map(|at| span(at, id.len())).as_slice(), &id)?;
        }
        self.tracee.skip_call_stops();
        self.tracee.resume()?;
        loop {
            match self.tracee.arrive().await? {
                Arrival::Tick => self.progress.check(&self.tracee)?,
                // Its signals are the leader's, and come with an outcome.
                Arrival::Signal(_) => self.tracee.resume()?,
                Arrival::Fault(signal) => {
                    self.agree(&Request::bare(Event::Fault(signal))).await?;
                    self.tracee.resume_with(signal)?;
                }
                Arrival::Counter(length) => {
                    let share = self.agree(&Request::bare(Event::Counter)).await?;
                    self.tracee
                        .give_counter(length, share.outcome.result as u64)?;
                }
                Arrival::Call(call) => {
                    if let Some((call, captured)) = capture::admit(call)? {
                        self.call(call, captured).await?;
                    }
                }
            }
        }
    }

    fn diverged(&self, event: Event, difference: Difference) -> Halt {
        let Progress { group, variant, .. } = &self.progress;
        group.diverged(*variant, event, difference)
    }

    /// Matches a request with the leader's next, and waits for the outcome.
    async fn agree(&mut self, request: &Request) -> Result<Share> {
        self.progress.arrive(request.event);
        let turn = self.turns.next().await.ok_or(Halt::Abandoned)?;
        if let Some(difference) = turn.request.compare(request) {
            return Err(self.diverged(turn.request.event, difference));
        }
        // The leader listens only where the policy says so.
        let _ = turn.agreed.send(());
        let share = turn.outcome.await.map_err(|_| Halt::Abandoned)?;
        self.progress.depart();
        Ok(share)
    }

    async fn call(&mut self, call: Call, mut captured: Captured) -> Result<()> {
        let Share {
            outcome,
            child,
            done,
        } = self.agree(&captured.request).await?;
        let (event, kind) = (captured.request.event, captured.spec.kind);
        let is_own = match kind {
            Kind::SignalReturn => true,
            Kind::Each | Kind::Map | Kind::Exec => !is_error(outcome.result),
            Kind::Leader | Kind::Fork | Kind::Refused(_) => false,
        };
        let is_rewound = !is_own && RESTARTS.contains(&outcome.result);
        self.interrupted
            .carry_over(event, outcome.result, &mut captured.outputs);
        if !self.take_outputs(&captured, &outcome)? {
            return Err(self.diverged(event, Difference::Result));
        }
        if !is_own && !is_rewound && child.is_none() && outcome.signal.is_none() {
            call.reply(outcome.result)?;
            let _ = done.send(());
            return self.progress.check(&self.tracee);
        }

        let call = self.tracee.repeat_with_stops(call).await?;
        let is_applied = if is_own {
            // What was fetched held only for the first attempt.
            match capture::admit(call)? {
                Some((call, again)) if again.request.compare(&captured.request).is_none() => {
                    self.perform(call, &captured, &outcome).await?
                }
                _ => false,
            }
        } else {
            call.reply(outcome.result)?;
            self.tracee.result().await?;
            self.fork(&captured, child).await?
        };
        if !is_applied {
            return Err(self.diverged(event, Difference::Result));
        }
        let _ = done.send(());

        if let Some(info) = outcome.signal {
            self.take_signal(&info, captured.mask_while_waiting).await?;
        } else {
            if is_rewound {
                self.tracee.rewind()?;
            }
            self.tracee.skip_call_stops();
            self.tracee.resume()?;
        }
        self.progress.check(&self.tracee)
    }

    /// Runs a call that has succeeded in the leader, and says whether it did here too.
    async fn perform(&self, call: Call, captured: &Captured, outcome: &Outcome) -> Result<bool> {
        let lent = outcome.file.as_ref().zip(captured.needed_descriptor());
        if let Some((file, fd)) = lent {
            call.add_fd(file.as_fd(), Some(fd))?;
        }
        call.allow()?;
        if is_error(self.tracee.result().await?) && captured.spec.kind != Kind::SignalReturn {
            return Ok(false);
        }
        if let Some(seed) = &outcome.seed {
            image::prepare(&self.tracee, seed, self.progress.variant)?;
        } else if let Some((_, fd)) = lent {
            let saved = self.tracee.registers()?;
            self.tracee
                .perform(&saved, Sysno::close, [fd as u64, 0])
                .await?;
            self.tracee.set_registers(saved)?;
        }
        Ok(true)
    }

    fn take_outputs(&mut self, captured: &Captured, outcome: &Outcome) -> Result<bool> {
        if let Some((ours, theirs)) = captured
            .token
            .zip(outcome.token)
            .filter(|_| outcome.result == 0)
        {
            self.tokens.pair(theirs, ours);
        }
        for (output, bytes) in captured.outputs.iter().zip(&outcome.outputs) {
            if !output.apply(&self.tracee, bytes, &self.tokens)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes a child for `place`, if there is one, and says whether that went well.
    async fn fork(&self, captured: &Captured, place: Option<Place>) -> Result<bool> {
        let Some(place) = place else {
            return Ok(true);
        };
        let (flags, stack) = calls::clone_arguments(captured.request.event, &captured.args);
        let id_at = (flags & libc::CLONE_CHILD_SETTID != 0).then_some(captured.args[3]);
        let args = [
            (flags & !libc::CLONE_CHILD_SETTID | libc::CLONE_PARENT) as u64,
            stack,
        ];
        let registers = self.tracee.registers()?;
        let Return::Forked(pid) = self.tracee.perform(&registers, Sysno::clone, args).await? else {
            return Ok(false);
        };
        let monitor = &self.progress.group.monitor;
        place.group.join(pid);
        let child = Self {
            tokens: self.tokens.clone(),
            ..Self::new(Tracee::new(pid, &monitor.mailboxes)?, place)
        };
        monitor.spawn(child.run(Some(Birth { registers, id_at })));
        self.tracee.resume()?;
        self.tracee.result().await?;
        self.tracee.set_registers(registers)?;
        Ok(true)
    }

    /// From an exit stop, starts the handler that the leader has started. `mask` is the address of
    /// the signal mask that the call would have waited under.
    async fn take_signal(&self, info: &siginfo_t, mask: Option<u64>) -> Result<()> {
        let saved = self.tracee.registers()?;
        let result = saved.rax as i64;
        match mask.filter(|_| RESTARTS.contains(&result) || result == -i64::from(libc::EINTR)) {
            // Only a call can set a mask that the handler's return undoes.
            Some(mask) => {
                let call = self
                    .tracee
                    .inject(&saved, Sysno::rt_sigsuspend, [mask, SIGSET_SIZE])
                    .await?;
                self.tracee.send(info.si_signo)?;
                call.allow()?;
                self.tracee.result().await?;
                self.tracee.set_registers(saved)?;
            }
            None => self.tracee.send(info.si_signo)?,
        }
        self.tracee.skip_call_stops();
        self.tracee.resume()?;
        loop {
            match self.tracee.next().await? {
                Stopped::Signal(own) if own.si_signo == info.si_signo => {
                    return self.tracee.deliver(info)
                }
                Stopped::Signal(_) => self.tracee.resume()?,
                Stopped::Tick => {}
                _ => return Err(self.progress.diverged(Difference::Result)),
            }
        }
    }
}
