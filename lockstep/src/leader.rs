// SPDX-License-Identifier: GPL-2.0

//! The task that serves a leader: it announces each call, has it run, and shares the outcome.

use std::convert::Infallible;
use std::os::fd::AsFd;
use std::rc::Rc;

use futures_channel::{mpsc, oneshot};
use futures_util::future::try_join_all;
use futures_util::SinkExt;
use nix::unistd::Pid;
use syscalls::x86_64::Sysno;

use crate::calls::{Kind, Risk};
use crate::capture::{self, Captured};
use crate::group::{Group, Outcome, Place, Progress, Share, Turn};
use crate::halt::{Halt, Result};
use crate::held::Held;
use crate::image::{self, Seed};
use crate::mailbox::Call;
use crate::outputs::Interrupted;
use crate::proc::{self, SignalState};
use crate::request::{Event, Request, Value};
use crate::review::review;
use crate::sys;
use crate::tracee::{is_error, Arrival, Return, Tracee, RESTARTS};

/// A program that finds itself in this file does so in the leader only. Those that look, such as
/// grep for the end of its stack, manage without.
const OWN_MAPS: &[u8] = b"/proc/self/maps";
/// Errors that come with a signal.
const SIGNALLED: [i32; 3] = [libc::EINTR, libc::EPIPE, libc::EFBIG];

/// The followers that wait for a call's outcome.
type Audience = Vec<oneshot::Sender<Share>>;

pub struct Leader {
    tracee: Tracee,
    progress: Progress,
    queues: Vec<mpsc::Sender<Turn>>,
    held: Held,
    interrupted: Interrupted,
}

impl Leader {
    pub fn new(tracee: Tracee, group: Rc<Group>, queues: Vec<mpsc::Sender<Turn>>) -> Self {
        Self {
            tracee,
            progress: Progress::new(group, 0),
            queues,
            held: Held::default(),
            interrupted: Interrupted::default(),
        }
    }

    /// The process is stopped, or is a new child that is about to stop.
    pub async fn run(mut self, is_new_child: bool) -> Result<()> {
        let Err(halt) = self.serve(is_new_child).await;
        let _ = self.tracee.send(libc::SIGKILL);
        self.progress.end();
        Err(halt)
    }

    async fn serve(&mut self, is_new_child: bool) -> Result<Infallible> {
        if is_new_child {
            self.tracee.first_stop().await?;
        }
        self.tracee.resume()?;
        loop {
            match self.tracee.arrive().await? {
                Arrival::Tick => self.progress.check(&self.tracee)?,
                Arrival::Signal(info) => self.held.defer(&self.tracee, info)?,
                Arrival::Fault(signal) => self.fault(signal).await?,
                Arrival::Counter(length) => self.counter(length).await?,
                Arrival::Call(call) => {
                    if let Some((call, captured)) = capture::admit(call)? {
                        self.call(call, captured).await?;
                    }
                }
            }
        }
    }

    /// Queues a request, and waits for every follower to match it if the policy says so.
    async fn announce(&mut self, request: &Rc<Request>, risk: Risk) -> Result<Audience> {
        self.progress.arrive(request.event);
        let (mut agreements, mut audience) = (Vec::new(), Vec::new());
        for queue in &mut self.queues {
            let ((agreed, agreement), (share, outcome)) = (oneshot::channel(), oneshot::channel());
            let turn = Turn {
                request: request.clone(),
                agreed,
                outcome,
            };
            queue.feed(turn).await.map_err(|_| Halt::Abandoned)?;
            agreements.push(agreement);
            audience.push(share);
        }
        if self.progress.group.monitor.options.policy.holds(risk) {
            try_join_all(agreements)
                .await
                .map_err(|_| Halt::Abandoned)?;
        }
        Ok(audience)
    }

    /// Hands an outcome out. Each follower answers once it has applied it.
    fn share(
        &mut self,
        audience: Audience,
        outcome: &Rc<Outcome>,
        children: Vec<Place>,
    ) -> Vec<oneshot::Receiver<()>> {
        self.progress.depart();
        let mut children = children.into_iter();
        let send = |follower: oneshot::Sender<Share>| {
            let (done, answer) = oneshot::channel();
            // A follower that has gone has stopped the run.
            let _ = follower.send(Share {
                outcome: outcome.clone(),
                child: children.next(),
                done,
            });
            answer
        };
        audience.into_iter().map(send).collect()
    }

    async fn fault(&mut self, signal: i32) -> Result<()> {
        let request = Rc::new(Request::bare(Event::Fault(signal)));
        let audience = self.announce(&request, Risk::Barrier).await?;
        // Otherwise the leader dies of it, and its followers end without a core file each.
        if SignalState::of(self.tracee.pid)?.catches(signal) {
            self.share(audience, &Rc::default(), Vec::new());
        }
        self.tracee.resume_with(signal)
    }

