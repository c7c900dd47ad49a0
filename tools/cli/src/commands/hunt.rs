// SPDX-License-Identifier: GPL-2.0

//! `firstfetch hunt`.

use std::fmt;
use std::process::ExitCode;

use anyhow::{bail, Result};
use serde::Serialize;

use crate::gate::coverage::Coverage;
use crate::gate::gaps;
use crate::hunt::journal::Journal;
use crate::hunt::kernel_log::KernelLog;
use crate::hunt::knobs::Borrowed;
use crate::hunt::trial::{Trial, Trials};
use crate::hunt::workload::{Ending, Run, Workload};
use crate::output::{self, Output};
use crate::pairs::baseline::Baseline;
use crate::pairs::selection::Selection;
use crate::pairs::table::Table;
use crate::pairs::{mapped, sarif, Pair};
use crate::system::System;
use crate::{args, atomic};

#[derive(Serialize)]
struct Finding {
    #[serde(flatten)]
    pair: Pair,
    provoked: Option<Trial>,
}

#[derive(Serialize)]
struct Hunt {
    /// How the first run ended.
    workload: Ending,
    pairs: Vec<Finding>,
    /// How many pairs are left out because they are suppressed, benign or in the baseline.
    hidden: usize,
    #[serde(skip_serializing_if = "Coverage::is_empty")]
    coverage: Coverage,
    /// Why there may be pairs that the run did not show.
    doubts: Vec<String>,
}

pub fn run(system: &System, args: &args::Hunt, out: &mut Output) -> Result<ExitCode> {
    // All that can be refused is, before the workload runs.
    Table::read(system)?;
    let selection = Selection::new(system, &args.pairs, true)?;
    (args.pairs.save.as_deref().map(Baseline::with_reasons)).transpose()?;
    let needs_all = args.pairs.check || args.pairs.save.is_some();
    if needs_all {
        gaps::require_no_exemptions(system)?;
    }
    let mut journal = Journal::open(args.journal.as_deref())?;
    let provokes = args.disposable && system.has("provoke");
    let mut log = provokes.then(|| KernelLog::open(system)).transpose()?;

    let knobs = Borrowed::for_detecting(system)?;
    let before = Table::read(system)?;
    let workload = Workload::new(&args.command)?;
    let first = workload.run(true, args.timeout, log.as_mut())?;
    let table = Table::read(system)?.since(&before);
    table.require_room(selection.uses_baselines)?;
    let coverage = selection.coverage(&table)?;
    let mut doubts = doubts(&first, &table, &selection, &coverage);
    let mut pairs = selection.apply(table.pairs);
    let again: Vec<_> = pairs.iter().map(Pair::places).collect();
    let gone = journal.pairs().filter(|it| !again.contains(it));
    doubts
        .extend(gone.map(|it| format!("the pair {it} was seen before a crash, but not after it")));
    let has_new = pairs.iter().any(Pair::is_new);
    let baseline = args.pairs.save.as_deref().filter(|_| doubts.is_empty());
    let baseline = baseline.map(|path| Baseline::replacing(path, &pairs).map(|new| (path, new)));
    let found = pairs.len();
    pairs.retain(|pair| args.pairs.all || pair.is_new());
    selection.add_sources(&mut pairs);

    let mut trials = log.map(|log| Trials::new(system, &workload, &first, log, args));
    let mut findings = Vec::new();
    for pair in pairs {
        let provoked = trials
            .as_mut()
            .map(|it| it.provoke(&pair, &mut journal))
            .transpose()?;
        findings.push(Finding { pair, provoked });
    }
    knobs.give_back()?;

    if !provokes && !findings.is_empty() {
        output::note(match system.has("provoke") {
            true => {
                "not provoking these, which may crash the kernel; if this machine is \
                disposable, pass --disposable"
            }
            false => "to learn whether these matter, use a kernel with CONFIG_FIRSTFETCH_PROVOKE",
        });
    }
    findings.sort_by_key(|finding| finding.provoked.as_ref().map(|trial| trial.verdict));
    let hunt = Hunt {
        workload: first.ending,
        hidden: found - findings.len(),
        pairs: mapped::by_field(findings, |finding| &mut finding.pair),
        coverage,
        doubts,
    };
    out.print_verdict(&hunt)?;
    // Only now, since a hunt that goes on after a crash must find the baseline as it was.
    if let Some((path, new)) = baseline.transpose()? {
        new.write(path)?;
    }
    journal.discard()?;
    hunt.conclude(args, has_new)
}

fn doubts(run: &Run, table: &Table, selection: &Selection, coverage: &Coverage) -> Vec<String> {
    let failure = |result: Result<()>| result.err().map(|error| error.to_string());
    let complaint = run.logged.complaints.first();
    let doubts = [
        (!run.ending.is_success()).then(|| format!("the workload {}", run.ending)),
        complaint.map(|it| format!("with nothing provoked, the kernel said: {it}")),
        failure(table.gaps.require_none()),
        failure(selection.require_known(table)).or_else(|| coverage.shortfall()),
    ];
    doubts.into_iter().flatten().collect()
}

impl Hunt {
    fn conclude(&self, args: &args::Hunt, has_new: bool) -> Result<ExitCode> {
        // A service takes a log without a result to mean that the result has been mended.
        if let Some(path) = args
            .sarif
            .as_ref()
            .filter(|_| self.doubts.is_empty() || has_new)
        {
            let findings = self.pairs.iter();
            let pairs = findings.map(|it| (&it.pair, it.provoked.as_ref().map(Trial::outcome)));
            let log = sarif::document(pairs, args.pairs.baseline.is_some());
            atomic::write(path, log.as_bytes())?;
        }
        let doubts = self.doubts.join("; ");
        match (&args.pairs.save, args.pairs.check) {
            _ if doubts.is_empty() => {}
            (Some(_), _) => bail!("no baseline is saved: {doubts}"),
            (None, true) if !has_new => bail!("the check has not passed: {doubts}"),
            _ => output::note(&doubts),
        }
        let failed = args.pairs.check && has_new;
        Ok(output::answer(!failed))
    }
}

impl fmt::Display for Hunt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { pair, provoked } in &self.pairs {
            write!(f, "{pair}")?;
            (provoked.iter()).try_for_each(|trial| write!(f, "{trial}"))?;
            writeln!(f)?;
        }
        write!(f, "{}", self.coverage)?;
        match self.pairs.iter().filter(|it| it.pair.is_new()).count() {
            0 if !self.doubts.is_empty() => write!(f, "No new pairs in what was seen")?,
            0 => write!(f, "No new pairs of call sites")?,
            1 => write!(f, "1 new pair of call sites")?,
            count => write!(f, "{count} new pairs of call sites")?,
        }
        if self.hidden > 0 {
            write!(f, "; --all adds {} known", self.hidden)?;
        }
        writeln!(f, ".")
    }
}
