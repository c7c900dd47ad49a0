// SPDX-License-Identifier: GPL-2.0

//! The ways in which a follower takes on what a call did to its leader.

use libc::siginfo_t;
use nix::unistd::Pid;
use syscalls::x86_64::Sysno;

use super::{Birth, Follower};
use crate::calls::{self, Kind, Records, Risk};
use crate::capture::Captured;
use crate::group::{Outcome, Turn};
use crate::halt::{Halt, Result};
use crate::image;
use crate::memory::span;
use crate::request::{Difference, Event};
use crate::review::review_code;
use crate::tracee::{Return, Stopped, Tracee, RESTARTS};

const SIGSET_SIZE: u64 = 8;

impl Follower {
    /// Runs a call that has succeeded in the leader, and says whether it did here too.
    pub(super) async fn perform(
        &self,
        captured: &Captured,
        turn: &Turn,
        outcome: &Outcome,
    ) -> Result<bool> {
        outcome.loan.lend(&*self.tracee.call()?)?;
        let Return::Value(result @ 0..) = self.tracee.run().await? else {
            return Ok(false);
        };
        if (captured.spec.kind, captured.spec.risk) == (Kind::Map, Risk::Barrier) {
            review_code(&self.progress.group, turn, result as u64, captured.args[1]);
        }
        let blank = self.progress.group.monitor.blank();
        outcome.loan.recall(&*self.tracee.call()?, blank)?;
        if let Some(seed) = &outcome.seed {
            self.tracee.halt(0).await?;
            image::prepare(&self.tracee, seed, self.progress.variant)?;
        }
        Ok(true)
    }

    /// For a call on the process whose ID is at `index`: makes it on that one's own follower.
    pub(super) async fn redirect(
        &self,
        event: Event,
        captured: &Captured,
        index: usize,
        result: i64,
    ) -> Result<bool> {
        let target = Pid::from_raw(captured.args[index] as i32);
        let roster = self.progress.group.monitor.roster(target);
        let twin = roster.and_then(|it| it.pid_of(self.progress.variant));
        if let (Some(twin), Event::Call(call)) = (twin, event) {
            let mut args = captured.args;
            args[index] = twin.as_raw() as u64;
            // If this fails, the twin has ended.
            self.substitute(call, &args, result).await?;
        }
        Ok(true)
    }

    /// The ID that a follower takes for its own is not one that the kernel would accept from it.
    pub(super) async fn set_capabilities(&self, captured: &Captured) -> Result<bool> {
        let (memory, id_at) = (self.tracee.memory, [span(captured.args[0] + 4, 4)]);
        let id = memory.read(&id_at)?.unwrap_or_default();
        memory.write(&id_at, &[0; 4])?;
        let returned = self.substitute(Sysno::capset, &captured.args, 0).await?;
        memory.write(&id_at, &id)?;
        Ok(matches!(returned, Return::Value(0)))
    }

    /// Makes another call in place of the one that waits, which is to return `result`.
    async fn substitute(&self, call: Sysno, args: &[u64], result: i64) -> Result<Return> {
        self.tracee.halt(result).await?;
        let saved = self.tracee.registers()?;
        let returned = self.tracee.perform(&saved, call, args).await?;
        self.tracee.restore(saved).await?;
        Ok(returned)
    }

    pub(super) fn take_outputs(&mut self, captured: &Captured, outcome: &Outcome) -> Result<bool> {
        if let (Some(own), Some(leaders), 0) = (captured.token, outcome.token, outcome.result) {
            self.tokens.pair(leaders, own);
        }
        let records = outcome.is_signal_records.then_some(Records::Signalfd);
        for (output, bytes) in captured.outputs.iter().zip(&outcome.outputs) {
            if !output.apply(self.tracee.memory, bytes, records, &self.tokens)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes a child to follow the leader's, and says whether that went well.
    pub(super) async fn fork(
        &self,
        event: Event,
        captured: &Captured,
        turn: &Turn,
        result: i64,
    ) -> Result<bool> {
        let place = {
            let mut places = turn.children.borrow_mut();
            let own = places
                .iter()
                .position(|it| it.variant == self.progress.variant);
            places.swap_remove(own.ok_or(Halt::Abandoned)?)
        };
        let (flags, stack) = calls::clone_arguments(event, &captured.args);
        let id_at = (flags & libc::CLONE_CHILD_SETTID != 0).then_some(captured.args[3]);
        let flags = flags & !libc::CLONE_CHILD_SETTID | libc::CLONE_PARENT;
        self.tracee.halt(result).await?;
        let registers = self.tracee.registers()?;
        let args = [flags as u64, stack];
        let Return::Forked(pid) = self.tracee.perform(&registers, Sysno::clone, &args).await?
        else {
            return Ok(false);
        };
        let monitor = &self.progress.group.monitor;
        place.group.roster.join(place.variant, pid);
        let child = Self {
            tokens: self.tokens.clone(),
            ..Self::new(Tracee::new(pid, &monitor.mailboxes), place)
        };
        monitor.spawn(child.run(Some(Birth { registers, id_at })));
        self.tracee.finish_fork().await?;
        self.tracee.restore(registers).await?;
        Ok(true)
    }

    /// Ends the call with `result`, and starts the handler that the leader has started. `mask` is
    /// the address of the signal mask that the call would have waited under.
    pub(super) async fn take_signal(
        &self,
        result: i64,
        info: &siginfo_t,
        mask: Option<u64>,
    ) -> Result<()> {
        self.tracee.halt(result).await?;
        match mask.filter(|_| RESTARTS.contains(&result) || result == -i64::from(libc::EINTR)) {
            // Only a call can set a mask that the handler's return undoes.
            Some(mask) => {
                let (saved, args) = (self.tracee.registers()?, [mask, SIGSET_SIZE]);
                self.tracee
                    .inject(&saved, Sysno::rt_sigsuspend, &args)
                    .await?;
                self.tracee.send(info.si_signo);
                self.tracee.run().await?;
                self.tracee.restore(saved).await?;
            }
            None => self.tracee.send(info.si_signo),
        }
        self.tracee.resume()?;
        loop {
            match self.tracee.next().await? {
                Stopped::Signal(own) if own.si_signo == info.si_signo => {
                    return self.tracee.deliver(info)
                }
                Stopped::Signal(_) | Stopped::Trap => self.tracee.resume()?,
                Stopped::Tick => {}
                _ => return Err(self.progress.diverged(Difference::Result)),
            }
        }
    }
}
