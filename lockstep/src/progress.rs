// SPDX-License-Identifier: GPL-2.0

//! How far each variant of a group has come, and the watch on one that falls behind.

use std::rc::Rc;
use std::time::Duration;

use crate::group::Group;
use crate::halt::{Halt, Result};
use crate::request::{Difference, Event};
use crate::tracee::Tracee;

/// How many times as long as the fastest variant another may take, beyond the timeout.
const SLOWDOWN: u32 = 4;

/// How far one variant has come.
pub struct Progress {
    pub group: Rc<Group>,
    pub variant: usize,
    calls: u64,
    running_since: Duration,
    /// Its processor time when it was first seen to be waited for. Wall time would count against
    /// it whatever else the machine has to do.
    late_since: Option<Duration>,
}

impl Progress {
    pub fn new(group: Rc<Group>, variant: usize) -> Self {
        group.front.members.set(group.front.members.get() + 1);
        Self {
            running_since: group.monitor.now(),
            group,
            variant,
            calls: 0,
            late_since: None,
        }
    }

    pub fn arrive(&mut self, event: Event) {
        let front = &self.group.front;
        self.calls += 1;
        self.late_since = None;
        if self.calls > front.furthest.get().0 {
            let ran = self.group.monitor.now() - self.running_since;
            front.furthest.set((self.calls, event));
            front.longest.set(front.longest.get().max(ran));
        }
    }

    /// Undoes [`arrive`](Self::arrive), for a call that has turned out to be the variant's own.
    pub fn retreat(&mut self) {
        self.calls -= 1;
    }

    pub fn depart(&mut self) {
        self.running_since = self.group.monitor.now();
    }

    /// Fails if the variant has come as far as a leader that has ended.
    pub fn check_end(&self) -> Result<()> {
        match self.group.front.end.get() {
            Some(end) if self.calls >= end => Err(Halt::Abandoned),
            _ => Ok(()),
        }
    }

    /// Fails if there is no point in the variant running on.
    pub fn check(&mut self, tracee: &Tracee) -> Result<()> {
        self.check_end()?;
        let front = &self.group.front;
        if front.furthest.get().0 > self.calls {
            let now = tracee.processor_time()?;
            let timeout = Duration::from_secs(self.group.monitor.options.timeout.into());
            let late = now - *self.late_since.get_or_insert(now);
            if late > timeout + front.longest.get() * SLOWDOWN {
                return Err(self.diverged(Difference::Timeout));
            }
        }
        Ok(())
    }

    /// Raises the alarm at the furthest call that any variant has come to.
    pub fn diverged(&self, difference: Difference) -> Halt {
        let (group, event) = (&self.group, self.group.front.furthest.get().1);
        group.alarm(group.divergence(self.variant, event, difference))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let group = &self.group;
        group.front.members.set(group.front.members.get() - 1);
        if self.variant == 0 {
            group.front.end.set(Some(self.calls));
            group.monitor.dismiss(group.pid());
            for pid in group.pids() {
                group.monitor.mailboxes.tick(pid);
            }
        }
        group.roster.notify();
    }
}
