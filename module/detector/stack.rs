// SPDX-License-Identifier: GPL-2.0

//! Stack traces, and which of their frames is the call site: the code that asked for a fetch.
//!
//! The site is the innermost frame of a driver, whatever library did the reading for it. A module
//! from outside the kernel's tree goes before one from inside, which may be such a library. On a
//! stack with no module, the site is the innermost frame that is no accessor.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::accessors::is_accessor;
use crate::engine::Origin;
use crate::sys::process::stack::{Frame, Trace};

/// What has been found out about a trace.
#[derive(Clone, Copy)]
struct Layout {
    /// How many frames at its start are accessors.
    accessors: u8,
    /// The index of the site.
    site: u8,
    in_driver: bool,
}

/// The layouts of recent stacks, each below its handle. Looking up symbols is slow, and most
/// fetches come from the same few places.
static LAYOUTS: [AtomicU64; 1024] = [const { AtomicU64::new(0) }; 1024];

impl Layout {
    fn find(trace: &Trace) -> Self {
        let accessors = trace.frames().take_while(|&it| is_accessor(it)).count();
        let driver = trace.in_modules().into_iter().find_map(|chosen| {
            let mut frames = trace.frames().enumerate().skip(accessors);
            frames.find(|&(index, frame)| chosen.has(index) && !is_accessor(frame))
        });
        Self {
            accessors: accessors as u8,
            site: driver.map_or(accessors, |(index, _)| index) as u8,
            in_driver: driver.is_some(),
        }
    }

    /// Its place among the [`LAYOUTS`], and what that has in its upper half if it is there.
    fn slot(origin: Origin) -> Option<(&'static AtomicU64, u64)> {
        let slot = LAYOUTS.get((origin.0.wrapping_mul(0x9e37_79b9) >> 22) as usize)?;
        Some((slot, u64::from(origin.0) << 32))
    }

    fn recall(origin: Origin) -> Option<Self> {
        let (slot, key) = Self::slot(origin)?;
        let [accessors, site, in_driver, 0, 0, 0, 0, 0] = (slot.load(Relaxed) ^ key).to_le_bytes()
        else {
            return None;
        };
        Some(Self {
            accessors,
            site,
            in_driver: in_driver != 0,
        })
    }

    fn remember(self, origin: Origin) -> Self {
        let bytes = [self.accessors, self.site, self.in_driver.into(), 0];
        if let Some((slot, key)) = Self::slot(origin) {
            slot.store(key | u64::from(u32::from_le_bytes(bytes)), Relaxed);
        }
        self
    }
}

/// The site of `origin`, if that is in a module.
pub(super) fn driver_site(origin: Origin) -> Option<Frame> {
    if Layout::recall(origin).is_some_and(|layout| !layout.in_driver) {
        return None;
    }
    let stack = Stack::of(origin);
    stack.layout.in_driver.then(|| stack.site())
}

/// For when the addresses in a stack may come to be those of other functions.
pub(super) fn forget_layouts() {
    LAYOUTS.iter().for_each(|slot| slot.store(0, Relaxed));
}

/// The site of the current stack.
pub(crate) fn current_site() -> Frame {
    let trace = Trace::here();
    let layout = Layout::find(&trace);
    Stack { trace, layout }.site()
}

/// It is empty if none was taken, or the depot had no room for it.
pub(super) struct Stack {
    trace: Trace,
    layout: Layout,
}

impl Stack {
    pub(super) fn of(origin: Origin) -> Self {
        let trace = Trace::of(origin.0);
        let layout =
            Layout::recall(origin).unwrap_or_else(|| Layout::find(&trace).remember(origin));
        Self { trace, layout }
    }

    pub(super) fn site(&self) -> Frame {
        let site = self.trace.frames().nth(self.layout.site.into());
        site.unwrap_or(Frame::UNKNOWN)
    }

    /// The frames above the accessors.
    pub(super) fn frames(&self) -> impl Iterator<Item = Frame> + '_ {
        self.trace.frames().skip(self.layout.accessors.into())
    }
}
