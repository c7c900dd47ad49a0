// SPDX-License-Identifier: GPL-2.0

//! `firstfetch report`.

use std::fmt;
use std::process::ExitCode;

use anyhow::{anyhow, bail, ensure, Result};
use serde::Serialize;

use crate::args;
use crate::gate::coverage::Coverage;
use crate::gate::gaps;
use crate::output::{self, Output};
use crate::pairs::baseline::Baseline;
use crate::pairs::selection::Selection;
use crate::pairs::table::{self, Table};
use crate::pairs::{mapped, sarif, Pair};
use crate::system::System;

#[derive(Serialize)]
struct Report {
    pairs: Vec<Pair>,
    /// How many pairs are left out because they are suppressed, benign or in the baseline.
    hidden: usize,
    /// How many of those are suppressed.
    #[serde(skip)]
    suppressed: usize,
    #[serde(skip_serializing_if = "Coverage::is_empty")]
    coverage: Coverage,
}

pub fn run(system: &System, args: &args::Report, out: &mut Output) -> Result<ExitCode> {
    if args.clear {
        return table::clear(system).map(|()| ExitCode::SUCCESS);
    }
    let table = Table::read(system)?;
    let selection = Selection::new(system, &args.pairs, false)?;
    // A gate that has not seen every double fetch must not pass, and nor must its baseline be made.
    let needs_all = args.pairs.check || args.pairs.save.is_some();
    for demand in [
        require_watching(system, args.changed, needs_all),
        table.require_room(selection.uses_baselines),
        selection.require_known(&table),
    ] {
        match demand {
            Err(gap) if needs_all => return Err(gap),
            Err(gap) => output::note(&gap.to_string()),
            Ok(()) => {}
        }
    }
    let coverage = selection.coverage(&table)?;
    if needs_all {
        require_whole_run(system, &table, &coverage)?;
    }
    let mut pairs = selection.apply(table.pairs);
    if let Some(path) = &args.pairs.save {
        Baseline::replacing(path, &pairs)?.write(path)?;
    }

    pairs.retain(|pair| pair.changed > 0 || !args.changed);
    let failed = args.pairs.check && pairs.iter().any(Pair::is_new);
    // Outside a gate, a change under a benign pair is news: somebody may be racing the kernel.
    let compared = args.pairs.baseline.is_some();
    let is_gate = args.pairs.check || compared;
    let (mut pairs, hidden): (Vec<_>, _) = pairs.into_iter().partition(|pair| {
        args.pairs.all || pair.is_new() || !is_gate && !pair.suppressed && pair.changed > 0
    });
    selection.add_sources(&mut pairs);
    let pairs = mapped::by_field(pairs, |pair| pair);

    let printed = if args.sarif {
        output::aside(&coverage);
        out.write(sarif::document(pairs.iter().map(|pair| (pair, None)), compared).as_bytes())
    } else {
        out.print(&Report {
            pairs,
            suppressed: hidden.iter().filter(|pair| pair.suppressed).count(),
            hidden: hidden.len(),
            coverage,
        })
    };
    output::read_or_not(printed)?;
    Ok(output::answer(!failed))
}

/// Fails if the settings leave calls unwatched.
fn require_watching(system: &System, only_changed: bool, needs_all: bool) -> Result<()> {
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
    Ok(())
}

/// The run is all that has happened since the table was emptied, and calls were first watched.
fn require_whole_run(system: &System, table: &Table, coverage: &Coverage) -> Result<()> {
    gaps::require_no_exemptions(system)?;
    // This finds every change, although it watches few calls and so counts few reads.
    if system.get("report")? == "changed" {
        return Ok(());
    }
    (table.gaps.require_none())
        .map_err(|gap| anyhow!("{gap}; run 'firstfetch report --clear', and the tests again"))?;
    if let Some(shortfall) = coverage.shortfall() {
        output::aside(coverage);
        bail!("{shortfall}, so nothing was checked");
    }
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for pair in &self.pairs {
            writeln!(f, "{pair}")?;
        }
        write!(f, "{}", self.coverage)?;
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
