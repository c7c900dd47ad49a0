// SPDX-License-Identifier: GPL-2.0

//! The leader's signals.
//!
//! A handler must run at the same point in every variant, and the only points that they share are
//! their calls. So a signal that finds the leader between calls is held, and is sent again once its
//! next call is about to run. A signal with no handler needs none of this: it stops or ends the
//! leader, or does nothing.

use libc::siginfo_t;
use nix::unistd::Pid;

use crate::halt::Result;
use crate::proc::SignalState;
use crate::sys;
use crate::tracee::{Stopped, Tracee};

/// Signals below this number are pending at most once.
const FIRST_QUEUED: i32 = 32;

#[derive(Default)]
pub struct Held {
    waiting: Vec<siginfo_t>,
    /// Those that have been sent again, and now name the monitor as their sender.
    resent: Vec<siginfo_t>,
}

impl Held {
    /// For a signal's stop between calls. It resumes the leader.
    pub fn defer(&mut self, leader: &Tracee, info: siginfo_t) -> Result<()> {
        let info = self.original(info);
        let signal = info.si_signo;
        if !SignalState::of(leader.pid)?.catches(signal) {
            return leader.deliver(&info);
        }
        if signal >= FIRST_QUEUED || self.waiting.iter().all(|it| it.si_signo != signal) {
            self.waiting.push(info);
        }
        leader.step(true);
        leader.resume()
    }

    pub fn is_holding(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// For just before a call runs. If it would block, it is interrupted.
    pub fn release(&mut self, leader: &Tracee) {
        leader.step(false);
        for info in self.waiting.drain(..) {
            leader.send(info.si_signo);
            self.resent.push(info);
        }
    }

    pub fn has_released(&self) -> bool {
        !self.resent.is_empty()
    }

    /// For a call that has returned. It resumes the leader, and returns the signal whose handler
    /// that starts.
    pub async fn resume(&mut self, leader: &Tracee) -> Result<Option<siginfo_t>> {
        let state = SignalState::of(leader.pid)?;
        self.resent.retain(|info| state.is_pending(info.si_signo));
        leader.resume()?;
        if !state.has_handler_due() {
            return Ok(None);
        }
        loop {
            match leader.next().await? {
                Stopped::Signal(info) => {
                    let info = self.original(*info);
                    leader.deliver(&info)?;
                    if state.catches(info.si_signo) {
                        return Ok(Some(info));
                    }
                }
                Stopped::Tick => {}
                // It was a stop signal, and a SIGCONT has cancelled it.
                Stopped::Notified => return Ok(None),
                _ => leader.resume()?,
            }
        }
    }

    /// The signal as it first came, if the monitor has sent it again.
    pub fn original(&mut self, info: siginfo_t) -> siginfo_t {
        let found = self
            .resent
            .iter()
            .position(|it| it.si_signo == info.si_signo);
        match found.filter(|_| sys::sender(&info) == Some(Pid::this())) {
            Some(at) => self.resent.remove(at),
            None => info,
        }
    }
}
