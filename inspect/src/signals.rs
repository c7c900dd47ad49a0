// SPDX-License-Identifier: GPL-2.0

//! Taking over a process's signals, and giving a child those that it would have inherited.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io, mem, ptr};

use libc::{c_int, sighandler_t, sigset_t};

use crate::sys::{check, restarting};

/// Faults are the supervisor's own, and a terminal stops it together with its command.
const LEFT_ALONE: [c_int; 10] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
];

static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// By `main`, Rust has replaced the disposition of `SIGPIPE`.
#[used]
#[link_section = ".init_array"]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note() {
        PIPE_WAS_IGNORED.store(is_ignored(libc::SIGPIPE), Relaxed);
    }
    note
};

pub(crate) fn is_ignored(signal: c_int) -> bool {
    // SAFETY: Zero is a valid `sigaction`, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_ignored(signal: c_int, ignored: bool) {
    let action: sighandler_t = if ignored {
        libc::SIG_IGN
    } else {
        libc::SIG_DFL
    };
    // SAFETY: Neither disposition runs any code.
    unsafe { libc::signal(signal, action) };
}

/// A signal that was sent to the supervisor.
pub(crate) struct Received {
    pub(crate) signal: c_int,
    /// The terminal sent it to its whole foreground process group.
    pub(crate) is_typed: bool,
}

/// The signals that a supervisor has taken over, and the state in which it found them.
///
/// [`run`](crate::run) uses this. It is for a supervisor that starts its command by itself.
#[derive(Clone, Copy)]
pub struct Signals {
    taken: sigset_t,
    inherited_mask: sigset_t,
    child_was_ignored: bool,
}

impl Signals {
    /// Blocks all signals but faults and a terminal's stops, in this thread and so in those that
    /// it starts. `SIGCHLD` is no longer ignored, if it was.
    pub fn take() -> Self {
        let child_was_ignored = is_ignored(libc::SIGCHLD);
        // While that is ignored, the kernel discards exit statuses.
        set_ignored(libc::SIGCHLD, false);
        // SAFETY: Zero is a valid set, and the calls use nothing but these two.
        unsafe {
            let (mut taken, mut inherited_mask) = mem::zeroed();
            libc::sigfillset(&raw mut taken);
            for signal in LEFT_ALONE {
                libc::sigdelset(&raw mut taken, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const taken, &raw mut inherited_mask);
            Self {
                taken,
                inherited_mask,
                child_was_ignored,
            }
        }
    }

    /// The signals that were blocked, for a signalfd.
    pub fn taken(&self) -> sigset_t {
        self.taken
    }

    /// Gives a child the mask and the dispositions that this process started with. It only makes
    /// system calls, so it is safe after a fork.
    pub fn hand_down(&self) {
        set_ignored(libc::SIGCHLD, self.child_was_ignored);
        set_ignored(libc::SIGPIPE, PIPE_WAS_IGNORED.load(Relaxed));
        let mask = &raw const self.inherited_mask;
        // SAFETY: The call only reads the set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, ptr::null_mut()) };
    }

    pub(crate) fn next(&self) -> io::Result<Received> {
        // SAFETY: The structure holds only integers and raw pointers.
        let mut info: libc::siginfo_t = unsafe { mem::zeroed() };
        // SAFETY: The call reads the set, and fills in `info`.
        restarting(|| check(unsafe { libc::sigwaitinfo(&raw const self.taken, &raw mut info) }))?;
        let signal = info.si_signo;
        let is_typed = info.si_code == libc::SI_KERNEL
            && [libc::SIGINT, libc::SIGQUIT, libc::SIGWINCH].contains(&signal);
        Ok(Received { signal, is_typed })
    }
}
