// SPDX-License-Identifier: GPL-2.0

//! Pairs of reads of a page that user space shares with the kernel. One field makes one report.

use std::collections::btree_map::{BTreeMap, Entry};

use super::shared_read::{Access, UNNAMED};
use super::{Fetch, Pair};

/// How many of its reads have `READ_ONCE()`, whose author knew that the memory can change.
pub fn deliberate_reads(pair: &Pair) -> usize {
    let fetches = pair.fetches().into_iter();
    fetches.filter(|it| it.access == Some(Access::Once)).count()
}

/// What the pairs of one report have in common. A known pair never hides a new one.
fn subject(pair: &Pair) -> Option<impl Ord> {
    let name = match pair.field.as_deref()? {
        UNNAMED => pair.first.site.to_string(),
        name => name.into(),
    };
    let [first, second] = pair.sites().map(|site| site.module.clone());
    let why_known = (pair.benign.map(|it| it.reason), pair.reason.clone());
    Some((name, second.or(first), pair.is_new(), why_known))
}

fn is_same_line(one: &Fetch, other: &Fetch) -> bool {
    one.site == other.site
        || one
            .source
            .as_ref()
            .is_some_and(|it| Some(it) == other.source.as_ref())
}

/// Leaves the first pair of each field, which takes over the other pairs' counts and reads.
pub fn by_field<T>(items: Vec<T>, pair_of: impl Fn(&mut T) -> &mut Pair) -> Vec<T> {
    let (mut kept, mut leaders) = (Vec::<T>::new(), BTreeMap::new());
    for mut item in items {
        let pair = pair_of(&mut item);
        let leader = match subject(pair).map(|subject| leaders.entry(subject)) {
            Some(Entry::Occupied(leader)) => pair_of(&mut kept[*leader.get()]),
            other => {
                other.map(|new| new.or_insert(kept.len()));
                kept.push(item);
                continue;
            }
        };
        leader.count = leader.count.saturating_add(pair.count);
        for fetch in pair.fetches() {
            let shown = || leader.fetches().into_iter().chain(&leader.also);
            if !shown().any(|it| is_same_line(it, fetch)) {
                leader.also.push(fetch.clone());
            }
        }
    }
    kept
}
