// SPDX-License-Identifier: GPL-2.0

//! What has happened to each traced process, kept until its task asks.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::future;
use std::process::ExitStatus;
use std::rc::Rc;
use std::task::{Poll, Waker};

use firstfetch_inspect::Notification;
use nix::unistd::Pid;

pub type Call = Notification<'static>;

pub enum Event {
    /// A ptrace stop.
    Stopped(ExitStatus),
    Notified(Call),
    /// Nothing, but it is time to see whether the process should still be running.
    Tick,
    Ended,
}

#[derive(Default)]
pub struct Mailbox {
    events: RefCell<VecDeque<Event>>,
    reader: RefCell<Option<Waker>>,
}

impl Mailbox {
    fn push(&self, event: Event) {
        self.events.borrow_mut().push_back(event);
        if let Some(reader) = self.reader.take() {
            reader.wake();
        }
    }

    pub async fn next(&self) -> Event {
        future::poll_fn(|context| match self.events.borrow_mut().pop_front() {
            Some(event) => Poll::Ready(event),
            None => {
                self.reader.replace(Some(context.waker().clone()));
                Poll::Pending
            }
        })
        .await
    }
}

/// The mailboxes of the processes that have not been reaped, whose IDs are thus still theirs.
#[derive(Default)]
pub struct Mailboxes(RefCell<HashMap<Pid, Rc<Mailbox>>>);

impl Mailboxes {
    /// A child may stop before its parent's fork is seen, so either event makes its mailbox.
    pub fn of(&self, pid: Pid) -> Rc<Mailbox> {
        self.0.borrow_mut().entry(pid).or_default().clone()
    }

    pub fn post(&self, pid: Pid, event: Event) {
        let mailbox = self.of(pid);
        if matches!(event, Event::Ended) {
            self.0.borrow_mut().remove(&pid);
        }
        mailbox.push(event);
    }

    pub fn tick(&self, pid: Pid) {
        let all = self.0.borrow();
        if let Some(idle) = all.get(&pid).filter(|it| it.events.borrow().is_empty()) {
            idle.push(Event::Tick);
        }
    }

    pub fn has(&self, pid: Pid) -> bool {
        self.0.borrow().contains_key(&pid)
    }

    pub fn pids(&self) -> Vec<Pid> {
        self.0.borrow().keys().copied().collect()
    }
}
