// SPDX-License-Identifier: GPL-2.0

//! How many of a module's reads of user memory the tests have reached.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::places;
use crate::debuginfo::{self, DebugInfo};
use crate::pairs::table::Table;
use crate::site::Site;
use crate::source::{self, Location};
use crate::text::{self, Align};

#[derive(Serialize)]
pub struct Module {
    module: String,
    /// Lines, or call sites if there is no debug information.
    reached: usize,
    /// `None` if there is no debug information.
    unreached: Option<Vec<Location>>,
    /// The user has given its name, and not only its file.
    #[serde(skip)]
    is_named: bool,
}

impl Module {
    pub fn of(name: &str, is_named: bool, table: &Table, debuginfo: &DebugInfo) -> Result<Self> {
        // What tests did to an earlier build says nothing of this one.
        let (file, build) = (debuginfo.find(Some(name), None), debuginfo.build(name));
        let sites: BTreeSet<_> = (table.fetches())
            .filter(|it| it.site.module.as_deref() == Some(name))
            .filter(|it| build.is_none() || it.build == build)
            .map(|it| &it.site)
            .collect();
        let (reached, mut unreached) = match file {
            Some(file) => compare(&file, &sites).map(|(count, rest)| (count, Some(rest)))?,
            None => (sites.len(), None),
        };
        (unreached.iter_mut().flatten()).for_each(|place| debuginfo.rename(&mut place.file));
        Ok(Self {
            module: name.into(),
            reached,
            unreached,
            is_named,
        })
    }

    fn has_no_reads(&self) -> bool {
        self.reached == 0 && self.unreached.as_ref().is_some_and(Vec::is_empty)
    }
}

/// How many of the file's lines the `sites` are at, and which lines read besides.
fn compare(file: &Path, sites: &BTreeSet<&Site>) -> Result<(usize, Vec<Location>)> {
    let calls = debuginfo::with_elf(file, places::calls)?;
    if calls.is_empty() && sites.is_empty() {
        return Ok((0, Vec::new()));
    }
    source::with_lines(file, |lines| {
        let located = lines.locate(sites.iter().copied())?;
        let reached: BTreeSet<_> = located.values().cloned().collect();
        let unreached = &places::of(lines, &calls)? - &reached;
        let without_lines = sites.len() - located.len();
        Ok((reached.len() + without_lines, Vec::from_iter(unreached)))
    })
}

/// Of the modules that `--module` chooses.
#[derive(Serialize)]
pub struct Coverage(pub Vec<Module>);

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Why nothing can be said of the modules, if that is so.
    ///
    /// Each that is named must have been reached. Files may be the parts of one driver, not all of
    /// which read user memory, so one of them is enough.
    pub fn shortfall(&self) -> Option<String> {
        let none_reached = self.0.iter().all(|it| it.reached == 0);
        let missed = |it: &&Module| it.reached == 0 && (it.is_named || none_reached);
        let missed: Vec<_> = self.0.iter().filter(missed).collect();
        let names = match missed.len() {
            0 => return None,
            1..=3 => Vec::from_iter(missed.iter().map(|it| &*it.module)).join(" or "),
            count => format!("any of {count} modules"),
        };
        Some(match missed.iter().all(|it| it.has_no_reads()) {
            true => format!("there is no place where {names} reads user memory"),
            false => format!("the tests reached no place where {names} reads user memory"),
        })
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for module in self.0.iter().filter(|it| !it.has_no_reads()) {
            let (name, reached) = (text::printable(&module.module), module.reached);
            let unreached = module.unreached.as_deref();
            let all = reached + unreached.map_or(0, <[_]>::len);
            let of = unreached.map_or(String::new(), |_| format!(" of the {all}"));
            let places = if all == 1 { "place" } else { "places" };
            write!(f, "{name}: your tests reached {reached}{of} {places} ")?;
            write!(f, "where this module reads user memory.")?;
            match unreached {
                None => writeln!(f, " --module FILE lists any others.")?,
                Some([]) => writeln!(f)?,
                Some(_) => writeln!(f, " They did not reach:")?,
            }
            let mut table = text::Table::new([Align::Left; 3]);
            for at in unreached.unwrap_or_default() {
                let function = at.function.as_deref().unwrap_or_default();
                table.row([&"", &format!("{}:{}", at.file, at.line), &function]);
            }
            writeln!(f, "{table}")?;
        }
        Ok(())
    }
}
