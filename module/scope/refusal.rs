// SPDX-License-Identifier: GPL-2.0

//! Counting, logging and tracing a fetch that is made to fail, or would be in `enforce`.

use core::ffi::CStr;

use super::policy::{Policy, Scope};
use crate::arch::SYSCALL_NAMES;
use crate::detector::{self, Second};
use crate::engine::Refusal;
use crate::sys::process::current;
use crate::sys::process::stack::Frame;
use crate::sys::report::counters::Counter;
use crate::sys::report::log::pr_notice;
use crate::sys::report::{ratelimit, tracepoint};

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
    let (caller, why) = (task.caller(), cause.explain());
    let (counter, kind, what) = match policy.enforces() {
        true => (Counter::Refused, c"refused", "refused"),
        false => (
            Counter::WouldRefuse,
            c"would-refuse",
            "enforce would refuse",
        ),
    };
    counter.add_one();
    if ratelimit::REFUSALS.allows() {
        let (name, pid, why) = (current::name(), current::pid(), why.to_str().unwrap_or(""));
        let caller = caller.named(&SYSCALL_NAMES);
        pr_notice!("{what} a fetch in {caller}, pid {pid} \"{name}\": {why}\n");
    }
    if policy.has(Policy::WATCH) {
        // The other causes are double fetches, which have been counted as such.
        if !policy.enforces() && !matches!(cause, Cause::Engine(Refusal::Lost | Refusal::Changed)) {
            detector::gaps::missed_fetch();
        }
        let event = tracepoint::Event {
            kind,
            why,
            caller,
            addr: fetch.addr.0,
            len: fetch.len,
            changed: cause == Cause::Engine(Refusal::Changed),
            first: Frame::UNKNOWN,
            second: detector::recorded_site(),
        };
        event.emit();
    }
}
