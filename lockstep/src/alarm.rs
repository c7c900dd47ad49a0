// SPDX-License-Identifier: GPL-2.0

//! What each variant's task does once its group has diverged.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::select;

use crate::backtrace;
use crate::halt::Result;
use crate::options::OnDivergence;
use crate::progress::Progress;
use crate::report::Stop;
use crate::tracee::{Tracee, RESTART_ALWAYS};

/// A process in `vfork`, or in a wait that only a fatal signal ends, may never stop.
const PATIENCE: Duration = Duration::from_secs(5);

/// Stops the variant, and adds its place to the report. Once all have, one of them reports.
pub async fn testify(tracee: &Tracee, progress: Progress) -> Result<()> {
    let (group, variant) = (progress.group.clone(), progress.variant);
    let monitor = &group.monitor;
    tracee.drop_alarm();
    // A call that has yet to run is made again, if the process ever goes on.
    let halted = pin!(tracee.halt(RESTART_ALWAYS));
    select(halted, pin!(monitor.sleep(PATIENCE))).await;
    if let Some(divergence) = group.divergence.borrow_mut().as_mut() {
        if let Ok(registers) = tracee.registers() {
            let frames = backtrace::frames(tracee.memory, &registers);
            divergence.places.push((variant, frames));
        }
    }
    drop(progress);

    let has_all = || (group.front.members.get() == 0).then_some(());
    group.roster.until(has_all).await;
    let Some(mut divergence) = group.divergence.take() else {
        return Ok(());
    };
    divergence.places.sort_by_key(|(variant, _)| *variant);
    match monitor.options.on_divergence {
        OnDivergence::Stop => Err(Stop::Diverged(divergence).into()),
        OnDivergence::Continue => {
            monitor.options.format().go_on(&divergence);
            Ok(())
        }
    }
}
