// SPDX-License-Identifier: GPL-2.0

//! The cgroups whose tasks run unprotected.
//!
//! They are known by path, because the settings are loaded before any service has its cgroup, and
//! a service gets a new one each time it starts.

use core::cell::Cell;
use core::fmt::Write;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::sys::cgroup::{self, Cgroup};
use crate::sys::log::{pr_notice, Escaped};
use crate::sys::rcu::{self, Swapped};
use crate::sys::sysfs::MAX_TEXT;
use crate::sys::text::Text;

/// As `/a,/b/c`.
static PATHS: Swapped<Text<[u8; MAX_TEXT]>> =
    Swapped::new(Text::new([0; MAX_TEXT]), Text::new([0; MAX_TEXT]));

/// The log has been told of a path in this list that is not honoured.
static WARNED: AtomicBool = AtomicBool::new(false);

/// Exempts the cgroups in `list`, which is `/a,/b/c`, and no others. May sleep.
pub(crate) fn exempt(list: &str) {
    if rcu::read(|lock| PATHS.get(lock).as_bytes() != list.as_bytes()) {
        PATHS.replace(|paths| {
            paths.clear();
            // A list that is too long is left out whole, which errs toward protecting.
            let _ = paths.write_str(list);
        });
        WARNED.store(false, Relaxed);
    }
}

/// Whether the current task is exempt. `cleared` remembers a cgroup that the list does not name.
#[inline(always)]
pub(super) fn is_exempt(cleared: Option<&Cell<Option<cgroup::Id>>>) -> bool {
    let id = cgroup::current_id();
    if cleared.is_some_and(|cleared| cleared.get() == id) {
        return false;
    }
    let verdict = look_up();
    // The task may have been moved meanwhile.
    if let (None, Some(cleared), true) = (verdict, cleared, cgroup::current_id() == id) {
        cleared.set(id);
    }
    verdict == Some(true)
}

/// `None` unless the list names the task's cgroup or an ancestor. Owners can change, so any other
/// answer holds only for the moment.
#[inline(never)]
fn look_up() -> Option<bool> {
    rcu::read(|lock| {
        let cgroup = Cgroup::current(lock);
        let paths = PATHS.get(lock).as_bytes().split(|&byte| byte == b',');
        paths.filter_map(|path| judge(&cgroup, path)).max()
    })
}

/// If `cgroup` is at or below `path`: whether it takes root to get a task in there from outside.
fn judge(cgroup: &Cgroup<'_>, path: &[u8]) -> Option<bool> {
    let mut depth = None;
    for (level, name) in path.split(|&byte| byte == b'/').enumerate().skip(1) {
        depth = Some(
            cgroup
                .name(level)
                .filter(|&its| its == name)
                .and(Some(level))?,
        );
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
