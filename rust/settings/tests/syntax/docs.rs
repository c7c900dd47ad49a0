// SPDX-License-Identifier: GPL-2.0

//! The docs describe the knobs of the table, and no others.

use firstfetch_settings::kind::Kind;
use firstfetch_settings::table::Knob;
use firstfetch_settings::words::Size;

const GUIDE: &str = include_str!("../../../../docs/knobs.md");
const ABI: &str = include_str!("../../../../docs/ABI/sysfs-kernel-firstfetch");

/// What a description of the knob must say of its values.
fn mentions(knob: Knob) -> Vec<String> {
    match knob.entry().kind {
        Kind::Choice(words) => words.iter().map(|&word| word.into()).collect(),
        Kind::Switch | Kind::Flag => vec!["boolean".into()],
        Kind::Count { max } => vec![format!("0 to {max}")],
        Kind::Size { min, max } | Kind::PowerOfTwo { min, max } => {
            vec![format!("{} to {}", Size(min), Size(max))]
        }
        Kind::Syscalls | Kind::Pairs | Kind::Cgroups => vec![],
    }
}

fn default(knob: Knob) -> &'static str {
    match knob.entry().default {
        "" => "empty",
        default => default,
    }
}

#[test]
fn the_guide_has_a_row_for_each_knob() {
    let table = GUIDE
        .lines()
        .skip_while(|line| !line.starts_with("| Knob |"));
    let rows: Vec<Vec<_>> = (table.skip(2).take_while(|line| !line.is_empty()))
        .map(|line| {
            line.split('|')
                .map(|cell| cell.trim_matches([' ', '`']))
                .collect()
        })
        .collect();

    assert_eq!(rows.len(), Knob::COUNT);
    for (row, knob) in rows.iter().zip(Knob::ALL) {
        assert_eq!(row[1..3], [knob.name(), default(knob)]);
        for text in mentions(knob) {
            assert!(row[3].contains(&text), "{knob:?} lacks {text:?}");
        }
    }
}

#[test]
fn the_abi_has_an_entry_for_each_knob() {
    let words: Vec<_> = ABI.split_whitespace().collect();
    let abi = words.join(" ");
    let entries: Vec<_> = (abi.split("What: /sys/kernel/firstfetch/"))
        .filter(|entry| entry.contains("(RW)"))
        .collect();

    assert_eq!(entries.len(), Knob::COUNT);
    for knob in Knob::ALL {
        let start = format!("{} ", knob.name());
        let entry = entries.iter().find(|entry| entry.starts_with(&start));
        let entry = entry.unwrap_or_else(|| panic!("{knob:?} has no entry"));
        let default = format!("The default is {}.", default(knob));
        for text in mentions(knob).into_iter().chain([default]) {
            assert!(entry.contains(&text), "{knob:?} lacks {text:?}");
        }
    }
}
