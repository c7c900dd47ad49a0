// SPDX-License-Identifier: GPL-2.0

//! Which reads of shared pages make a pair.

use std::ops::Range;

use firstfetch_engine::{Reader, SharedLog};

fn at(place: usize) -> Reader {
    Reader {
        place,
        ip: place,
        caller: 0,
    }
}

/// The places of each pair, and the bytes that they have in common.
fn pairs(reads: impl IntoIterator<Item = (Reader, Range<u64>)>) -> Vec<(usize, usize, Range<u64>)> {
    let (mut log, mut found) = (SharedLog::EMPTY, Vec::new());
    for (reader, bytes) in reads {
        log.add(bytes, reader, |first, common| {
            found.push((first.place, reader.place, common));
        });
    }
    found
}

fn of_one_word(places: &[usize]) -> Vec<(usize, usize)> {
    let found = pairs(places.iter().map(|&place| (at(place), 0..4)));
    found.into_iter().map(|it| (it.0, it.1)).collect()
}

#[test]
fn neighbours_are_no_pair() {
    assert_eq!(pairs([(at(1), 0..4), (at(2), 4..8), (at(3), 0..0)]), []);
}

#[test]
fn a_copy_repeats_each_field_that_was_read() {
    let found = pairs([(at(1), 4..8), (at(2), 14..18), (at(3), 0..16)]);
    assert_eq!(found, [(1, 3, 4..8), (2, 3, 14..16)]);
}

#[test]
fn a_copy_is_the_first_read_of_its_other_bytes() {
    let found = pairs([(at(1), 0..4), (at(2), 0..16), (at(3), 8..12)]);
    assert_eq!(found, [(1, 2, 0..4), (2, 3, 8..12)]);
}

#[test]
fn later_reads_pair_with_the_first_alone() {
    assert_eq!(of_one_word(&[1, 2, 3, 4]), [(1, 2), (1, 3), (1, 4)]);
}

#[test]
fn a_loop_does_not_pair_with_its_last_turn() {
    assert_eq!(of_one_word(&[1, 1, 1]), []);
    assert_eq!(of_one_word(&[1, 2, 1, 2]), [(1, 2), (1, 2)]);
    assert_eq!(of_one_word(&[1, 2, 2, 3]), [(1, 2), (1, 2), (1, 3)]);
}

#[test]
fn a_loop_keeps_other_bytes() {
    let reads = [(1, 0..4), (2, 4..8), (1, 0..4), (3, 4..8)];
    assert_eq!(pairs(reads.map(|it| (at(it.0), it.1))), [(2, 3, 4..8)]);
}

#[test]
fn a_helper_that_is_called_twice_is_a_pair_but_an_unrolled_loop_is_not() {
    let again = |reader| pairs([(at(1), 0..4), (reader, 0..4)]).len();
    assert_eq!(again(Reader { caller: 9, ..at(1) }), 1);
    assert_eq!(again(Reader { ip: 9, ..at(1) }), 0);
}

#[test]
fn a_full_log_keeps_its_first_and_last_reads() {
    let (half, count) = (SharedLog::CAPACITY as u64 / 2, 1000);
    for wanted in (0..half).chain(count - half / 2..count) {
        let table = (0..count).map(|index| (at(1), index..index + 1));
        let found = pairs(table.chain([(at(2), wanted..wanted + 1)]));
        assert_eq!(found, [(1, 2, wanted..wanted + 1)]);
    }
}

#[test]
fn an_operation_starts_afresh() {
    let mut log = SharedLog::EMPTY;
    log.add(0..4, at(1), |_, _| panic!("nothing came before"));
    log.clear();
    log.add(0..4, at(2), |_, _| panic!("the log was not cleared"));
}
