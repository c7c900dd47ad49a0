// SPDX-License-Identifier: GPL-2.0

//! The current task's place in the cgroup 2 hierarchy, whatever its namespace.

use core::ffi::{c_void, CStr};
use core::fmt::{self, Display, Formatter};
use core::marker::PhantomData;

use crate::sys::c;
use crate::sys::report::log::Escaped;
use crate::sys::sync::rcu::Reading;

/// A cgroup, which the RCU read lock keeps along with its ancestors. Level 0 is the root.
pub(crate) struct Cgroup<'a>(*const c_void, PhantomData<&'a Reading>);

impl<'a> Cgroup<'a> {
    pub(crate) fn current(_lock: &'a Reading) -> Self {
        // SAFETY: The read lock is held.
        Self(unsafe { c::ff_cgroup_current() }, PhantomData)
    }

    /// The name of its ancestor at `level`, or its own, if it is that deep.
    pub(crate) fn name(&self, level: usize) -> Option<&'a [u8]> {
        // SAFETY: The read lock is held, and keeps the name, which ends in a NUL and never changes.
        unsafe {
            let name = c::ff_cgroup_name(self.0, level);
            (!name.is_null()).then(|| CStr::from_ptr(name.cast()).to_bytes())
        }
    }

    /// Whether only root can move a task between the branches of its ancestor at `level`.
    pub(crate) fn is_guarded(&self, level: usize) -> bool {
        // SAFETY: The read lock is held.
        unsafe { c::ff_cgroup_is_guarded(self.0, level) }
    }
}

/// A path is displayed down to this level.
const SHOWN_LEVELS: usize = 16;

/// Its path, escaped.
impl Display for Cgroup<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.name(1).is_none() {
            return f.write_str("/");
        }
        for name in (1..=SHOWN_LEVELS).map_while(|level| self.name(level)) {
            write!(f, "/{}", Escaped(name))?;
        }
        f.write_str(self.name(SHOWN_LEVELS + 1).map_or("", |_| "/..."))
    }
}
