// SPDX-License-Identifier: GPL-2.0

//! Who owns the engine's sessions.
//!
//! A task has one for each depth at which it has fetched. It keeps them until it exits, and then
//! parks the first on its CPU for the next new task of the same cgroup, to which it stays charged.
//!
//! They are also all in one list, because an unload has to free those that are parked, and those
//! of tasks that never make another call.

use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::task::{Flags, Task, MAX_DEPTH};
use crate::engine::{self, Key, Rules, MIN_HEAD_SIZE};
use crate::sys::c;
use crate::sys::mem::memcg;
use crate::sys::mem::memory::{Grant, KernelMemory};
use crate::sys::report::counters::Counter;
use crate::sys::sync::lock::SpinLocked;

pub(crate) type Session = engine::Session<KernelMemory, Label>;

const _: () = assert!(Session::SIZE <= MIN_HEAD_SIZE);

/// Drawn before the first session is made.
pub(super) static KEY: Key = Key::blank();

/// What is kept with a session. The public fields are for `scope` to give a meaning.
#[derive(Default)]
pub(crate) struct Label {
    pub(crate) policy: Cell<u8>,
    pub(crate) owes_line: Cell<bool>,
    /// The cgroup that its buffers are charged to.
    payer: u64,
    /// Its neighbours in the list of all. They are used under the lock of that.
    previous: AtomicPtr<Label>,
    next: AtomicPtr<Label>,
}

/// The first of all sessions. Each is in this list from when it is made until it is dropped.
static ALL: SpinLocked<AtomicPtr<Label>> = SpinLocked::new(AtomicPtr::new(ptr::null_mut()));

/// The current task's sessions.
///
/// # Invariants
///
/// Each of the task's caches is null or a session that it owns. A hook has one `Sessions` at a time.
pub(crate) struct Sessions<'hook>(Task<'hook>);

/// A session that is borrowed from its task. It is only ever lent as a whole.
pub(crate) struct Lent<'a>(ManuallyDrop<Session>, PhantomData<&'a mut Session>);

impl Deref for Lent<'_> {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl DerefMut for Lent<'_> {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.0
    }
}

impl<'hook> Sessions<'hook> {
    /// # Safety
    ///
    /// The hook that is running was passed `task`. It has no other `Sessions`, and this one does
    /// not outlive it.
    pub(super) unsafe fn of(task: *mut kernel::bindings::task_struct) -> Self {
        // SAFETY: By the contract.
        Self(unsafe { Task::new(task) })
    }

    pub(crate) fn task(&self) -> Task<'hook> {
        self.0
    }

    fn places(&self) -> &[Cell<*mut Label>; MAX_DEPTH as usize + 1] {
        // SAFETY: By the invariant only this hook uses the pointers, which are laid out like cells.
        unsafe { &*self.0.caches().cast() }
    }

    fn place(&self) -> &Cell<*mut Label> {
        // SAFETY: The kernel counts no deeper than `MAX_DEPTH`.
        unsafe { self.places().get_unchecked(usize::from(self.0.depth())) }
    }

    /// The session for the depth of the current scope.
    #[inline]
    pub(crate) fn current(&mut self) -> Option<Lent<'_>> {
        // SAFETY: By the invariant it is a session, and the task's stay borrowed along with it.
        let session = unsafe { Session::from_raw(NonNull::new(self.place().get())?) };
        Some(Lent(ManuallyDrop::new(session), PhantomData))
    }

    /// That session, if the scope has fetched.
    #[inline(always)]
    pub(crate) fn used(&mut self) -> Option<Lent<'_>> {
        self.0.flags().has(Flags::USED).then_some(())?;
        self.current()
    }

    /// Gives the current depth a session with heads of `head_size` bytes in place of any that it
    /// has, unless memory is short. Returns whether it did.
    pub(crate) fn renew(&mut self, head_size: usize, rules: Rules, grant: Grant) -> bool {
        let payer = memcg::serial();
        let parked = swap_parked(None).and_then(|session| {
            if session.tag().payer == payer && session.head_size() == head_size {
                return Some(session);
            }
            unlist(&session);
            None
        });
        let made = parked.or_else(|| {
            // SAFETY: A hook is running, and `drop_all` finds the session in the list.
            let memory = unsafe { KernelMemory::new(grant) };
            let label = Label {
                payer,
                ..Label::default()
            };
            Session::new(memory, head_size, &KEY, rules, label).inspect(enlist)
        });
        let Some(new) = made.map(ManuallyDrop::new) else {
            return false;
        };
        // INVARIANT: The task takes the new session over.
        // SAFETY: By the invariant the old pointer is null or a session, which it has given up.
        unsafe { owned(self.place().replace(new.as_raw().as_ptr())) }.inspect(unlist);
        true
    }

    /// Frees all the sessions of a task that is exiting, or parks the first.
    pub(crate) fn give_up(&mut self) {
        let deepest = self.places().iter().rposition(|it| !it.get().is_null());
        for (depth, place) in (0..=deepest.unwrap_or(0)).zip(self.places()) {
            // SAFETY: By the invariant it is null or a session, which the task gives up here.
            let session = match unsafe { owned(place.replace(ptr::null_mut())) } {
                Some(first) if depth == 0 && !first.is_borrowing() => swap_parked(Some(first)),
                other => other,
            };
            session.inspect(unlist);
        }
    }
}

/// # Safety
///
/// `raw` is null, or a session that nothing else owns or uses.
unsafe fn owned(raw: *mut Label) -> Option<Session> {
    // SAFETY: By the contract.
    NonNull::new(raw).map(|raw| unsafe { Session::from_raw(raw) })
}

/// Leaves a session with this CPU, and takes the one that was there. No task holds a parked one.
fn swap_parked(leaving: Option<Session>) -> Option<Session> {
    let size = |session: &Session| session.head_size().wrapping_mul(2);
    let raw = leaving
        .map(ManuallyDrop::new)
        .map_or(ptr::null_mut(), |session| {
            Counter::BytesHeld.subtract(size(&session));
            session.as_raw().as_ptr()
        });
    // SAFETY: The exchange is atomic, and only sessions that no task has are parked.
    unsafe { owned(c::ff_swap_parked(raw.cast()).cast()) }
        .inspect(|session| Counter::BytesHeld.add(size(session)))
}

fn enlist(session: &Session) {
    let raw = session.as_raw().as_ptr();
    ALL.with(|first| {
        let next = first.swap(raw, Relaxed);
        session.tag().next.store(next, Relaxed);
        // SAFETY: We hold the lock, so a session that is in the list is live.
        if let Some(next) = unsafe { next.as_ref() } {
            next.previous.store(raw, Relaxed);
        }
    });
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

/// Frees every session. Each is wiped, since its call may be in flight and hold a secret.
///
/// # Safety
///
/// No hook runs, and no task refers to a session.
pub(super) unsafe fn drop_all() {
    // SAFETY: What is in the list is a session, and no task has it any more.
    while let Some(mut session) = unsafe { owned(ALL.with(|first| first.load(Relaxed))) } {
        unlist(&session);
        session.end(true);
    }
}
