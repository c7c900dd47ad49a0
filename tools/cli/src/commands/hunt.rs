// SPDX-License-Identifier: GPL-2.0

//! `firstfetch hunt`.

use std::fmt;
use std::process::ExitCode;

use anyhow::{ensure, Result};
use serde::Serialize;

use super::report;
use crate::args;
use crate::hunt::kernel_log::KernelLog;
use crate::hunt::knobs::Borrowed;
use crate::hunt::trial::{Trial, Trials};
use crate::hunt::workload::{Ending, Workload};
use crate::output::{self, Output};
use crate::pairs::selection::Selection;
use crate::pairs::table::Table;
use crate::pairs::Pair;
use crate::system::System;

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
}

pub fn run(system: &System, args: &args::Hunt, out: &mut Output) -> Result<ExitCode> {
    let before = Table::read(system)?;
    let selection = Selection::new(system, &args.pairs, true)?;
    let provokes = args.disposable && system.has("provoke");
    let mut log = provokes.then(|| KernelLog::open(system)).transpose()?;

    let knobs = Borrowed::for_detecting(system)?;
    let workload = Workload::new(&args.command)?;
    let first = workload.run(true, args.timeout, log.as_mut())?;
    if !first.ending.is_success() {
        output::note(&format!("the workload {}", first.ending));
    }
    let Table { mut pairs, lost } = Table::read(system)?.since(&before);
    ensure!(lost == 0, report::full(lost));
    selection.apply(&mut pairs);
    let (found, failed) = (
        pairs.len(),
        args.pairs.check && pairs.iter().any(Pair::is_new),
    );
    pairs.retain(|pair| args.pairs.all || pair.is_new());
    selection.add_sources(&mut pairs);

    let mut trials = log.map(|log| Trials::new(system, &workload, &first, log, args));
    let mut findings = Vec::new();
    for pair in pairs {
        let provoked = trials.as_mut().map(|it| it.provoke(&pair)).transpose()?;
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
    out.print_verdict(&Hunt {
        workload: first.ending,
        hidden: found - findings.len(),
        pairs: findings,
    })?;
    Ok(ExitCode::from(if failed { report::NEW_PAIRS } else { 0 }))
}

impl fmt::Display for Hunt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Finding { pair, provoked } in &self.pairs {
            write!(f, "{pair}")?;
            (provoked.iter()).try_for_each(|trial| write!(f, "{trial}"))?;
            writeln!(f)?;
        }
        match self.pairs.iter().filter(|it| it.pair.is_new()).count() {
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
