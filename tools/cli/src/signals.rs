// SPDX-License-Identifier: GPL-2.0

//! The signals that ask a long-running command to stop.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::Arc;
use std::time::Duration;
use std::{io, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

/// Signals this close together are one request. `timeout` signals its child and then its group,
/// and systemd can follow SIGTERM with SIGHUP.
const ONE_REQUEST: Duration = Duration::from_secs(1);

pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// The first request is only recorded. A second one ends the process, in case it is stuck
    /// writing to a full pipe. Signals that were ignored, as under `nohup`, stay ignored.
    pub fn listen() -> io::Result<Self> {
        let [asked, overdue] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            if !is_ignored(signal) {
                flag::register_conditional_default(signal, overdue.clone())?;
                flag::register(signal, asked.clone())?;
            }
        }
        let stop = Self(asked.clone());
        thread::Builder::new().spawn(move || {
            while !asked.load(Relaxed) {
                thread::sleep(ONE_REQUEST / 4);
            }
            thread::sleep(ONE_REQUEST);
            overdue.store(true, Relaxed);
        })?;
        Ok(stop)
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Relaxed)
    }
}

fn is_ignored(signal: libc::c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: Without a new action, `sigaction` only writes the old one to `action`. That is
    // initialised either way, since zeroes are a valid value.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
