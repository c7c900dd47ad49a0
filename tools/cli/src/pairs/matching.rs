// SPDX-License-Identifier: GPL-2.0

//! Recognises pairs that were seen in another build.
//!
//! A rebuild moves offsets, but leaves the functions and how many pairs they have. So a known pair
//! accounts for one pair between the same two functions: the nearest. Within the build that it was
//! seen in, it accounts only for itself. Where it names inlined functions, ioctl requests or a
//! field, those must be the same too.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Fetch, Pair, Request};
use crate::site;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KnownSite {
    pub module: Option<String>,
    pub function: String,
    /// The function that has the read, which may be inlined into that one. `None` if not known.
    pub source_function: Option<String>,
    pub offset: Option<u64>,
    pub build: Option<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Known {
    pub first: KnownSite,
    pub second: KnownSite,
    /// Only a pair of reads of a shared page has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The ioctls in which the pair is known. `None` stands for any.
    pub requests: Option<BTreeSet<Request>>,
    /// Why it was accepted, in its reader's words.
    pub reason: Option<String>,
}

impl KnownSite {
    fn of(fetch: &Fetch) -> Self {
        Self {
            module: fetch.site.module.clone(),
            function: fetch.site.stem().into(),
            source_function: (fetch.source.as_ref()).and_then(|it| it.function.clone()),
            offset: fetch.site.offset,
            build: fetch.build.clone(),
        }
    }

    /// How far the site has moved, if this can be the site of `fetch`.
    fn distance(&self, fetch: &Fetch) -> Option<u64> {
        let site = &fetch.site;
        let moved = (self.offset.zip(site.offset)).map_or(0, |(old, new)| old.abs_diff(new));
        let may_move = self.build.is_none() || self.build != fetch.build;
        let is_there = self.module == site.module && site::readable(&self.function) == site.stem();
        let is_same = match may_move {
            true => (self.source_function.as_ref()).is_none_or(|it| it == fetch.function()),
            false => moved == 0,
        };
        (is_there && is_same).then_some(moved)
    }
}

impl Known {
    pub fn of(pair: &Pair) -> Self {
        let [first, second] = pair.fetches().map(KnownSite::of);
        Self {
            first,
            second,
            field: pair.field.clone(),
            requests: Some(pair.requests.keys().copied().collect()),
            reason: Some(pair.reason.clone().unwrap_or_default()),
        }
    }

    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref().filter(|it| !it.trim().is_empty())
    }

    fn has_requests_of(&self, pair: &Pair) -> bool {
        (self.requests.as_ref())
            .is_none_or(|known| pair.requests.keys().all(|it| known.contains(it)))
    }

    fn builds(&self) -> [&Option<String>; 2] {
        [&self.first.build, &self.second.build]
    }
}

/// For each of `pairs`, the index of the entry in `known` that accounts for it.
pub fn assign(pairs: &[Pair], known: &[Known]) -> Vec<Option<usize>> {
    let mut candidates = Vec::new();
    for (place, pair) in pairs.iter().enumerate() {
        let entries = (known.iter().enumerate()).filter(|(_, entry)| entry.field == pair.field);
        for (index, entry) in entries.filter(|(_, entry)| entry.has_requests_of(pair)) {
            let first = entry.first.distance(&pair.first);
            if let Some((first, second)) = first.zip(entry.second.distance(&pair.second)) {
                candidates.push((first.saturating_add(second), place, index));
            }
        }
    }
    candidates.sort_unstable();

    // Both lists may hold one pair in several builds, which must not count as several pairs. So
    // each build that is seen now is compared with one build that is known.
    let builds = |place: usize| pairs[place].fetches().map(|fetch| &fetch.build);
    let functions = |place: usize| pairs[place].sites().map(|site| (site.stem(), &site.module));
    let (mut assigned, mut used) = (vec![None; pairs.len()], BTreeSet::new());
    let mut compared = BTreeMap::new();
    for (_, place, index) in candidates {
        let key = (builds(place), functions(place));
        let with = *compared.entry(key).or_insert(known[index].builds());
        let is_open = assigned[place].is_none() && with == known[index].builds();
        if is_open && used.insert((builds(place), index)) {
            assigned[place] = Some(index);
        }
    }
    assigned
}