    async fn counter(&mut self, length: usize) -> Result<()> {
        let audience = self
            .announce(&Rc::new(Request::bare(Event::Counter)), Risk::Low)
            .await?;
        let value = sys::time_stamp_counter();
        self.share(
            audience,
            &Rc::new(Outcome {
                result: value as i64,
                ..Outcome::default()
            }),
            Vec::new(),
        );
        self.tracee.give_counter(length, value)
    }

    async fn call(&mut self, call: Call, mut captured: Captured) -> Result<()> {
        let (request, spec) = (captured.request.clone(), captured.spec);
        let audience = self.announce(&request, spec.risk).await?;
        if let Some(reason) = self.objection(&captured)? {
            return Err(self.progress.group.refused(request.event, reason));
        }
        let mut outcome = Outcome {
            token: captured.token,
            ..Outcome::default()
        };
        if let Some(fd) = captured.needed_descriptor() {
            outcome.file = self.tracee.descriptor(fd)?;
        }
        self.held.release(&self.tracee)?;
        answer(call, &request)?;
        outcome.result = match self.tracee.returned().await? {
            Return::Value(result) => result,
            Return::Forked(child) => return self.forked(audience, child).await,
        };

        let result = outcome.result;
        self.interrupted
            .carry_over(request.event, result, &mut captured.outputs);
        for output in &captured.outputs {
            outcome.outputs.push(output.collect(&self.tracee, result)?);
        }
        if spec.kind == Kind::Exec && result == 0 {
            let seed = outcome.seed.insert(Seed::of(&self.tracee)?);
            image::prepare(&self.tracee, seed, 0)?;
        }
        // Any other signal that is pending here is held until the next call.
        let has_signal = spec.raises
            || self.held.has_released()
            || RESTARTS.contains(&result)
            || SIGNALLED.iter().any(|&errno| result == -i64::from(errno));
        if has_signal {
            outcome.signal = self.held.resume(&self.tracee).await?;
        } else {
            self.tracee.resume()?;
        }

        let outcome = Rc::new(outcome);
        let answers = self.share(audience, &outcome, Vec::new());
        if spec.risk == Risk::Barrier {
            // The leader's next call could remove the file or directory that they need for this one.
            try_join_all(answers).await.map_err(|_| Halt::Abandoned)?;
            if matches!(spec.kind, Kind::Exec | Kind::Map) && !is_error(result) {
                review(&self.progress.group, outcome.seed.as_ref())?;
            }
        }
        Ok(())
    }

    /// Why a call on which all variants agree must still not run.
    fn objection(&self, captured: &Captured) -> Result<Option<&'static str>> {
        let [start, len, protection, ..] = captured.args;
        if let Kind::Refused(reason) = captured.spec.kind {
            return Ok(Some(reason));
        }
        if captured.request.last() == Some(&Value::TooLarge) {
            return Ok(Some(capture::TOO_LARGE));
        }
        if captured.request.event == Event::Call(Sysno::mprotect)
            && protection as i32 & libc::PROT_WRITE != 0
        {
            let range = start..start.saturating_add(len);
            if proc::mappings(self.tracee.pid)?
                .iter()
                .any(|it| it.is_shared && it.overlaps(&range))
            {
                return Ok(Some(crate::calls::SHARED_MEMORY));
            }
        }
        Ok(None)
    }

    /// The outcome is shared before the call returns, because `vfork` waits for the child, and the
    /// child for its own followers.
    async fn forked(&mut self, audience: Audience, child: Pid) -> Result<()> {
        let parent = &self.progress.group;
        let monitor = parent.monitor.clone();
        let (group, queues, places) = Group::new(&monitor, child, parent.process().program);
        match Tracee::new(child, &monitor.mailboxes) {
            Ok(tracee) => monitor.spawn(Self::new(tracee, group, queues).run(true)),
            Err(Halt::Gone) => Progress::new(group, 0).end(),
            Err(halt) => return Err(halt),
        }
        let outcome = Outcome {
            result: child.as_raw().into(),
            ..Outcome::default()
        };
        self.share(audience, &Rc::new(outcome), places);
        self.tracee.resume()
    }
}

/// Lets the call run, unless its result is the monitor's to give.
fn answer(call: Call, request: &Request) -> Result<()> {
    let is_open = matches!(request.event, Event::Call(Sysno::open | Sysno::openat));
    match (request.last(), request.first_bytes().filter(|_| is_open)) {
        // Nothing fixes bytes that could not be fetched, so the kernel must not try them again.
        (Some(Value::Invalid(errno)), _) => call.deny(*errno as i32)?,
        (_, Some(OWN_MAPS)) => call.deny(libc::EACCES)?,
        (_, Some(path)) if path == image::PRELOAD_PATH.as_bytes() => {
            let fd = call.add_fd(image::preload_library()?.as_fd(), None)?;
            call.reply(fd.into())?;
        }
        _ => call.allow()?,
    }
    Ok(())
}
