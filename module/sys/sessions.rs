// SPDX-License-Identifier: GPL-2.0

//! Who owns the engine's sessions.
//!
//! A task has one for its system calls, and one for each depth at which it has nested requests in
//! them. It keeps them until it exits. They are also all in one list, because an unload has to
//! free those of tasks that never make another call.

use core::cell::Cell;
use core::iter;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use super::lock::SpinLocked;
use super::memory::KernelMemory;
use super::task::Task;
use crate::engine::{self, Key, Rules};

pub(crate) type Session = engine::Session<KernelMemory, Label>;

/// Drawn before the first session is made.
pub(super) static KEY: Key = Key::blank();

/// What is kept with a session. The first two fields are for `scope` to give a meaning.
pub(crate) struct Label {
    /// Any task may change this one.
    pub(crate) begins: AtomicU32,
    pub(crate) continues: Cell<u32>,
    depth: u32,
    /// The next of its task's sessions.
    sibling: Cell<*mut Label>,
    /// Its neighbours in the list of all. They are used under the lock of that.
    previous: AtomicPtr<Label>,
    next: AtomicPtr<Label>,
}

/// The first of all sessions. Each is in the list from when it is made until it is dropped.
static ALL: SpinLocked<AtomicPtr<Label>> = SpinLocked::new(AtomicPtr::new(ptr::null_mut()));

/// The current task's sessions, from the one that was used last.
///
/// # Invariants
///
/// The task's `cache` is null or starts a chain of sessions, which the task owns. A hook has one
/// `Sessions` at a time.
#[repr(transparent)]
pub(crate) struct Sessions<'hook>(Task<'hook>);

/// A session that is borrowed from its task.
pub(crate) struct Front<'a>(ManuallyDrop<Session>, PhantomData<&'a mut Session>);

impl Deref for Front<'_> {
    type Target = Session;

    #[inline(always)]
    fn deref(&self) -> &Session {
        &self.0
    }
}

impl DerefMut for Front<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.0
    }
}

impl<'hook> Sessions<'hook> {
    /// # Safety
    ///
    /// The hook that is running makes no other.
    #[inline(always)]
    pub(super) unsafe fn of(task: Task<'hook>) -> Self {
        Self(task)
    }

    #[inline(always)]
    pub(crate) fn task(&self) -> Task<'hook> {
        self.0
    }

    #[inline(always)]
    fn first(&self) -> &Cell<*mut Label> {
        // SAFETY: By the invariant only this hook uses the pointer, which is laid out like a cell.
        unsafe { &*self.0.cache().cast() }
    }

    /// The session that was used last, at whatever depth.
    #[inline(always)]
    pub(crate) fn front(&mut self) -> Option<Front<'_>> {
        // SAFETY: By the invariant it is a session, and the task's stay borrowed along with it.
        let session = unsafe { Session::from_raw(NonNull::new(self.first().get())?) };
        Some(Front(ManuallyDrop::new(session), PhantomData))
    }

    /// The session for `depth`, which is the [front](Self::front) one from now on.
    #[inline(always)]
    pub(crate) fn at(&mut self, depth: u32) -> Option<Front<'_>> {
        let (first, mut link) = (self.first(), self.first());
        loop {
            let found = link.get();
            // SAFETY: By the invariant each link is null or leads to a session's label.
            let label = unsafe { found.as_ref()? };
            if label.depth == depth {
                if !ptr::eq(link, first) {
                    link.set(label.sibling.replace(first.replace(found)));
                }
                return self.front();
            }
            link = &label.sibling;
        }
    }

    /// Makes a session for `depth`, in place of any that there is, unless memory is short. Both
    /// tickets of its label start as `unset`.
    pub(crate) fn renew(&mut self, depth: u32, buffer_size: usize, rules: Rules, unset: u32) {
        let label = Label {
            begins: AtomicU32::new(unset),
            continues: Cell::new(unset),
            depth,
            sibling: Cell::new(ptr::null_mut()),
            previous: AtomicPtr::default(),
            next: AtomicPtr::default(),
        };
        // SAFETY: A hook is running, and `drop_all` finds the session in the list.
        let memory = unsafe { KernelMemory::new() };
        let Some(session) = Session::new(memory, buffer_size, &KEY, rules, label) else {
            return;
        };
        if self.at(depth).is_some() {
            self.drop_front();
        }
        // INVARIANT: The task takes the session over.
        let session = ManuallyDrop::new(session);
        let (label, raw) = (session.tag(), session.as_raw().as_ptr());
        label.sibling.set(self.first().replace(raw));
        ALL.with(|first| {
            let next = first.swap(raw, Relaxed);
            label.next.store(next, Relaxed);
            // SAFETY: We hold the lock, so a session that is in the list is live.
            if let Some(next) = unsafe { next.as_ref() } {
                next.previous.store(raw, Relaxed);
            }
        });
    }

    /// Frees the front session, and returns whether there was one.
    pub(crate) fn drop_front(&mut self) -> bool {
        let Some(raw) = NonNull::new(self.first().get()) else {
            return false;
        };
        // SAFETY: By the invariant it is a session, and the task gives it up on the next line.
        let session = unsafe { Session::from_raw(raw) };
        self.first().set(session.tag().sibling.get());
        unlist(&session);
        true
    }
}

fn unlist(session: &Session) {
    ALL.with(|first| {
        let label = session.tag();
        let (previous, next) = (label.previous.load(Relaxed), label.next.load(Relaxed));
        // SAFETY: We hold the lock, so the session's neighbours in the list are live.
        let (before, after) = unsafe { (previous.as_ref(), next.as_ref()) };
        before
            .map_or(&*first, |before| &before.next)
            .store(next, Relaxed);
        if let Some(after) = after {
            after.previous.store(previous, Relaxed);
        }
    });
}

/// Sets [`Label::begins`] in the sessions of all tasks.
pub(crate) fn set_all_begins(ticket: u32) {
    ALL.with(|first| {
        // SAFETY: We hold the lock, so each session in the list is live. Only atomics are used.
        let label = |link: &AtomicPtr<Label>| unsafe { link.load(Relaxed).as_ref() };
        iter::successors(label(first), |before| label(&before.next))
            .for_each(|label| label.begins.store(ticket, Relaxed));
    });
}

/// Frees every session. Each is wiped, since its call may be in flight and hold a secret.
///
/// # Safety
///
/// No hook runs, and no task refers to a session.
pub(super) unsafe fn drop_all() {
    while let Some(raw) = NonNull::new(ALL.with(|first| first.load(Relaxed))) {
        // SAFETY: It is in the list, so it is a session, and no task has it any more.
        let mut session = unsafe { Session::from_raw(raw) };
        unlist(&session);
        session.end(true);
    }
}
