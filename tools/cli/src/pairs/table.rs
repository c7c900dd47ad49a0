// SPDX-License-Identifier: GPL-2.0

//! Reads the module's tables of call sites, and empties them.

use std::collections::BTreeMap;

use anyhow::{ensure, Result};

use super::shared_read::Access;
use super::{Fetch, Pair, Request};
use crate::gate::gaps::Gaps;
use crate::site::Site;
use crate::syscall::Operation;
use crate::system::{self, System};
use crate::{debuginfo, mounts};

pub struct Table {
    pub pairs: Vec<Pair>,
    /// The sites at which modules have fetched, and how often.
    reads: Vec<(Fetch, u64)>,
    /// Double fetches that are in no pair, because the table was full.
    lost: u64,
    /// Likewise those whose ioctl request is not known.
    lost_requests: u64,
    pub gaps: Gaps,
}

/// Whatever was loaded or unloaded in between, a site is the same within its build.
fn identity(fetch: &Fetch) -> (String, Option<String>, Option<String>) {
    let Fetch { site, build, .. } = fetch;
    (site.place(), site.module.clone(), build.clone())
}

impl Table {
    pub fn read(system: &System) -> Result<Self> {
        let pair = |line: &str| parse_pair(system, line);
        let (rows, lost) = mounts::table(system, "pairs", pair)?;
        // A build that has been loaded more than once has rows for then and for now.
        let mut pairs: Vec<Pair> = Vec::new();
        for row in rows {
            match pairs.iter_mut().find(|pair| pair.sites() == row.sites()) {
                Some(pair) => {
                    pair.count = pair.count.saturating_add(row.count);
                    pair.changed = pair.changed.saturating_add(row.changed);
                }
                None => pairs.push(row),
            }
        }
        // The other tables are read a moment later, and so may hold more.
        for own in mounts::extra_table(system, "read_backs", pair)?.0 {
            if let Some(pair) = pairs.iter_mut().find(|pair| pair.sites() == own.sites()) {
                pair.read_backs = pair.read_backs.saturating_add(own.count).min(pair.changed);
            }
        }
        let request = |line: &str| parse_request(system, line);
        let (requests, lost_requests) = mounts::extra_table(system, "requests", request)?;
        for (count, request, sites) in requests {
            if let Some(pair) = pairs.iter_mut().find(|it| it.sites() == sites.each_ref()) {
                let sum = pair.requests.entry(request).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        let field = |line: &str| parse_field(system, line);
        for (field, [first, second]) in mounts::extra_table(system, "mapped", field)?.0 {
            let sites = [&first.site, &second.site];
            if let Some(pair) = pairs.iter_mut().find(|it| it.sites() == sites) {
                (pair.field, pair.first, pair.second) = (Some(field), first, second);
            }
        }
        Ok(Self {
            pairs,
            reads: read_reads(system)?,
            lost,
            lost_requests,
            gaps: Gaps::read(system)?,
        })
    }

    /// Leaves what has happened since `earlier` was read.
    pub fn since(mut self, earlier: &Self) -> Self {
        self.gaps.subtract(&earlier.gaps);
        if self.gaps.is_restart_of(&earlier.gaps) {
            return self;
        }
        let sites = |pair: &Pair| pair.fetches().map(identity);
        let old_pairs = BTreeMap::from_iter(earlier.pairs.iter().map(|old| (sites(old), old)));
        for pair in &mut self.pairs {
            let Some(old) = old_pairs.get(&sites(pair)) else {
                continue;
            };
            pair.count = pair.count.saturating_sub(old.count);
            pair.changed = pair.changed.saturating_sub(old.changed);
            pair.read_backs = pair.read_backs.saturating_sub(old.read_backs);
            (pair.requests).retain(|request, count| Some(&*count) > old.requests.get(request));
        }
        self.pairs.retain(|pair| pair.count > 0);

        let old_reads = (earlier.reads.iter()).map(|(fetch, count)| (identity(fetch), count));
        let old_reads = BTreeMap::from_iter(old_reads);
        (self.reads).retain(|(it, count)| Some(&count) > old_reads.get(&identity(it)));
        self.lost = self.lost.saturating_sub(earlier.lost);
        self.lost_requests = self.lost_requests.saturating_sub(earlier.lost_requests);
        self
    }

    /// Every site that is known to have fetched. Some come more than once.
    pub fn fetches(&self) -> impl Iterator<Item = &Fetch> {
        let reads = self.reads.iter().map(|(fetch, _)| fetch);
        reads.chain(self.pairs.iter().flat_map(Pair::fetches))
    }

    /// Fails if a pair found no room, or else one of its requests, `with_requests`.
    pub fn require_room(&self, with_requests: bool) -> Result<()> {
        let lost_requests = if with_requests { self.lost_requests } else { 0 };
        for (what, lost) in [("pairs", self.lost), ("requests", lost_requests)] {
            ensure!(
                lost == 0,
                "the table of {what} is full, and lacks {lost} double fetches; \
                 empty it with 'firstfetch report --clear'"
            );
        }
        Ok(())
    }
}

pub fn clear(system: &System) -> Result<()> {
    let path = mounts::debug_file(system, "clear")?;
    system::write(&path, "1").map_err(|error| system::explain(error, &path))
}

fn read_reads(system: &System) -> Result<Vec<(Fetch, u64)>> {
    let row = |line: &str| {
        let (count, site) = line.split_once('\t')?;
        Some((parse_fetch(system, site)?, count.parse::<u64>().ok()?))
    };
    let mut reads = BTreeMap::new();
    for (fetch, count) in mounts::extra_table(system, "reads", row)?.0 {
        let (_, sum) = reads.entry(identity(&fetch)).or_insert((fetch, 0));
        *sum = count.saturating_add(*sum);
    }
    Ok(reads.into_values().collect())
}

fn parse_fetch(system: &System, text: &str) -> Option<Fetch> {
    let mut site = Site::parse(text)?;
    let running = debuginfo::running_build(system, site.module.as_deref());
    site.unloaded.take_if(|id| Some(&*id) == running.as_ref());
    let (build, source) = (site.unloaded.clone().or(running), None);
    Some(Fetch {
        site,
        source,
        access: None,
        build,
    })
}

fn parse_request(system: &System, line: &str) -> Option<(u64, Request, [Site; 2])> {
    let mut columns = line.split('\t');
    let count = columns.next()?.parse().ok()?;
    let request = Request::parse(columns.next()?)?;
    let mut site = || Some(parse_fetch(system, columns.next()?)?.site);
    Some((count, request, [site()?, site()?]))
}

fn parse_field(system: &System, line: &str) -> Option<(String, [Fetch; 2])> {
    let mut columns = line.split('\t').skip(1);
    let field = columns.next()?.into();
    let [first, second] = [columns.next()?, columns.next()?].map(Access::parse);
    let mut fetch = |access| {
        let fetch = parse_fetch(system, columns.next()?)?;
        Some(Fetch { access, ..fetch })
    };
    Some((field, [fetch(Some(first?))?, fetch(Some(second?))?]))
}

fn parse_pair(system: &System, line: &str) -> Option<Pair> {
    let mut columns = line.split('\t');
    Some(Pair {
        field: None,
        count: columns.next()?.parse().ok()?,
        changed: columns.next()?.parse().ok()?,
        read_backs: 0,
        suppressed: columns.next()? != "0",
        in_baseline: false,
        reason: None,
        benign: None,
        syscall: Operation::parse(columns.next()?),
        requests: BTreeMap::new(),
        first: parse_fetch(system, columns.next()?)?,
        second: parse_fetch(system, columns.next()?)?,
        also: Vec::new(),
    })
}
