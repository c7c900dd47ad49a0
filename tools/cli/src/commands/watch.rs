// SPDX-License-Identifier: GPL-2.0

//! `firstfetch watch`.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure, Result};

use crate::args;
use crate::event::{self, Record};
use crate::output::{self, Output};
use crate::signals::Stop;
use crate::system::{self, System};
use crate::trace::Trace;
use crate::version;

/// How long to sleep when nothing is ready. Events wait in the ring buffer meanwhile.
const IDLE: Duration = Duration::from_millis(50);

pub fn run(system: &System, args: &args::Watch, out: &mut Output) -> Result<()> {
    system.require_module()?;
    version::mention(system)?;
    system.require_active()?;

    let stop = Stop::listen()?;
    let filters = [
        args.changed.then_some("changed != 0"),
        args.refused
            .then_some(r#"kind == "refused" || kind == "would-refuse""#),
    ];
    let filter = Vec::from_iter(filters.into_iter().flatten()).join(" || ");
    let mut trace = Trace::start(system, &filter)?;
    output::note("watching for double fetches and refusals; press Ctrl-C to stop");

    let start = Instant::now();
    let mut left = args.count.map_or(u64::MAX, Into::into);
    let mut buffer = Vec::new();
    let mut finishing = false;
    while left != 0 {
        let is_over = args.duration.is_some_and(|limit| start.elapsed() >= limit);
        if !finishing && (is_over || stop.is_requested()) {
            trace.finish()?;
            finishing = true;
        }
        let idle = !trace.read(&mut buffer)?;
        let used = print_records(&buffer, &mut left, out)?;
        buffer.drain(..used);

        if idle && finishing {
            break;
        } else if idle {
            ensure!(trace.is_enabled(), "the module was unloaded");
            thread::sleep(IDLE);
        }
    }
    Ok(())
}

/// Prints the complete records in `input`, at most `left` of them. Returns the bytes used.
fn print_records(input: &[u8], left: &mut u64, out: &mut Output) -> Result<usize> {
    let mut unread = input;
    while let (Some((record, rest)), 1..) = (event::next(unread), *left) {
        unread = rest;
        match record {
            Record::Event(event) => {
                out.print(&event)?;
                *left -= 1;
            }
            Record::Lost(Some(count)) => output::note(&format!("{count} events were lost")),
            Record::Lost(None) => output::note("some events were lost"),
            Record::Unreadable(line) => bail!(system::unexpected("trace_pipe".as_ref(), &line)),
        }
    }
    Ok(input.len() - unread.len())
}
