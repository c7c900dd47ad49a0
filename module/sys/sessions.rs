// SPDX-License-Identifier: GPL-2.0

//! Who owns the engine's sessions.
//!
//! A task has one for its system calls, and one for each depth at which it has nested requests in
//! them. It keeps them until it exits, and then parks the first on its CPU for the next new task
//! of the same cgroup, to which it stays charged.
//!
//! They are also all in one list, because an unload has to free those that are parked, and those
//! of tasks that never make another call.

use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU8, Ordering::Relaxed};

use super::counters::Counter;
use super::lock::SpinLocked;
use super::memory::{self, KernelMemory};
use super::task::Task;
use super::{c, cgroup};
use crate::engine::{self, Key, Rules};
use crate::settings::syscalls::Syscall;

pub(crate) type Session = engine::Session<KernelMemory, Label>;

// Otherwise no task could get a session with the least `buffer_size`.
const _: () = assert!(Session::SIZE <= engine::MIN_BUFFER_SIZE);

/// Drawn before the first session is made.
pub(super) static KEY: Key = Key::blank();

/// A byte for each number of a system call.
pub(crate) type Marks = [AtomicU8; Syscall::PER_ABI];

/// What is kept with a session. The public fields are for `scope` to give a meaning.
pub(crate) struct Label {
    /// Any task may change this one.
    pub(crate) begins: AtomicU32,
    pub(crate) continues: Cell<u32>,
    pub(crate) screen: Cell<&'static Marks>,
    pub(crate) cgroup: Cell<Option<cgroup::Id>>,
    pub(crate) owes_line: Cell<bool>,
    depth: u32,
    /// The cgroup that its buffers are charged to.
    payer: u64,
    /// The next of its task's sessions.
    sibling: Cell<*mut Label>,
    /// Its neighbours in the list of all. They are used under the lock of that.
    previous: AtomicPtr<Label>,
    next: AtomicPtr<Label>,
}

/// The list of all sessions. Each is in it from when it is made until it is dropped.
struct All {
    first: AtomicPtr<Label>,
    /// Where [`set_all_begins`] has got to: null, or a session in the list.
    unvisited: AtomicPtr<Label>,
}

