// SPDX-License-Identifier: GPL-2.0

//! `firstfetch watch`.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure, Context, Result};

use crate::event::{self, Event, Record};
use crate::output::{self, Output};
use crate::pairs::benign::Sieve;
use crate::signals::Stop;
use crate::system::{self, System};
use crate::trace::Trace;
use crate::{args, cgroup, version};

/// How long to sleep when nothing is ready. Events wait in the ring buffer meanwhile.
const IDLE: Duration = Duration::from_millis(50);

/// The part of the choice that tracefs cannot make.
struct Selection {
    /// Empty for any.
    cgroups: Vec<String>,
    benign: Option<Sieve>,
    /// How many benign events have been left out.
    hidden: u64,
    /// How many more events to print.
    left: u64,
}

impl Selection {
    fn new(system: &System, args: &args::Watch) -> Result<Self> {
        let mut cgroups = Vec::new();
        for typed in &args.cgroups {
            let paths = cgroup::paths(system, typed);
            let paths = paths.with_context(|| format!("bad cgroup {typed:?}"))?;
            ensure!(!paths.is_empty(), "--cgroup names no cgroup");
            cgroups.extend(paths);
        }
        Ok(Self {
            cgroups,
            benign: (!args.all).then(Sieve::new),
            hidden: 0,
            left: args.count.map_or(u64::MAX, Into::into),
        })
    }

    fn takes(&mut self, event: &Event) -> bool {
        if !self.cgroups.is_empty() && !self.cgroups.iter().any(|path| event.may_be_in(path)) {
            return false;
        }
        let sieve = self.benign.as_mut().zip(event.unchanged_pair());
        let is_benign = sieve.is_some_and(|(sieve, sites)| sieve.holds(sites));
        match is_benign {
            true => self.hidden += 1,
            false => self.left -= 1,
        }
        !is_benign
    }
}

/// The part that it can, in its own language.
fn filter(args: &args::Watch) -> String {
    let kinds = [
        args.changed.then_some("changed != 0"),
        args.refused
            .then_some(r#"kind == "refused" || kind == "would-refuse""#),
    ];
    let kinds = Vec::from_iter(kinds.into_iter().flatten().map(String::from));
    let users = Vec::from_iter(args.uids.iter().flatten().map(|it| format!("uid == {it}")));
    let terms = [kinds, users].into_iter().filter(|any| !any.is_empty());
    Vec::from_iter(terms.map(|any| format!("({})", any.join(" || ")))).join(" && ")
}

pub fn run(system: &System, args: &args::Watch, out: &mut Output) -> Result<()> {
    let mut selection = Selection::new(system, args)?;
    system.require_module()?;
    version::mention(system)?;
    system.require_active()?;

    let stop = Stop::listen()?;
    let mut trace = Trace::start(system, &filter(args), &args.pids.concat())?;
    output::note("watching for double fetches and refusals; press Ctrl-C to stop");
    let missing = selection.cgroups.iter();
    (missing.filter_map(|path| cgroup::absence(system, path))).for_each(|it| output::note(&it));

    let start = Instant::now();
    let mut buffer = Vec::new();
    let mut finishing = false;
    while selection.left != 0 {
        let is_over = args.duration.is_some_and(|limit| start.elapsed() >= limit);
        if !finishing && (is_over || stop.is_requested()) {
            trace.finish()?;
            finishing = true;
        }
        let idle = !trace.read(&mut buffer)?;
        let used = print_records(&buffer, &mut selection, out)?;
        buffer.drain(..used);

        if idle && finishing {
            break;
        } else if idle {
            ensure!(trace.is_enabled(), "the module was unloaded");
            thread::sleep(IDLE);
        }
    }
    if selection.hidden != 0 {
        let count = selection.hidden;
        output::note(&format!(
            "benign double fetches left out: {count}; --all shows them"
        ));
    }
    Ok(())
}

/// Prints the complete records in `input` that are selected. Returns the bytes used.
fn print_records(input: &[u8], selection: &mut Selection, out: &mut Output) -> Result<usize> {
    let mut unread = input;
    while let (Some((record, rest)), 1..) = (event::next(unread), selection.left) {
        unread = rest;
        match record {
            Record::Event(event) if selection.takes(&event) => out.print(&event)?,
            Record::Event(_) => {}
            Record::Lost(Some(count)) => output::note(&format!("{count} events were lost")),
            Record::Lost(None) => output::note("some events were lost"),
            Record::Unreadable(line) => bail!(system::unexpected("trace_pipe".as_ref(), &line)),
        }
    }
    Ok(input.len() - unread.len())
}
