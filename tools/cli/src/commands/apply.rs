// SPDX-License-Identifier: GPL-2.0

//! `firstfetch apply`.

use std::fmt;

use anyhow::{bail, Result};
use serde::Serialize;

use crate::edit::{self, Edit, Values};
use crate::output::{self, Output};
use crate::stored::findings::Findings;
use crate::stored::settings::Settings;
use crate::system::System;
use crate::{args, knob, version};

#[derive(Serialize)]
struct Applied {
    changed: Values,
}

pub fn run(system: &System, args: &args::Apply, out: &mut Output) -> Result<()> {
    system.require_module()?;
    let mut findings = Findings::default();
    let settings = match &args.file {
        Some(path) => Settings::of_file(path, &mut findings)?,
        None => Settings::of_machine(system, &mut findings)?,
    };
    let problems = || Vec::from_iter(findings.problems.iter().map(ToString::to_string)).join("; ");
    let Some(values) = settings.values() else {
        bail!("nothing was changed: {}", problems());
    };
    if !findings.problems.is_empty() && !args.force {
        bail!(
            "nothing was changed: {}. Mend that, or use --force",
            problems()
        );
    }
    output::aside(&findings);

    let edits = Vec::from_iter(
        values
            .into_iter()
            .map(|(knob, new)| (knob, Edit::Replace(new))),
    );
    let changed = version::tolerate(system, || {
        knob::require_all_known(system)?;
        Values::read(system, &edit::make(system, edits)?)
    })?;
    out.print(&Applied { changed })
}

impl fmt::Display for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.changed.is_empty() {
            true => writeln!(f, "The stored settings are in effect already."),
            false => self.changed.fmt(f),
        }
    }
}
