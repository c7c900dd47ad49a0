// SPDX-License-Identifier: GPL-2.0

//! Taking over a process's signals, and giving a child those that it would have inherited.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io, mem, ptr};

use libc::{c_int, pid_t, sighandler_t, siginfo_t, sigset_t};

use crate::sys::{self, check, restarting};

/// The signals of job control that can be blocked.
pub(crate) const STOPS: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];
/// These are the supervisor's own.
const FAULTS: [c_int; 7] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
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

/// Blocks or unblocks one signal in this thread.
fn mask(how: c_int, signal: c_int) {
    // SAFETY: Zero is the empty set, and the calls use nothing but this one.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&raw mut set, signal);
        libc::pthread_sigmask(how, &raw const set, ptr::null_mut());
    }
}

pub(crate) fn is_pending(signal: c_int) -> bool {
    // SAFETY: Zero is a valid set, and the calls use nothing but this one.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigpending(&raw mut set);
        libc::sigismember(&raw const set, signal) == 1
    }
}

/// Has a signal's default action happen to this process.
fn undergo(signal: c_int) {
    set_ignored(signal, false);
    sys::kill(std::process::id() as pid_t, signal);
    mask(libc::SIG_UNBLOCK, signal);
}

/// Stops this process, and returns once it has been continued.
pub(crate) fn suspend(signal: c_int) {
    undergo(signal);
    mask(libc::SIG_BLOCK, signal);
}

/// Ends this process as `signal` ended the command, but leaves no core file over the command's.
pub fn die_of(signal: c_int) -> ! {
    let _ = sys::prctl(libc::PR_SET_DUMPABLE, 0);
    undergo(signal);
    // A container's first process cannot signal itself.
    sys::exit(128 + signal)
}

/// The process that sent a signal, or 0.
pub(crate) fn sender(info: &siginfo_t) -> pid_t {
    match info.si_code {
        // SAFETY: With these codes, the union holds the sender's IDs.
        libc::SI_USER | libc::SI_QUEUE | libc::SI_TKILL => unsafe { info.si_pid() },
        _ => 0,
    }
}

/// What was queued with a signal.
pub(crate) fn value(info: &siginfo_t) -> Option<u64> {
    // SAFETY: With this code, the union holds a value.
    (info.si_code == libc::SI_QUEUE).then(|| unsafe { info.si_value() }.sival_ptr as u64)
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
            for signal in FAULTS.into_iter().chain(STOPS) {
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

    /// Takes a terminal's stops too.
    pub(crate) fn with_stops(mut self) -> Self {
        for signal in STOPS {
            mask(libc::SIG_BLOCK, signal);
            // SAFETY: The call changes only the set.
            unsafe { libc::sigaddset(&raw mut self.taken, signal) };
        }
        self
    }

    /// Waits for one of the signals that were taken.
    ///
    /// # Errors
    ///
    /// Those of sigwaitinfo(2), other than `EINTR`.
    pub fn next(&self) -> io::Result<siginfo_t> {
        // SAFETY: The structure holds only integers and raw pointers.
        let mut info: siginfo_t = unsafe { mem::zeroed() };
        // SAFETY: The call reads the set, and fills in `info`.
        restarting(|| check(unsafe { libc::sigwaitinfo(&raw const self.taken, &raw mut info) }))?;
        Ok(info)
    }
}
