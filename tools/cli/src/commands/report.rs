// SPDX-License-Identifier: GPL-2.0

//! `firstfetch report`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::args;
use crate::debuginfo::DebugInfo;
use crate::mounts;
use crate::output::{self, Output};
use crate::site::Site;
use crate::source::{self, Location};
use crate::syscall::Operation;
use crate::system::System;
use crate::text::{self, Align, Table};

#[derive(Serialize)]
struct Fetch {
    #[serde(flatten)]
    site: Site,
    source: Option<Location>,
}

#[derive(Serialize)]
struct Pair {
    count: u64,
    changed: u64,
    /// Those of `changed` in which the call had written the bytes itself.
    read_backs: u64,
    suppressed: bool,
    syscall: Operation,
    first: Fetch,
    second: Fetch,
}

#[derive(Serialize)]
struct Report {
    pairs: Vec<Pair>,
    /// How many pairs are left out because they are suppressed.
    hidden: usize,
}

pub fn run(system: &System, args: &args::Report, out: &mut Output) -> Result<()> {
    let mut pairs = mounts::table(system, "pairs", Pair::parse)?;
    add_read_backs(system, &mut pairs)?;
    let debuginfo = DebugInfo::new(system, args.vmlinux.as_deref(), &args.modules)?;

    pairs.retain(|pair| pair.changed > 0 || !args.changed);
    let found = pairs.len();
    pairs.retain(|pair| !pair.suppressed || args.all);
    pairs.sort_by_key(|pair| Reverse((pair.changed, pair.count)));
    add_sources(&mut pairs, &debuginfo);

    if let Err(advice) = system.require_active() {
        output::note(&advice.to_string());
    } else if system.get("mode")? == "enforce" && system.get("report")? == "off" {
        output::note("call sites are not being recorded; run 'firstfetch set report=changed'");
    }
    let hidden = found - pairs.len();
    out.print(&Report { pairs, hidden })
}

/// The first release of the module does not count them.
fn add_read_backs(system: &System, pairs: &mut [Pair]) -> Result<()> {
    if !mounts::has_table(system, "read_backs") {
        return Ok(());
    }
    for own in mounts::table(system, "read_backs", Pair::parse)? {
        let is_it = |pair: &&mut Pair| pair.sites() == own.sites();
        if let Some(pair) = pairs.iter_mut().find(is_it) {
            // This table was read a moment later.
            pair.read_backs = own.count.min(pair.changed);
        }
    }
    Ok(())
}

/// The report is still of use without lines, so a failure here is only a note.
fn add_sources(pairs: &mut [Pair], debuginfo: &DebugInfo<'_>) {
    let mut by_module: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for site in pairs
        .iter()
        .flat_map(|pair| [&pair.first.site, &pair.second.site])
    {
        by_module
            .entry(site.module.as_deref())
            .or_default()
            .insert(site);
    }

    let mut locations = BTreeMap::new();
    for (module, sites) in by_module {
        match (
            debuginfo
                .find(module)
                .map(|file| source::locate(&file, &sites)),
            module,
        ) {
            (Some(Ok(found)), _) => locations.extend(found),
            (Some(Err(error)), _) => output::note(&format!("{error:#}")),
            (None, None) => output::note("for lines in the kernel, pass --vmlinux FILE"),
            (None, Some(name)) => output::note(&format!("for lines in {name}, pass --module FILE")),
        }
    }
    for fetch in pairs
        .iter_mut()
        .flat_map(|pair| [&mut pair.first, &mut pair.second])
    {
        fetch.source = locations.get(&fetch.site).cloned();
    }
}

impl Pair {
    fn sites(&self) -> [&Site; 2] {
        [&self.first.site, &self.second.site]
    }

    fn parse(line: &str) -> Option<Self> {
        let mut columns = line.split('\t');
        let fetch = |text| Site::parse(text).map(|site| Fetch { site, source: None });
        Some(Self {
            count: columns.next()?.parse().ok()?,
            changed: columns.next()?.parse().ok()?,
            read_backs: 0,
            suppressed: columns.next()? != "0",
            syscall: Operation::parse(columns.next()?),
            first: fetch(columns.next()?)?,
            second: fetch(columns.next()?)?,
        })
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let read_backs = match self.read_backs {
            0 => String::new(),
            count => format!(", {count} of them by the call itself (read-back)"),
        };
        let title = format!(
            "{} / {} in {}: {} seen, {} changed{read_backs}{}",
            self.first.site.function,
            self.second.site.function,
            self.syscall,
            self.count,
            self.changed,
            if self.suppressed { " (suppressed)" } else { "" },
        );
        let mut table = Table::new([Align::Left; 4]);
        for (label, Fetch { site, source }) in [("first", &self.first), ("second", &self.second)] {
            let source = source.as_ref().map(|at| format!("{}:{}", at.file, at.line));
            table.row([&"", &label, site, &source.unwrap_or_default()]);
        }
        write!(f, "{}\n{table}", text::printable(&title))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for pair in &self.pairs {
            writeln!(f, "{pair}")?;
        }
        match self.pairs.len() {
            0 => write!(f, "No pairs of call sites")?,
            1 => write!(f, "1 pair of call sites")?,
            count => write!(f, "{count} pairs of call sites")?,
        }
        if self.hidden > 0 {
            write!(f, "; --all adds {} suppressed", self.hidden)?;
        }
        writeln!(f, ".")
    }
}
