// SPDX-License-Identifier: GPL-2.0

//! The processes of one group, and the means by which their tasks wait for each other.

use std::cell::{Cell, RefCell};
use std::future::{self, Future};
use std::task::Poll;

use nix::unistd::Pid;

use crate::mailbox::Mailboxes;
use crate::sys;
use crate::tasks::Task;

pub struct Roster {
    /// By variant. A follower has none until its parent has forked.
    pids: RefCell<Vec<Option<Pid>>>,
    waiting: RefCell<Vec<Task>>,
    /// Job control has stopped the leader.
    is_stopped: Cell<bool>,
}

impl Roster {
    pub fn new(leader: Pid, variants: usize) -> Self {
        let pids = (0..variants).map(|variant| (variant == 0).then_some(leader));
        Self {
            pids: RefCell::new(pids.collect()),
            waiting: RefCell::default(),
            is_stopped: Cell::default(),
        }
    }

    pub fn join(&self, variant: usize, pid: Pid) {
        self.pids.borrow_mut()[variant] = Some(pid);
    }

    pub fn pid_of(&self, variant: usize) -> Option<Pid> {
        self.pids.borrow()[variant]
    }

    /// Of the variants from `first` on that have not been reaped.
    pub fn living(&self, first: usize, mailboxes: &Mailboxes) -> Vec<Pid> {
        let all = self.pids.borrow();
        let known = all[first..].iter().flatten().copied();
        known.filter(|&pid| mailboxes.has(pid)).collect()
    }

    /// Has each task that waits look again.
    pub fn notify(&self) {
        let mut waiting = self.waiting.borrow_mut();
        while let Some(task) = waiting.pop() {
            task.wake();
        }
    }

    /// Waits until `look` finds something.
    pub fn until<'a, T>(
        &'a self,
        mut look: impl FnMut() -> Option<T> + 'a,
    ) -> impl Future<Output = T> + 'a {
        future::poll_fn(move |_| match look() {
            Some(found) => Poll::Ready(found),
            None => {
                self.waiting.borrow_mut().extend(Task::current());
                Poll::Pending
            }
        })
    }

    /// Has the followers stop when the leader does, so that a suspended job computes nothing.
    pub fn set_stopped(&self, is_stopped: bool, mailboxes: &Mailboxes) {
        match (self.is_stopped.replace(is_stopped), is_stopped) {
            (false, true) => {
                for follower in self.living(1, mailboxes) {
                    sys::kill(follower, libc::SIGSTOP);
                }
            }
            (true, false) => self.notify(),
            _ => {}
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.get()
    }
}
