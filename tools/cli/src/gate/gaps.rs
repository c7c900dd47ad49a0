// SPDX-License-Identifier: GPL-2.0

//! Ways in which the module may have missed a double fetch.

use std::collections::BTreeMap;

use anyhow::{ensure, Result};

use crate::mounts;
use crate::system::System;

/// The module's `gaps` file.
pub struct Gaps {
    /// When the tables were last empty.
    since: u64,
    pauses: u64,
    exempt: u64,
    missed: u64,
    /// The tables have been emptied since the start of the run.
    restarted: bool,
}

impl Gaps {
    pub fn read(system: &System) -> Result<Self> {
        let row = |line: &str| {
            let (name, number) = line.split_once('\t')?;
            Some((name.to_owned(), number.parse().ok()?))
        };
        let numbers = BTreeMap::from_iter(mounts::extra_table(system, "gaps", row)?.0);
        let number = |name: &str| numbers.get(name).copied().unwrap_or(0);
        Ok(Self {
            since: number("since"),
            pauses: number("pauses"),
            exempt: number("exempt"),
            missed: number("missed"),
            restarted: false,
        })
    }

    pub fn is_restart_of(&self, earlier: &Self) -> bool {
        self.since != earlier.since
    }

    pub fn subtract(&mut self, earlier: &Self) {
        self.restarted = self.is_restart_of(earlier);
        if !self.restarted {
            self.pauses = self.pauses.saturating_sub(earlier.pauses);
            self.exempt = self.exempt.saturating_sub(earlier.exempt);
            self.missed = self.missed.saturating_sub(earlier.missed);
        }
    }

    pub fn require_none(&self) -> Result<()> {
        let Self { exempt, missed, .. } = self;
        ensure!(
            !self.restarted,
            "the table of pairs was emptied during the run, or the module was loaded again"
        );
        ensure!(
            self.pauses == 0,
            "calls were not watched for a part of the run, because mode or report was changed"
        );
        ensure!(*exempt == 0, "{exempt} calls were exempt, and not watched");
        ensure!(
            *missed == 0,
            "{missed} fetches could not be recorded, for want of memory or of max_bytes"
        );
        Ok(())
    }
}

pub fn require_no_exemptions(system: &System) -> Result<()> {
    for knob in ["exempt_syscalls", "exempt_cgroups"] {
        ensure!(
            !system.has(knob) || system.get(knob)?.is_empty(),
            "exempt calls are not watched; run 'firstfetch set {knob}=' before the tests"
        );
    }
    Ok(())
}
