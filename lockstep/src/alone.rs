// SPDX-License-Identifier: GPL-2.0

//! The task that serves a process with no followers, after `--on-divergence=continue`.
//! Nothing is compared or refused, so it may even be a thread.

use std::convert::Infallible;
use std::rc::Rc;

use crate::halt::Result;
use crate::held::Held;
use crate::monitor::Monitor;
use crate::sys;
use crate::tracee::{Arrival, Tracee};

/// `held` has the signals that were kept from the process while it led.
pub async fn run(monitor: Rc<Monitor>, tracee: Tracee, mut held: Held) -> Result<Infallible> {
    held.release(&tracee);
    tracee.release()?;
    loop {
        match tracee.arrive().await? {
            Arrival::Call => tracee.release()?,
            Arrival::Fault(signal) => tracee.resume_with(signal)?,
            Arrival::Signal(info) => tracee.deliver(&held.original(*info))?,
            Arrival::Counter(length) => tracee.give_counter(length, sys::time_stamp_counter())?,
            Arrival::Forked(child) => {
                monitor.sources.share()?;
                adopt(&monitor, Tracee::new(child, &monitor.mailboxes));
                tracee.resume()?;
            }
            Arrival::Tick => {}
        }
    }
}

/// For a new child that is about to stop.
fn adopt(monitor: &Rc<Monitor>, child: Tracee) {
    let its_monitor = monitor.clone();
    monitor.spawn(async move {
        child.first_stop().await?;
        run(its_monitor, child, Held::default()).await.map(drop)
    });
}
