// SPDX-License-Identifier: GPL-2.0

//! Reads the module's table of pairs, and empties it.

use anyhow::Result;

use super::{Fetch, Pair};
use crate::site::Site;
use crate::syscall::Operation;
use crate::system::{self, System};
use crate::{debuginfo, mounts};

pub struct Table {
    pub pairs: Vec<Pair>,
    /// Double fetches that are in no pair, because the table was full.
    pub lost: u64,
}

impl Table {
    pub fn read(system: &System) -> Result<Self> {
        let (mut pairs, text) = rows(system, "pairs")?;
        for own in rows(system, "read_backs")?.0 {
            if let Some(pair) = pairs.iter_mut().find(|pair| pair.sites() == own.sites()) {
                // That table was read a moment later.
                pair.read_backs = own.count.min(pair.changed);
            }
        }
        let lost = (text.lines()).find_map(|line| line.strip_prefix("# lost ")?.parse().ok());
        let lost = lost.unwrap_or(0);
        Ok(Self { pairs, lost })
    }

    /// Leaves what has happened since `earlier` was read.
    pub fn since(mut self, earlier: &Self) -> Self {
        // Whatever was loaded or unloaded in between, a site is the same within its build.
        let identity = |pair: &Pair| pair.fetches().map(|it| (it.site.place(), it.build.clone()));
        for pair in &mut self.pairs {
            let old = (earlier.pairs.iter()).find(|old| identity(old) == identity(pair));
            // A count that fell has been cleared.
            if let Some(old) = old.filter(|old| old.count <= pair.count) {
                pair.count -= old.count;
                pair.changed = pair.changed.saturating_sub(old.changed);
                pair.read_backs = pair.read_backs.saturating_sub(old.read_backs);
            }
        }
        self.pairs.retain(|pair| pair.count > 0);
        self.lost = self.lost.checked_sub(earlier.lost).unwrap_or(self.lost);
        self
    }
}

pub fn clear(system: &System) -> Result<()> {
    let path = mounts::debug_file(system, "clear")?;
    system::write(&path, "1").map_err(|error| system::explain(error, &path))
}

/// A build that has been loaded more than once has rows for then and for now, which are summed.
fn rows(system: &System, name: &str) -> Result<(Vec<Pair>, String)> {
    let path = mounts::debug_file(system, name)?;
    let text = system::read(&path)?;
    let mut pairs: Vec<Pair> = Vec::new();
    for row in mounts::rows(&path, &text, |line| parse(system, line))? {
        match pairs.iter_mut().find(|pair| pair.sites() == row.sites()) {
            Some(pair) => {
                pair.count = pair.count.saturating_add(row.count);
                pair.changed = pair.changed.saturating_add(row.changed);
            }
            None => pairs.push(row),
        }
    }
    Ok((pairs, text))
}

fn parse(system: &System, line: &str) -> Option<Pair> {
    let mut columns = line.split('\t');
    let fetch = |text| {
        let mut site = Site::parse(text)?;
        let running = debuginfo::running_build(system, site.module.as_deref());
        site.unloaded.take_if(|id| Some(&*id) == running.as_ref());
        let (build, source) = (site.unloaded.clone().or(running), None);
        Some(Fetch {
            site,
            source,
            build,
        })
    };
    Some(Pair {
        count: columns.next()?.parse().ok()?,
        changed: columns.next()?.parse().ok()?,
        read_backs: 0,
        suppressed: columns.next()? != "0",
        in_baseline: false,
        benign: None,
        syscall: Operation::parse(columns.next()?),
        first: fetch(columns.next()?)?,
        second: fetch(columns.next()?)?,
    })
}
