// SPDX-License-Identifier: GPL-2.0

//! `firstfetch watch`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::args;
use crate::event::{self, Record};
use crate::output::{self, Output};
use crate::system::{self, System};
use crate::trace::Trace;

/// How long to sleep when nothing is ready. Events wait in the ring buffer meanwhile.
const IDLE: Duration = Duration::from_millis(50);

pub fn run(system: &System, args: &args::Watch, out: &mut Output) -> Result<()> {
    system.require_active()?;

    // A signal ends the loop, so that the instance is removed. A second one ends the process, in
    // case it is stuck writing to a full pipe.
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }

    let mut trace = Trace::start(system, args.changed)?;
    output::note("watching for double fetches; press Ctrl-C to stop");

    let start = Instant::now();
    let mut left = args.count.map_or(u64::MAX, Into::into);
    let mut buffer = Vec::new();
    loop {
        let last_round = stop.load(Ordering::Relaxed)
            || args.duration.is_some_and(|limit| start.elapsed() >= limit);
        let idle = !trace.read(&mut buffer)?;
        let used = print_records(&buffer, &mut left, out)?;
        buffer.drain(..used);

        if last_round || left == 0 {
            return Ok(());
        }
        if idle {
            ensure!(trace.is_enabled(), "the module was unloaded");
            thread::sleep(IDLE);
        }
    }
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
