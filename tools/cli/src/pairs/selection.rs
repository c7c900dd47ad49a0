// SPDX-License-Identifier: GPL-2.0

//! What `report` and `hunt` share: which pairs to look at, which are known, and their lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::baseline::Baseline;
use super::{benign, Pair};
use crate::debuginfo::{self, DebugInfo};
use crate::system::System;
use crate::{args, output, source};

pub struct Selection<'a> {
    system: &'a System,
    /// Empty for all code.
    modules: Vec<String>,
    baseline: Option<Baseline>,
    debuginfo: DebugInfo<'a>,
}

/// Whether the value of `--module` is a file with debug information, and not a module's name.
fn is_file(value: &Path) -> bool {
    value.to_string_lossy().contains(['/', '.']) || value.is_file()
}

impl<'a> Selection<'a> {
    /// A module's name narrows the selection. With `files_narrow`, so does its file.
    pub fn new(system: &'a System, args: &args::Pairs, files_narrow: bool) -> Result<Self> {
        let files: Vec<PathBuf> = (args.modules.iter().filter(|it| is_file(it)).cloned()).collect();
        let names = (args.modules.iter()).filter(|it| files_narrow || !is_file(it));
        Ok(Self {
            system,
            modules: (names.map(|name| debuginfo::module_name(name).trim().into())).collect(),
            baseline: args.baseline.as_deref().map(Baseline::read).transpose()?,
            debuginfo: DebugInfo::new(system, args.vmlinux.as_deref(), &files)?,
        })
    }

    /// Keeps the pairs of the chosen modules, marks those that are known, and puts them in order.
    pub fn apply(&self, pairs: &mut Vec<Pair>) {
        let is_in = |pair: &Pair, name| pair.sites().iter().any(|it| it.module.as_ref() == name);
        for name in &self.modules {
            let is_loaded = self.system.path("sys/module").join(name).exists();
            if !is_loaded && !pairs.iter().any(|pair| is_in(pair, Some(name))) {
                output::note(&format!("no module called {name} is loaded, or has a pair"));
            }
        }
        if !self.modules.is_empty() {
            pairs.retain(|pair| self.modules.iter().any(|name| is_in(pair, Some(name))));
        }
        // Of more pairs than are known, the rarest are taken for the new ones.
        pairs.sort_by_key(|pair| Reverse(pair.count));
        benign::mark(pairs);
        if let Some(baseline) = &self.baseline {
            baseline.mark(pairs);
        }
        pairs.sort_by_key(|pair| Reverse(pair.changed));
    }

    /// The pairs are still of use without lines, so a failure here is only a note.
    pub fn add_sources(&self, pairs: &mut [Pair]) {
        let mut by_build: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for site in pairs.iter().flat_map(Pair::sites) {
            let build = (site.module.as_deref(), site.unloaded.as_deref());
            by_build.entry(build).or_default().insert(site);
        }

        let mut locations = BTreeMap::new();
        for ((module, unloaded), sites) in by_build {
            let file = self.debuginfo.find(module, unloaded);
            match (file.map(|file| source::locate(&file, &sites)), module) {
                (Some(Ok(found)), _) => locations.extend(found),
                (Some(Err(error)), _) => output::note(&format!("{error:#}")),
                (None, None) => output::note("for lines in the kernel, pass --vmlinux FILE"),
                (None, Some(name)) if unloaded.is_some() => output::note(&format!(
                    "for lines in {name}, pass --module FILE, of the build that was unloaded"
                )),
                (None, Some(name)) => {
                    output::note(&format!("for lines in {name}, pass --module FILE"));
                }
            }
        }
        for fetch in pairs
            .iter_mut()
            .flat_map(|pair| [&mut pair.first, &mut pair.second])
        {
            fetch.source = locations.get(&fetch.site).cloned();
        }
    }
}