static ALL: SpinLocked<All> = SpinLocked::new(All {
    first: AtomicPtr::new(ptr::null_mut()),
    unvisited: AtomicPtr::new(ptr::null_mut()),
});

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

    /// Has the second session change places with the front one, if it is for `depth`.
    #[inline(always)]
    pub(crate) fn swap_for(&mut self, depth: u32) -> bool {
        let (first, old) = (self.first(), self.first().get());
        // SAFETY: By the invariant each link is null or leads to a session's label.
        let label = |link: *mut Label| unsafe { link.as_ref() };
        let Some(front) = label(old) else {
            return false;
        };
        let new = front.sibling.get();
        let Some(second) = label(new).filter(|second| second.depth == depth) else {
            return false;
        };
        front.sibling.set(second.sibling.replace(old));
        first.set(new);
        true
    }

    /// Leaves the session for system calls with this CPU. Any that was there becomes the front one.
    pub(crate) fn park(&mut self) {
        if self.at(0).is_some_and(|session| !session.is_borrowing()) {
            let leaving = self.unlink_front();
            self.swap_parked(leaving);
        }
    }

    /// Takes over this CPU's parked session, if the task has none. Another cgroup's is freed.
    pub(crate) fn adopt_parked(&mut self) {
        if self.front().is_none() {
            self.swap_parked(None);
            if (self.front()).is_some_and(|session| session.tag().payer != memory::payer()) {
                self.drop_front();
            }
        }
    }

    fn swap_parked(&mut self, leaving: Option<Session>) {
        let size = |session: &Session| session.buffer_size().wrapping_mul(2);
        let raw = leaving
            .map(ManuallyDrop::new)
            .map_or(ptr::null_mut(), |session| {
                Counter::BytesHeld.subtract(size(&session));
                session.as_raw().as_ptr()
            });
        // SAFETY: The exchange is atomic. It works in any context.
        if let Some(raw) = NonNull::new(unsafe { c::ff_swap_parked(raw.cast()) }) {
            // SAFETY: Only sessions that no task has are parked, and this one no longer is.
            let session = unsafe { Session::from_raw(raw.cast()) };
            Counter::BytesHeld.add(size(&session));
            self.link_front(session);
        }
    }

    /// Hands `session`, which is in the list of all, to the task.
    fn link_front(&mut self, session: Session) {
        // INVARIANT: The task takes the session over.
        let session = ManuallyDrop::new(session);
        let raw = session.as_raw().as_ptr();
        session.tag().sibling.set(self.first().replace(raw));
    }

    /// Takes the front session from the task. It is still in the list of all.
    fn unlink_front(&mut self) -> Option<Session> {
        // SAFETY: By the invariant it is a session, and the task gives it up on the next line.
        let session = unsafe { Session::from_raw(NonNull::new(self.first().get())?) };
        self.first().set(session.tag().sibling.get());
        Some(session)
    }

    /// Makes a session for `depth`, in place of any that there is, unless memory is short. Its
    /// label starts with `unset` for both tickets, and with `screen`.
    pub(crate) fn renew(
        &mut self,
        depth: u32,
        buffer_size: usize,
        rules: Rules,
        (unset, screen): (u32, &'static Marks),
    ) {
        let label = Label {
            begins: AtomicU32::new(unset),
            continues: Cell::new(unset),
            screen: Cell::new(screen),
            cgroup: Cell::new(None),
            owes_line: Cell::new(false),
            depth,
            payer: memory::payer(),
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
        let (label, raw) = (session.tag(), session.as_raw().as_ptr());
        ALL.with(|all| {
            let next = all.first.swap(raw, Relaxed);
            label.next.store(next, Relaxed);
            // SAFETY: We hold the lock, so a session that is in the list is live.
            if let Some(next) = unsafe { next.as_ref() } {
                next.previous.store(raw, Relaxed);
            }
        });
        self.link_front(session);
    }

    /// Frees the front session, and returns whether there was one.
    pub(crate) fn drop_front(&mut self) -> bool {
        self.unlink_front().inspect(unlist).is_some()
    }
}

fn unlist(session: &Session) {
    ALL.with(|all| {
        let label = session.tag();
        let (previous, next) = (label.previous.load(Relaxed), label.next.load(Relaxed));
        // SAFETY: We hold the lock, so the session's neighbours in the list are live.
        let (before, after) = unsafe { (previous.as_ref(), next.as_ref()) };
        before
            .map_or(&all.first, |before| &before.next)
            .store(next, Relaxed);
        if ptr::eq(all.unvisited.load(Relaxed), label) {
            all.unvisited.store(next, Relaxed);
        }
        if let Some(after) = after {
            after.previous.store(previous, Relaxed);
        }
    });
}

/// Sets [`Label::begins`] in every session that there is now. It is not for two tasks at once.
///
/// The lock keeps interrupts off, so it is taken anew for each session.
pub(crate) fn set_all_begins(ticket: u32) {
    ALL.with(|all| all.unvisited.store(all.first.load(Relaxed), Relaxed));
    let visit = |all: &mut All| {
        // SAFETY: We hold the lock, so a session in the list is live. Only atomics are used.
        let label = unsafe { all.unvisited.load(Relaxed).as_ref()? };
        label.begins.store(ticket, Relaxed);
        all.unvisited.store(label.next.load(Relaxed), Relaxed);
        Some(())
    };
    while ALL.with(visit).is_some() {}
}

/// Frees every session. Each is wiped, since its call may be in flight and hold a secret.
///
/// # Safety
///
/// No hook runs, and no task refers to a session.
pub(super) unsafe fn drop_all() {
    while let Some(raw) = NonNull::new(ALL.with(|all| all.first.load(Relaxed))) {
        // SAFETY: It is in the list, so it is a session, and no task has it any more.
        let mut session = unsafe { Session::from_raw(raw) };
        unlist(&session);
        session.end(true);
    }
}
