// SPDX-License-Identifier: GPL-2.0

//! The cgroups whose tasks run unprotected.
//!
//! They are known by path, because the settings are loaded before any service has its cgroup, and
//! a service gets a new one each time it starts.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::sys::fs::sysfs::MAX_TEXT;
use crate::sys::process::cgroup::Cgroup;
use crate::sys::report::log::{pr_notice, Escaped};
use crate::sys::report::text::Text;
use crate::sys::sync::rcu::{self, Swapped};

/// As `/a,/b/c`.
static PATHS: Swapped<Text<[u8; MAX_TEXT]>> = Swapped::new(Text::EMPTY, Text::EMPTY);

/// The log has been told of a path in this list that is not honoured.
static WARNED: AtomicBool = AtomicBool::new(false);

/// Exempts the cgroups in `list`, which is `/a,/b/c`, and no others. May sleep.
pub(crate) fn exempt(list: &str) {
    if rcu::read(|lock| PATHS.get(lock).as_bytes() != list.as_bytes()) {
        // A list that is too long is left out whole, which errs toward protecting.
        PATHS.replace(|paths| paths.set(list), |_| {});
        WARNED.store(false, Relaxed);
    }
}

/// Whether the current task is exempt.
#[inline(never)]
pub(super) fn is_exempt() -> bool {
    rcu::read(|lock| {
        let cgroup = Cgroup::current(lock);
        let paths = PATHS.get(lock).as_bytes().split(|&byte| byte == b',');
        paths.filter_map(|path| judge(&cgroup, path)).max() == Some(true)
    })
}

/// If `cgroup` is at or below `path`: whether it takes root to get a task in there from outside.
fn judge(cgroup: &Cgroup<'_>, path: &[u8]) -> Option<bool> {
    let mut depth = None;
    for (level, name) in path.split(|&byte| byte == b'/').enumerate().skip(1) {
        cgroup.name(level).filter(|&its| its == name)?;
        depth = Some(level);
    }
    let guarded = (0..depth?).all(|level| cgroup.is_guarded(level));
    if !guarded && !WARNED.load(Relaxed) && !WARNED.swap(true, Relaxed) {
        pr_notice!(
            "cgroup \"{}\" is not exempt: others than root may write to a cgroup.procs above it\n",
            Escaped(path)
        );
    }
    Some(guarded)
}
