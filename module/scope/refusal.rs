// SPDX-License-Identifier: GPL-2.0

//! Counting, logging and tracing a fetch that is made to fail, or would be in `enforce`.

use core::ffi::CStr;

use super::policy::{Policy, Scope};
use crate::arch::SYSCALL_NAMES;
use crate::detector::{self, Refused, Second};
use crate::engine::Refusal;
use crate::sys::process::current;
use crate::sys::report::counters::Counter;
use crate::sys::report::log::pr_notice;
use crate::sys::report::ratelimit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Engine(Refusal),
    TooDeep,
    Forgotten,
}

impl Cause {
    fn explain(self) -> &'static CStr {
        match self {
            Self::Engine(Refusal::Lost) => {
                c"it reads again what it sent as payload; raise pin_threshold to allow that"
            }
            Self::Engine(Refusal::Changed) => c"memory has changed that was held only as a digest",
            Self::Engine(Refusal::OverBudget) => {
                c"it would hold more than max_bytes; raise max_bytes to allow that"
            }
            Self::Engine(Refusal::NoMemory) => c"there is no memory to remember it",
            Self::TooDeep => c"its requests are nested too deeply",
            Self::Forgotten => c"what its supervisor approved went with the last unload",
        }
    }
}

#[cold]
#[inline(never)]
pub(super) fn tell(Scope { task, policy }: Scope<'_>, cause: Cause, fetch: Second) {
    let (caller, why, enforced) = (task.caller(), cause.explain(), policy.enforces());
    let (counter, what) = match enforced {
        true => (Counter::Refused, "refused"),
        false => (Counter::WouldRefuse, "enforce would refuse"),
    };
    counter.add_one();
    if ratelimit::REFUSALS.allows() {
        let (name, pid, why) = (current::name(), current::pid(), why.to_str().unwrap_or(""));
        let caller = caller.named(&SYSCALL_NAMES);
        pr_notice!("{what} a fetch in {caller}, pid {pid} \"{name}\": {why}\n");
    }
    if policy.has(Policy::WATCH) {
        detector::trace_refusal(&Refused {
            fetch,
            caller,
            enforced,
            changed: cause == Cause::Engine(Refusal::Changed),
            why,
        });
    }
}
