// SPDX-License-Identifier: GPL-2.0

//! The descriptors that the monitor waits on: one for its signals, and a listener for each variant.

use std::cell::{Cell, RefCell};
use std::io;

use firstfetch_inspect::{Listener, Signals};
use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};

use crate::mailbox::Call;

/// Any that are left are found by the next wait.
const AT_ONCE: usize = 4;
/// A listener's token is its index.
const SIGNALS: u64 = u64::MAX;

pub struct Sources {
    epoll: Epoll,
    _signals: SignalFd,
    /// Each serves a variant with all its descendants. They are never closed, since calls wait in
    /// mailboxes and each borrows its listener.
    listeners: RefCell<Vec<&'static Listener>>,
    is_shared: Cell<bool>,
}

impl Sources {
    pub fn new(signals: &Signals) -> io::Result<Self> {
        // SAFETY: `Signals::take` has initialised the set.
        let taken = unsafe { SigSet::from_sigset_t_unchecked(signals.taken()) };
        let signals = SignalFd::with_flags(&taken, SfdFlags::SFD_CLOEXEC)?;
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        epoll.add(&signals, EpollEvent::new(EpollFlags::EPOLLIN, SIGNALS))?;
        Ok(Self {
            epoll,
            _signals: signals,
            listeners: RefCell::default(),
            is_shared: Cell::default(),
        })
    }

    /// While a listener serves one process, one call at most waits there. So it is enough to hear
    /// of each arrival, and epoll need not look at the listener again.
    pub fn add(&self, listener: Listener) -> io::Result<()> {
        let mut listeners = self.listeners.borrow_mut();
        let flags = EpollFlags::EPOLLIN | EpollFlags::EPOLLET;
        let event = EpollEvent::new(flags, listeners.len() as u64);
        self.epoll.add(&listener, event)?;
        listeners.push(Box::leak(Box::new(listener)));
        Ok(())
    }

    /// For before a new process runs: from now on, several calls may arrive at once.
    pub fn share(&self) -> io::Result<()> {
        if self.is_shared.replace(true) {
            return Ok(());
        }
        for (index, listener) in self.listeners.borrow().iter().enumerate() {
            let mut event = EpollEvent::new(EpollFlags::EPOLLIN, index as u64);
            match self.epoll.modify(listener, &mut event) {
                // Its process has ended.
                Ok(()) | Err(Errno::ENOENT) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(())
    }

    /// Waits until something happens, hands over each call that has come, and says whether a
    /// signal has.
    pub fn wait(&self, mut take: impl FnMut(Call)) -> io::Result<bool> {
        let mut events = [EpollEvent::empty(); AT_ONCE];
        let count = match self.epoll.wait(&mut events, EpollTimeout::NONE) {
            Err(Errno::EINTR) => 0,
            count => count?,
        };
        let mut has_signal = false;
        for event in &events[..count] {
            match self.listeners.borrow().get(event.data() as usize) {
                None => has_signal = true,
                Some(listener) if event.events().contains(EpollFlags::EPOLLIN) => {
                    listener.receive_ready()?.map(Box::new).map(&mut take);
                }
                // Its last process has ended.
                Some(listener) => self.epoll.delete(listener)?,
            }
        }
        Ok(has_signal)
    }
}
