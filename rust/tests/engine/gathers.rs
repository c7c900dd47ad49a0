// SPDX-License-Identifier: GPL-2.0

//! Payload that one copy takes from many parts.

use firstfetch_model::caller::{Caller, Read, Shape};
use firstfetch_model::script::RULES;

#[test]
fn the_addresses_of_a_declined_gather_are_wiped_with_a_secret() {
    let mut caller = Caller::new(RULES, 4096, 4096);
    caller.serve(Read::copy(100, 1));
    assert!(caller.gather(&[(100, 1); 64], 64, Shape::Copy).is_none());
    caller.session.end(true);
    assert!(caller.books().is_wiped());
}
