// SPDX-License-Identifier: GPL-2.0

//! `firstfetch report`.

use std::fmt;
use std::process::ExitCode;

use anyhow::{ensure, Result};
use serde::Serialize;

use crate::args;
use crate::output::{self, Output};
use crate::pairs::baseline::Baseline;
use crate::pairs::selection::Selection;
use crate::pairs::table::{self, Table};
use crate::pairs::{sarif, Pair};
use crate::system::System;

/// The exit status of `--check` if there are new pairs.
pub const NEW_PAIRS: u8 = 3;

#[derive(Serialize)]
struct Report {
    pairs: Vec<Pair>,
    /// How many pairs are left out because they are suppressed, benign or in the baseline.
    hidden: usize,
    /// How many of those are suppressed.
    #[serde(skip)]
    suppressed: usize,
}

pub fn run(system: &System, args: &args::Report, out: &mut Output) -> Result<ExitCode> {
    if args.clear {
        return table::clear(system).map(|()| ExitCode::SUCCESS);
    }
    let Table { mut pairs, lost } = Table::read(system)?;
    let selection = Selection::new(system, &args.pairs, false)?;
    // A gate that has not seen every double fetch must not pass, and nor must its baseline be made.
    let needs_all = args.pairs.check || args.save.is_some();
    match require_whole(system, lost, args.changed, needs_all) {
        Err(gap) if needs_all => return Err(gap),
        Err(gap) => output::note(&gap.to_string()),
        Ok(()) => {}
    }
    selection.apply(&mut pairs);
    if let Some(path) = &args.save {
        Baseline::save(path, &pairs)?;
    }

    pairs.retain(|pair| pair.changed > 0 || !args.changed);
    let failed = args.pairs.check && pairs.iter().any(Pair::is_new);
    // Outside a gate, a change under a benign pair is news: somebody may be racing the kernel.
    let is_gate = args.pairs.check || args.pairs.baseline.is_some();
    let (mut pairs, hidden): (Vec<_>, _) = pairs.into_iter().partition(|pair| {
        args.pairs.all || pair.is_new() || !is_gate && !pair.suppressed && pair.changed > 0
    });
    selection.add_sources(&mut pairs);

    let printed = match args.sarif {
        true => out.write(sarif::document(&pairs).as_bytes()),
        false => out.print(&Report {
            pairs,
            suppressed: hidden.iter().filter(|pair| pair.suppressed).count(),
            hidden: hidden.len(),
        }),
    };
    output::read_or_not(printed)?;
    Ok(ExitCode::from(if failed { NEW_PAIRS } else { 0 }))
}

/// Fails if there may be double fetches that the table lacks.
fn require_whole(system: &System, lost: u64, only_changed: bool, needs_all: bool) -> Result<()> {
    system.require_active()?;
    let (mode, report) = (system.get("mode")?, system.get("report")?);
    ensure!(
        mode != "enforce" || report != "off",
        "call sites are not being recorded; run 'firstfetch set {}'",
        if needs_all {
            "mode=detect"
        } else {
            "report=changed"
        }
    );
    ensure!(
        report != "changed" || only_changed || !needs_all,
        "report=changed records call sites in few calls; run 'firstfetch set report=all' first"
    );
    ensure!(lost == 0, full(lost));
    Ok(())
}

pub fn full(lost: u64) -> String {
    format!(
        "the table of pairs is full, and lacks {lost} double fetches; \
         empty it with 'firstfetch report --clear'"
    )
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
        match (self.suppressed, self.hidden - self.suppressed) {
            (0, 0) => {}
            (suppressed, 0) => write!(f, "; --all adds {suppressed} suppressed")?,
            (0, known) => write!(f, "; --all adds {known} known")?,
            (some, known) => write!(f, "; --all adds {some} suppressed and {known} known")?,
        }
        writeln!(f, ".")
    }
}
