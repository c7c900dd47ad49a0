// SPDX-License-Identifier: GPL-2.0

//! The shipped list of the stock kernel's benign pairs.

use serde::Serialize;

use super::matching::{self, Known, KnownSite};
use super::{Label, Pair};

#[derive(Serialize)]
pub struct Entry {
    pub first: &'static str,
    pub second: &'static str,
    /// How many pairs of sites the two functions are known to have.
    pub pairs: usize,
    #[serde(flatten)]
    pub label: Label,
}

fn rows() -> impl Iterator<Item = &'static str> {
    (include_str!("benign.txt").lines()).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn entries() -> impl Iterator<Item = Entry> {
    rows().filter_map(|row| {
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
            requests: None,
            reason: None,
        };
        known.extend(vec![pair; entry.pairs]);
        labels.resize(known.len(), entry.label);
    }
    let entries = matching::assign(pairs, &known);
    for (pair, entry) in pairs.iter_mut().zip(entries) {
        pair.benign = entry.map(|index| labels[index]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_an_entry_with_a_reason() {
        assert_eq!(entries().count(), rows().count());
        for Entry { label, pairs, .. } in entries() {
            assert!(["harmless", "re-validated"].contains(&label.label));
            assert!(pairs > 0 && !label.reason.is_empty());
        }
    }
}
