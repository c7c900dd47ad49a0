// SPDX-License-Identifier: GPL-2.0

//! Runs the tasks, on one thread. A general executor's bookkeeping for each wake-up was an eighth
//! of all that the monitor did for a call.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::Future;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Waker};

/// What a future that waits keeps, in place of a [`Waker`].
#[derive(Clone)]
pub struct Task(Rc<State>);

struct State {
    future: RefCell<Option<Pin<Box<dyn Future<Output = ()>>>>>,
    is_ready: Cell<bool>,
}

// Tasks that are left when the process exits are not dropped, since that would answer their calls.
thread_local! {
    static READY: ManuallyDrop<RefCell<VecDeque<Task>>> = const { ManuallyDrop::new(RefCell::new(VecDeque::new())) };
    static RUNNING: ManuallyDrop<RefCell<Option<Task>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

impl Task {
    pub fn spawn(future: impl Future<Output = ()> + 'static) {
        let state = State {
            future: RefCell::new(Some(Box::pin(future))),
            is_ready: Cell::new(false),
        };
        Self(Rc::new(state)).wake();
    }

    /// The task that is being polled.
    pub fn current() -> Option<Self> {
        RUNNING.with(|it| it.borrow().clone())
    }

    pub fn wake(self) {
        if !self.0.is_ready.replace(true) {
            READY.with(|it| it.borrow_mut().push_back(self));
        }
    }
}

/// Returns once every task waits.
pub fn run_ready() {
    let mut context = Context::from_waker(Waker::noop());
    while let Some(task) = READY.with(|it| it.borrow_mut().pop_front()) {
        task.0.is_ready.set(false);
        RUNNING.with(|it| it.replace(Some(task.clone())));
        let mut future = task.0.future.borrow_mut();
        if future
            .as_mut()
            .is_some_and(|it| it.as_mut().poll(&mut context).is_ready())
        {
            *future = None;
        }
    }
}
