// SPDX-License-Identifier: GPL-2.0

//! `firstfetch benign`.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::args;
use crate::output::Output;
use crate::pairs::benign::{self, Entry, Field};

#[derive(Serialize)]
struct List {
    pairs: Vec<Entry>,
    fields: Vec<Field>,
    #[serde(skip)]
    for_knob: bool,
}

pub fn run(args: &args::Benign, out: &mut Output) -> Result<()> {
    out.print(&List {
        pairs: benign::entries().collect(),
        fields: benign::fields().collect(),
        for_knob: args.suppress,
    })
}

impl fmt::Display for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.for_knob {
            let names = (self.pairs.iter()).map(|it| format!("{}/{}", it.first, it.second));
            return writeln!(f, "{}", names.collect::<Vec<_>>().join(","));
        }
        for entry in &self.pairs {
            writeln!(f, "{} / {}\n  {}", entry.first, entry.second, entry.label)?;
        }
        for entry in &self.fields {
            let (field, functions) = (entry.field, entry.functions.join(" "));
            writeln!(
                f,
                "{field} in mapped memory, read by {functions}\n  {}",
                entry.label
            )?;
        }
        writeln!(f, "These are model-labelled, from a reading of Linux 6.12.")
    }
}
