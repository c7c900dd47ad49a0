// SPDX-License-Identifier: GPL-2.0

//! Fault injection: gives a double fetch the second value that a racing thread might have.

use core::fmt::{self, Display, Write};
use core::ops::Range;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::named::NamedPairs;
use super::stack::Stack;
use crate::engine::Reread;
use crate::sys::hook::provoke::{self, Process};
use crate::sys::process::current;
use crate::sys::process::stack::{Frame, Symbol};
use crate::sys::report::log;
use crate::sys::report::text::Text;
use crate::sys::sync::lock::SpinLocked;

/// The longest name of a module. A task's is shorter.
pub(crate) const MAX_NAME: usize = 55;

/// Which double fetches to change, and how. Each choice that is made must hold.
pub(crate) struct Choice<'a, P> {
    pub(crate) seed: u64,
    pub(crate) process: Option<Process>,
    /// The start of a task's name.
    pub(crate) task: &'a str,
    /// The module that either site is in.
    pub(crate) module: &'a str,
    /// Displays as a list for [`NamedPairs`].
    pub(crate) pairs: P,
}

struct Plan {
    seed: u64,
    process: Option<Process>,
    task: Text<[u8; MAX_NAME]>,
    module: Text<[u8; MAX_NAME]>,
    pairs: NamedPairs,
    /// The pair in the last line of the log.
    announced: Option<(Frame, Frame)>,
}

static IS_ON: AtomicBool = AtomicBool::new(false);

static PLAN: SpinLocked<Plan> = SpinLocked::new(Plan {
    seed: 0,
    process: None,
    task: Text::EMPTY,
    module: Text::EMPTY,
    pairs: NamedPairs::EMPTY,
    announced: None,
});

impl Plan {
    /// A work item or an interrupt is no task's, so only its sites can choose it.
    fn wants_context(&self, in_process: bool) -> bool {
        if !in_process {
            let names_task = self.process.is_some() || !self.task.as_bytes().is_empty();
            return !names_task || !self.pairs.is_empty() || !self.module.as_bytes().is_empty();
        }
        self.process.iter().all(|it| it.includes_current())
            && current::name().as_bytes().starts_with(self.task.as_bytes())
    }

    fn wants(&self, first: Frame, second: Frame) -> bool {
        let (first, second, module) = (first.symbol(), second.symbol(), self.module.as_bytes());
        // As to modprobe, a dash in a module's name is an underscore.
        let spelt = || module.iter().map(|&c| if c == b'-' { b'_' } else { c });
        let is_in = |site: &Symbol| spelt().eq(site.module().iter().copied());
        (module.is_empty() || is_in(&first) || is_in(&second))
            && (self.pairs.is_empty() || self.pairs.cover(Some(&first), &second))
    }
}

pub(crate) fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// The names in `choice` are no longer than [`MAX_NAME`], and its pairs fit a sysfs file.
pub(crate) fn start(choice: &Choice<'_, impl Display>) {
    provoke::taint();
    PLAN.with(|plan| {
        (plan.seed, plan.process, plan.announced) = (choice.seed, choice.process, None);
        plan.task.set(choice.task);
        plan.module.set(choice.module);
        plan.pairs.set(&choice.pairs);
        IS_ON.store(true, Relaxed);
    });
}

pub(crate) fn stop() {
    PLAN.with(|_| IS_ON.store(false, Relaxed));
}

/// Writes the choice in effect, in the form in which it is made.
pub(crate) fn show(out: &mut impl Write) -> fmt::Result {
    PLAN.with(|plan| {
        if !is_on() {
            return out.write_str("off");
        }
        write!(out, "seed={}", plan.seed)?;
        if let Some(Process(pid)) = plan.process {
            write!(out, " pid={pid}")?;
        }
        let (task, module, pair) = (
            plan.task.as_str(),
            plan.module.as_str(),
            plan.pairs.as_str(),
        );
        for (key, text) in [("task", task), ("module", module), ("pair", pair)] {
            if !text.is_empty() {
                write!(out, " {key}={text}")?;
            }
        }
        Ok(())
    })
}

/// What `seed` makes of byte `index` among `len`, by exclusive or. Of `len + 1` seeds in a row, one
/// changes every byte, and each of the others a different one alone.
fn mask(seed: u64, index: usize, len: usize) -> u8 {
    let alone = seed.checked_rem((len as u64).saturating_add(1));
    if (alone.and_then(|it| it.checked_sub(1))).is_some_and(|alone| alone != index as u64) {
        return 0;
    }
    let mixed = (seed ^ (index as u64).rotate_left(32)).wrapping_add(1);
    ((mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).max(1)
}

/// Changes `bytes` if their double fetch is chosen, and says whether it did. Never sleeps.
pub(crate) fn change(reread: Reread, bytes: &mut [u8]) -> bool {
    if !is_on() {
        return false;
    }
    let sites = [reread.first, reread.second].map(|origin| Stack::of(origin).site());
    change_part(sites, true, reread.offset..reread.overlap, bytes)
}

/// The same for all the `bytes` that two reads of a shared page have in common.
#[cfg(mapped)]
pub(super) fn change_shared(sites: [Frame; 2], in_process: bool, bytes: &mut [u8]) -> bool {
    is_on() && change_part(sites, in_process, 0..bytes.len(), bytes)
}

/// `bytes` are those from the start of `rest`, which ends where the common bytes do.
fn change_part(sites: [Frame; 2], in_process: bool, rest: Range<usize>, bytes: &mut [u8]) -> bool {
    let [first, second] = sites;
    PLAN.with(|plan| {
        let is_chosen = || plan.wants_context(in_process) && plan.wants(first, second);
        if !is_on() || first == Frame::UNKNOWN || !is_chosen() {
            return false;
        }
        let (seed, len, mut changed) = (plan.seed, rest.end, false);
        for (index, byte) in rest.zip(bytes) {
            let mask = mask(seed, index, len);
            *byte ^= mask;
            changed |= mask != 0;
        }
        // Not rate-limited: the last such line before a sanitizer's report must name its cause.
        if changed && plan.announced.replace((first, second)) != Some((first, second)) {
            log::line(format_args!(
                "firstfetch: provoking {first} / {second} with seed {seed}, in {len} bytes"
            ));
        }
        changed
    })
}
