// SPDX-License-Identifier: GPL-2.0

//! Whether the variants of a group differ enough for an attack to show.

use crate::group::{Group, Turn};
use crate::halt::Result;
use crate::image::Seed;
use crate::proc;

const OVERLAP: &str = "cannot be made disjoint: its variants share addresses, as when a program is not position-independent";

/// After an exec, warns of what the variants of `group` have in common.
pub fn review(group: &Group, seed: &Seed) -> Result<()> {
    group.set_program(proc::program(group.pid())?);
    let warn = |warning| group.monitor.warn(&group.process().program, warning);
    if !seed.preloads() {
        warn("is not dynamically linked with glibc, so its followers have no sparse heap");
    }
    // A variant that has ended has no mappings, and its own task reports that.
    let all = group
        .pids()
        .into_iter()
        .flat_map(|pid| proc::mappings(pid).unwrap_or_default());
    let mut mappings: Vec<_> = all.filter(|it| it.name != "[vsyscall]").collect();
    mappings.sort_by_key(|it| it.range.start);
    if mappings
        .windows(2)
        .any(|pair| pair[0].overlaps(&pair[1].range))
    {
        warn(OVERLAP);
    }
    Ok(())
}

/// Warns if a follower has mapped `len` bytes of code, at `start`, where another variant has.
pub fn review_code(group: &Group, turn: &Turn, start: u64, len: u64) {
    let mut followers = turn.mapped.borrow_mut();
    let leaders = turn.outcome.get().map(|it| it.result as u64);
    let mut others = followers.iter().copied().chain(leaders);
    if others.any(|other| other.abs_diff(start) < len) {
        group.monitor.warn(&group.process().program, OVERLAP);
    }
    followers.push(start);
}
