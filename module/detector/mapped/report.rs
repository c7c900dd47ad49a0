// SPDX-License-Identifier: GPL-2.0

//! The console report of a field that was read twice. It shows no user data.

use core::ops::Range;

use crate::detector::field::Field;
use crate::detector::report;
use crate::detector::seen::Sighting;
use crate::engine::Reader;
use crate::sys::hook::mapped::Context;
use crate::sys::process::stack::{Frame, Trace};
use crate::sys::report::log;

pub(super) fn print(
    context: &Context,
    sighting: &Sighting,
    [first, second]: [Reader; 2],
    field: &Field,
    common: &Range<u64>,
) {
    let caller = sighting.caller;
    let (who, syscall): (_, &dyn core::fmt::Display) = match (context.level, caller.0) {
        (0, Some(_)) => ("System call ", &caller),
        (0, None) if context.in_process => ("A request", &""),
        (0, None) => ("A kernel thread", &""),
        (1, _) => ("A softirq", &""),
        _ => ("An interrupt handler", &""),
    };
    let (len, [first_access, second_access]) =
        (common.end.wrapping_sub(common.start), field.accesses);
    report::framed(sighting.sites, || {
        log::line(format_args!(
            "{who}{syscall} read {len} bytes of mapped memory twice (not prevented)."
        ));
        log::line(format_args!(
            "The field is {field}, and the reads are {first_access} and {second_access}."
        ));
        // A whole stack for every read would cost more than all the rest.
        report::print_stack("First", [first.ip, first.caller].map(Frame).into_iter());
        let here = Trace::here();
        report::print_stack("Second", here.frames().skip_while(|it| it.0 != second.ip));
    });
}
