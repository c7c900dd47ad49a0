// SPDX-License-Identifier: GPL-2.0

//! What `report` and `hunt` share: which pairs to look at, which are known, and their lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{ensure, Result};

use super::baseline::Baseline;
use super::table::Table;
use super::{benign, mapped, Pair};
use crate::debuginfo::{self, DebugInfo};
use crate::gate::coverage::{self, Coverage};
use crate::system::System;
use crate::{args, output, source};

pub struct Selection<'a> {
    system: &'a System,
    /// The modules that `--module` gives, each with whether it does so by name.
    modules: BTreeMap<String, bool>,
    files_narrow: bool,
    baseline: Option<Baseline>,
    /// Pairs will be compared with a baseline, now or later.
    pub uses_baselines: bool,
    debuginfo: DebugInfo<'a>,
}

/// Whether the value of `--module` is a file with debug information, and not a module's name.
fn is_file(value: &Path) -> bool {
    value.to_string_lossy().contains(['/', '.']) || value.is_file()
}

impl<'a> Selection<'a> {
    /// A module's name narrows the selection. With `files_narrow`, so does its file.
    pub fn new(system: &'a System, args: &'a args::Pairs, files_narrow: bool) -> Result<Self> {
        let files: Vec<PathBuf> = (args.modules.iter().filter(|it| is_file(it)).cloned()).collect();
        let mut modules = BTreeMap::new();
        for value in &args.modules {
            let name = debuginfo::module_name(value).trim().to_owned();
            *modules.entry(name).or_default() |= !is_file(value);
        }
        Ok(Self {
            system,
            modules,
            files_narrow,
            baseline: args.baseline.as_deref().map(Baseline::read).transpose()?,
            uses_baselines: args.baseline.is_some() || args.save.is_some(),
            debuginfo: DebugInfo::new(system, args.vmlinux.as_deref(), &files, &args.source_map)?,
        })
    }

    /// Fails for a name that nothing on the machine has.
    pub fn require_known(&self, table: &Table) -> Result<()> {
        for (name, _) in self.modules.iter().filter(|(_, &is_named)| is_named) {
            let is_loaded = !name.is_empty() && self.system.path("sys/module").join(name).exists();
            ensure!(
                is_loaded || (table.fetches()).any(|it| it.site.module.as_ref() == Some(name)),
                "no module called {name} is loaded, or has read user memory"
            );
        }
        Ok(())
    }

    pub fn coverage(&self, table: &Table) -> Result<Coverage> {
        let of = |(name, &is_named): (&String, _)| {
            coverage::Module::of(name, is_named, table, &self.debuginfo)
        };
        (self.modules.iter().map(of).collect::<Result<_>>()).map(Coverage)
    }

    /// Keeps the pairs of the chosen modules, marks those that are known, and puts them in order.
    pub fn apply(&self, mut pairs: Vec<Pair>) -> Vec<Pair> {
        let narrow = (self.modules.iter()).filter(|(_, &is_named)| is_named || self.files_narrow);
        let chosen: Vec<_> = narrow.map(|(name, _)| Some(name)).collect();
        if !chosen.is_empty() {
            pairs.retain(|pair| {
                (pair.sites().iter()).any(|it| chosen.contains(&it.module.as_ref()))
            });
        }
        // Of more pairs than are known, the rarest are taken for the new ones.
        pairs.sort_by_key(|pair| Reverse(pair.count));
        benign::mark(&mut pairs);
        if self.uses_baselines {
            // A baseline names inlined functions. What stands in the way is said if a pair is shown.
            self.locate(pairs.iter_mut().filter(|it| it.benign.is_none()).collect());
        }
        if let Some(baseline) = &self.baseline {
            baseline.mark(&mut pairs);
        }
        pairs.sort_by_key(|pair| (Reverse(pair.changed), mapped::deliberate_reads(pair)));
        pairs
    }

    /// The pairs are still of use without lines, so a failure here is only a note.
    pub fn add_sources(&self, pairs: &mut [Pair]) {
        for obstacle in self.locate(pairs.iter_mut().collect()) {
            output::note(&obstacle);
        }
    }

    /// Gives lines to the sites that lack them, and returns why any could not be had.
    fn locate(&self, pairs: Vec<&mut Pair>) -> Vec<String> {
        let fetches = (pairs.into_iter()).flat_map(|pair| [&mut pair.first, &mut pair.second]);
        let fetches: Vec<_> = fetches.filter(|it| it.source.is_none()).collect();
        let mut by_build: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for site in fetches.iter().map(|fetch| &fetch.site) {
            let build = (site.module.as_deref(), site.unloaded.as_deref());
            by_build.entry(build).or_default().insert(site);
        }

        let (mut locations, mut obstacles) = (BTreeMap::new(), Vec::new());
        for ((module, unloaded), sites) in by_build {
            let file = self.debuginfo.find(module, unloaded);
            let found = file.map(|file| source::with_lines(&file, |lines| lines.locate(sites)));
            match (found, module) {
                (Some(Ok(found)), _) => locations.extend(found),
                (Some(Err(error)), _) => obstacles.push(format!("{error:#}")),
                (None, None) => {
                    obstacles.push("for lines in the kernel, pass --vmlinux FILE".into())
                }
                (None, Some(name)) if unloaded.is_some() => obstacles.push(format!(
                    "for lines in {name}, pass --module FILE, of the build that was unloaded"
                )),
                (None, Some(name)) => obstacles.push(format!(
                    "for lines in {name}, and to know its inlined functions, pass --module FILE"
                )),
            }
        }
        (locations.values_mut()).for_each(|at| self.debuginfo.rename(&mut at.file));
        for fetch in fetches {
            fetch.source = locations.get(&fetch.site).cloned();
        }
        obstacles
    }
}
