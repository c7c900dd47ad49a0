// SPDX-License-Identifier: GPL-2.0

//! `firstfetch profile`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use anyhow::{bail, Result};
use firstfetch_settings::words;
use serde::Serialize;

use crate::args::{self, Column};
use crate::histogram::Histogram;
use crate::mounts;
use crate::output::{self, Output};
use crate::syscall::{Operation, Syscall};
use crate::system::System;
use crate::text::{Align, Table};

/// What some calls fetched. Calls that fetched nothing are not counted.
#[derive(Default, Serialize)]
struct Usage {
    calls: u64,
    ranges: u64,
    bytes: u64,
    double_fetches: u64,
    memory: u64,
    peak_memory: u64,
    ranges_per_call: Histogram,
    bytes_per_range: Histogram,
    memory_per_call: Histogram,
}

#[derive(Serialize)]
struct Row {
    syscall: Operation,
    #[serde(flatten)]
    usage: Usage,
}

#[derive(Serialize)]
struct Profile {
    syscalls: Vec<Row>,
    total: Usage,
}

pub fn run(system: &System, args: &args::Profile, out: &mut Output) -> Result<()> {
    let wanted = selection(&args.syscalls)?;
    let (mut rows, _) = mounts::table(system, "profile", Row::parse)?;

    match (system.get("profile")? == "on", rows.is_empty()) {
        (false, true) => bail!("the profile is off; run 'firstfetch set profile=on' first"),
        (false, false) => output::note("the profile is off; this is what it last collected"),
        (true, true) => system.require_active()?,
        (true, false) => {}
    }

    rows.retain(|row| wanted.is_empty() || wanted.contains(&row.syscall));
    let mut total = Usage::default();
    for row in &rows {
        total.add(&row.usage);
    }
    rows.sort_by_key(|row| Reverse(row.usage.column(args.sort)));
    rows.truncate(args.top.map_or(usize::MAX, Into::into));
    out.print(&Profile {
        syscalls: rows,
        total,
    })
}

fn selection(arguments: &[String]) -> Result<Vec<Operation>> {
    let mut wanted = Vec::new();
    for name in arguments.iter().flat_map(|argument| words::items(argument)) {
        if name.eq_ignore_ascii_case("request") {
            wanted.push(Operation::parse("request"));
        } else {
            wanted.extend(Syscall::expand(name)?.into_iter().map(Operation::Syscall));
        }
    }
    Ok(wanted)
}

impl Row {
    fn parse(line: &str) -> Option<Self> {
        let (syscall, fields) = line.split_once(' ')?;
        let fields: BTreeMap<_, _> = fields
            .split(' ')
            .filter_map(|f| f.split_once('='))
            .collect();
        let number = |key| fields.get(key)?.parse().ok();
        let histogram = |key| Histogram::parse(fields.get(key)?);
        Some(Self {
            syscall: Operation::parse(syscall),
            usage: Usage {
                calls: number("calls")?,
                ranges: number("ranges")?,
                bytes: number("bytes")?,
                double_fetches: number("double_fetches")?,
                memory: number("memory")?,
                peak_memory: number("peak_memory")?,
                ranges_per_call: histogram("ranges_hist")?,
                bytes_per_range: histogram("size_hist")?,
                memory_per_call: histogram("memory_hist")?,
            },
        })
    }
}

impl Usage {
    fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.ranges = self.ranges.saturating_add(other.ranges);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.double_fetches = self.double_fetches.saturating_add(other.double_fetches);
        self.memory = self.memory.saturating_add(other.memory);
        self.peak_memory = self.peak_memory.max(other.peak_memory);
        self.ranges_per_call += &other.ranges_per_call;
        self.bytes_per_range += &other.bytes_per_range;
        self.memory_per_call += &other.memory_per_call;
    }

    fn column(&self, column: Column) -> u64 {
        match column {
            Column::Calls => self.calls,
            Column::Ranges => self.ranges,
            Column::Bytes => self.bytes,
            Column::DoubleFetches => self.double_fetches,
            Column::PeakMemory => self.peak_memory,
        }
    }

    fn add_row(&self, label: &dyn fmt::Display, table: &mut Table<6>) {
        let Self {
            calls,
            ranges,
            bytes,
            double_fetches,
            peak_memory,
            ..
        } = self;
        table.row([label, calls, ranges, bytes, double_fetches, peak_memory]);
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.syscalls.is_empty() {
            return writeln!(f, "No fetches have been profiled.");
        }
        let mut align = [Align::Right; 6];
        align[0] = Align::Left;
        let mut table = Table::new(align);
        table.row([
            &"SYSCALL",
            &"CALLS",
            &"RANGES",
            &"BYTES",
            &"DOUBLE FETCHES",
            &"PEAK MEMORY",
        ]);
        for row in &self.syscalls {
            row.usage.add_row(&row.syscall, &mut table);
        }
        self.total.add_row(&"total", &mut table);

        writeln!(f, "{table}")?;
        writeln!(f, "Ranges per call\n{}", self.total.ranges_per_call)?;
        writeln!(f, "Bytes per range\n{}", self.total.bytes_per_range)?;
        write!(f, "Bytes of cache per call\n{}", self.total.memory_per_call)
    }
}
