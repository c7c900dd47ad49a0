// SPDX-License-Identifier: GPL-2.0

//! The console report, in the form of KFENCE's and KCSAN's. It shows no user data.

use super::stack::Stack;
use super::Incident;
use crate::engine::Change;
use crate::glue;
use crate::text::{log_line, Escaped};

const RULE: &str = "==================================================================";

pub(super) fn print(incident: &Incident<'_>, first: &Stack, second: &Stack) {
    log_line(format_args!("{RULE}"));
    // Fuzzers tell bugs apart by this line, so nothing in it varies between runs.
    log_line(format_args!(
        "BUG: firstfetch: double-fetch in {} / {}",
        Escaped(first.site().function().name()),
        Escaped(second.site().function().name()),
    ));
    log_line(format_args!(""));
    print_overlap(incident);
    print_stack("First", first);
    print_stack("Second", second);
    print_task();
    log_line(format_args!("{RULE}"));
}

fn print_overlap(incident: &Incident<'_>) {
    let Incident {
        overlap,
        second,
        caller,
        ..
    } = incident;
    let (who, syscall): (_, &dyn core::fmt::Display) = match caller.0 {
        Some(_) => ("System call ", caller),
        None => ("A request", &""),
    };
    let change = match overlap.change {
        Change::Changed => "they changed",
        Change::Unchanged => "they did not change",
        Change::Unknown => "their first value was not kept",
    };
    let remedy = match overlap.change {
        _ if !second.enforce => "not prevented",
        Change::Unknown => "refused",
        _ => "replayed",
    };
    log_line(format_args!(
        "{who}{syscall} read {} bytes twice, at offset {} of the second fetch; {change} ({remedy}).",
        overlap.len,
        overlap.addr.0.wrapping_sub(second.addr.0),
    ));
}

fn print_stack(which: &str, stack: &Stack) {
    log_line(format_args!(""));
    log_line(format_args!("{which} fetch:"));
    stack
        .frames()
        .for_each(|frame| log_line(format_args!(" {frame}")));
}

fn print_task() {
    let mut name = [0; 16];
    // SAFETY: No precondition.
    let pid = unsafe { glue::ff_task_name(&mut name) };
    log_line(format_args!(""));
    log_line(format_args!("Task: \"{}\" pid {pid}", Escaped(&name)));
}
