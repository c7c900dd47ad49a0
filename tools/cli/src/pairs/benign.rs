// SPDX-License-Identifier: GPL-2.0

//! The shipped lists of the stock kernel's benign pairs.

use serde::Serialize;
use wildmatch::WildMatch;

use super::mapped;
use super::matching::{self, Known, KnownSite};
use super::shared_read::UNNAMED;
use super::{Label, Pair};
use crate::site::Site;

#[derive(Serialize)]
pub struct Entry {
    pub first: &'static str,
    pub second: &'static str,
    /// How many pairs of sites the two functions are known to have.
    pub pairs: usize,
    #[serde(flatten)]
    pub label: Label,
}

/// A field of a shared page that is read twice.
#[derive(Serialize)]
pub struct Field {
    /// Like each of the functions, it may have a `*`.
    pub field: &'static str,
    pub functions: Vec<&'static str>,
    /// How many of its pairs of sites are known to have a plain read or a copy.
    pub unmarked_pairs: usize,
    #[serde(flatten)]
    pub label: Label,
}

const PAIRS: &str = include_str!("benign.txt");
const FIELDS: &str = include_str!("benign-mapped.txt");

fn rows(list: &'static str) -> impl Iterator<Item = &'static str> {
    (list.lines()).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn fields() -> impl Iterator<Item = Field> {
    rows(FIELDS).filter_map(|row| {
        let mut cells = row.split('|').map(str::trim);
        Some(Field {
            field: cells.next()?,
            functions: cells.next()?.split_whitespace().collect(),
            unmarked_pairs: cells.next()?.parse().ok()?,
            label: Label {
                label: cells.next()?,
                reason: cells.next()?,
            },
        })
    })
}

impl Field {
    fn covers(&self, pair: &Pair) -> bool {
        // To the library, a question mark would be any character.
        let matches = |pattern: &str, text: &str| match pattern {
            UNNAMED => text == UNNAMED,
            _ => WildMatch::new(pattern).matches(text),
        };
        let has = |site: &Site| {
            site.module.is_none() && self.functions.iter().any(|it| matches(it, site.stem()))
        };
        (pair.field.as_deref()).is_some_and(|field| matches(self.field, field))
            && pair.sites().into_iter().all(has)
    }

    /// Whether it accounts for `pair`, as well as for those that it has taken before.
    fn takes(&mut self, pair: &Pair) -> bool {
        let cost = usize::from(mapped::deliberate_reads(pair) < 2);
        let has_room = self.covers(pair) && cost <= self.unmarked_pairs;
        if has_room {
            self.unmarked_pairs -= cost;
        }
        has_room
    }
}

pub fn entries() -> impl Iterator<Item = Entry> {
    rows(PAIRS).filter_map(|row| {
        let mut cells = row.split('|').map(str::trim);
        Some(Entry {
            first: cells.next()?,
            second: cells.next()?,
            pairs: cells.next()?.parse().ok()?,
            label: Label {
                label: cells.next()?,
                reason: cells.next()?,
            },
        })
    })
}

/// Tells the benign pairs in a stream. As in [`mark`], an entry covers only so many pairs of sites.
pub struct Sieve(Vec<(Entry, Vec<[Site; 2]>)>);

impl Sieve {
    pub fn new() -> Self {
        Self(entries().map(|entry| (entry, Vec::new())).collect())
    }

    pub fn holds(&mut self, sites: [&Site; 2]) -> bool {
        let functions = sites.map(|site| site.module.is_none().then(|| site.stem()));
        let is_its = |entry: &Entry| functions == [Some(entry.first), Some(entry.second)];
        let Some((entry, seen)) = self.0.iter_mut().find(|(entry, _)| is_its(entry)) else {
            return false;
        };
        let is_seen = seen.iter().any(|pair| pair.each_ref() == sites);
        let is_taken = !is_seen && seen.len() < entry.pairs;
        if is_taken {
            seen.push(sites.map(Site::clone));
        }
        is_seen || is_taken
    }
}

/// Labels the pairs in the list. A function of that name in a module is another function.
pub fn mark(pairs: &mut [Pair]) {
    let site = |function: &str| KnownSite {
        module: None,
        function: function.into(),
        source_function: None,
        offset: None,
        build: None,
    };
    let (mut known, mut labels) = (Vec::new(), Vec::new());
    for entry in entries() {
        let pair = Known {
            first: site(entry.first),
            second: site(entry.second),
            field: None,
            requests: None,
            reason: None,
        };
        known.extend(vec![pair; entry.pairs]);
        labels.resize(known.len(), entry.label);
    }
    let (entries, mut fields) = (matching::assign(pairs, &known), Vec::from_iter(fields()));
    for (pair, entry) in pairs.iter_mut().zip(entries) {
        let of_field = (fields.iter_mut()).find_map(|it| it.takes(pair).then_some(it.label));
        pair.benign = entry.map(|index| labels[index]).or(of_field);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_shows_a_further_pair_and_a_modules_namesake() {
        let mut sieve = Sieve::new();
        let mut holds = |first: &str, second: &str| {
            let [first, second] = [first, second].map(|it| Site::parse(it).unwrap());
            sieve.holds([&first, &second])
        };
        assert!(!holds("load_module+0x1/0x9 [m]", "load_module+0x2/0x9 [m]"));
        for _ in 0..2 {
            assert!(holds("load_module+0x1/0x9", "load_module+0x2/0x9"));
            assert!(!holds("load_module+0x1/0x9", "load_module+0x3/0x9"));
            assert!(!holds("load_module+0x1/0x9", "other+0x2/0x9"));
        }
    }

    #[test]
    fn every_row_is_an_entry_with_a_reason() {
        assert_eq!(entries().count(), rows(PAIRS).count());
        assert_eq!(fields().count(), rows(FIELDS).count());
        let fields = fields().map(|it| (it.label, it.functions.len()));
        for (label, count) in entries().map(|it| (it.label, it.pairs)).chain(fields) {
            assert!(["harmless", "re-validated"].contains(&label.label));
            assert!(count > 0 && !label.reason.is_empty());
        }
    }
}
