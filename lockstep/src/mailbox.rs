// SPDX-License-Identifier: GPL-2.0

//! What has happened to each traced process, kept until its task asks.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::process::ExitStatus;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use firstfetch_inspect::Notification;
use nix::unistd::Pid;

use crate::tasks::Task;

/// Boxed, since it changes hands several times on its way to an answer.
pub type Call = Box<Notification<'static>>;

pub enum Event {
    /// A ptrace stop.
    Stopped(ExitStatus),
    Notified(Call),
    /// Nothing, but it is time to see whether the process should still be running.
    Tick,
    /// Its group has diverged.
    Alarm,
    /// With the processor time that it has used.
    Ended(Duration),
}

#[derive(Default)]
pub struct Mailbox {
    events: RefCell<VecDeque<Event>>,
    reader: Cell<Option<Task>>,
}

impl Mailbox {
    fn push(&self, event: Event) {
        match event {
            Event::Alarm => self.events.borrow_mut().push_front(event),
            _ => self.events.borrow_mut().push_back(event),
        }
        if let Some(reader) = self.reader.take() {
            reader.wake();
        }
    }

    pub fn poll(&self) -> Poll<Event> {
        let event = self.events.borrow_mut().pop_front();
        if event.is_none() {
            self.reader.set(Task::current());
        }
        event.map_or(Poll::Pending, Poll::Ready)
    }

    /// For a task that has learnt of the alarm in another way.
    pub fn drop_alarm(&self) {
        let mut events = self.events.borrow_mut();
        events.retain(|event| !matches!(event, Event::Alarm));
    }
}

/// The mailboxes of the processes that have not been reaped, whose IDs are thus still theirs.
#[derive(Default)]
pub struct Mailboxes(RefCell<BTreeMap<Pid, Rc<Mailbox>>>);

impl Mailboxes {
    /// A child may stop before its parent's fork is seen, so either event makes its mailbox.
    pub fn of(&self, pid: Pid) -> Rc<Mailbox> {
        self.0.borrow_mut().entry(pid).or_default().clone()
    }

    pub fn post(&self, pid: Pid, event: Event) {
        let mut all = self.0.borrow_mut();
        match (all.get(&pid), &event) {
            (_, Event::Ended(_)) => all.remove(&pid).unwrap_or_default().push(event),
            (Some(mailbox), _) => mailbox.push(event),
            (None, _) => all.entry(pid).or_default().push(event),
        }
    }

    pub fn tick(&self, pid: Pid) {
        let all = self.0.borrow();
        if let Some(idle) = all.get(&pid).filter(|it| it.events.borrow().is_empty()) {
            idle.push(Event::Tick);
        }
    }

    pub fn alarm(&self, pid: Pid) {
        if let Some(mailbox) = self.0.borrow().get(&pid) {
            mailbox.push(Event::Alarm);
        }
    }

    pub fn has(&self, pid: Pid) -> bool {
        self.0.borrow().contains_key(&pid)
    }

    pub fn pids(&self) -> Vec<Pid> {
        self.0.borrow().keys().copied().collect()
    }
}
