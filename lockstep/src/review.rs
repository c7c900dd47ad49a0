// SPDX-License-Identifier: GPL-2.0

//! Whether the variants of a group differ enough for an attack to show.

use crate::group::Group;
use crate::halt::Result;
use crate::image::Seed;
use crate::proc;

/// Warns of what the variants of `group` have in common. `seed` is given after an exec.
pub fn review(group: &Group, seed: Option<&Seed>) -> Result<()> {
    if seed.is_some() {
        group.set_program(proc::program(group.process().pid)?);
    }
    let warn = |warning| group.monitor.warn(&group.process().program, warning);
    if seed.is_some_and(|seed| !seed.preloads()) {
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
        warn("cannot be made disjoint: its variants share addresses, as when a program is not position-independent");
    }
    Ok(())
}
