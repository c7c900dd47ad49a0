// SPDX-License-Identifier: GPL-2.0

//! What a processor can do to a replay: mispredict its bounds check, or fault at its destination.

use firstfetch_engine::*;
use firstfetch_model::caller::{Caller, Read, Route, Shape};
use firstfetch_model::memory::{MASKED, MISPREDICTED, POISON};
use firstfetch_model::script::RULES;

const FIRST: usize = PAGE_SIZE + 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Held {
    Record,
    Copy,
    Pin,
    Digest,
    Result,
}

/// A caller whose session holds the 100 bytes at [`FIRST`] in that way.
fn holding(held: Held) -> Caller {
    let mut caller = Caller::new(RULES, PAGE_SIZE, 2 * PAGE_SIZE);
    let mut read = Read::copy(FIRST, 100);
    match held {
        Held::Record | Held::Copy => {}
        Held::Pin => (read.shape, read.intent) = (Shape::Stable(0), Intent::Payload(100)),
        Held::Digest => {
            caller.books().least_need = Need::Essential;
            caller.fetch(Read::copy(0, PAGE_SIZE));
        }
        Held::Result => {
            let source = |_, room: &mut [u8]| room.fill(1);
            (caller.session).keep_result((UserAddr(FIRST), 100), Some(source));
            return caller;
        }
    }
    match held {
        Held::Record => caller.append(read).unwrap(),
        _ => caller.fetch(read),
    };
    caller
}

/// The offsets and sizes that were masked while `work` ran.
fn masked(work: impl FnOnce()) -> Vec<(usize, usize)> {
    MASKED.set(Some(Vec::new()));
    work();
    MASKED.take().unwrap()
}

#[test]
fn a_mispredicted_check_leads_to_no_held_byte() {
    for held in [Held::Record, Held::Copy] {
        let (mut caller, read) = (holding(held), Read::copy(FIRST + 50, 8));
        let masks = masked(|| assert_eq!(caller.quick(read).unwrap().route, Route::Repeat));
        assert!(masks.ends_with(&[(50, 100), (7, 50)]), "{held:?}");

        // The comparison is then of no bytes, so it cannot tell that these have changed, and
        // none is delivered.
        caller.user.change(FIRST..FIRST + 100);
        assert!(caller.quick(read).is_none());
        MISPREDICTED.set(true);
        let got = caller.quick(read);
        MISPREDICTED.set(false);
        assert_eq!(got.unwrap().bytes.unwrap(), [POISON; 8]);
    }
}

#[test]
fn every_replay_masks_its_offset_and_its_length() {
    for held in [Held::Copy, Held::Pin, Held::Digest, Held::Result] {
        let (mut caller, mut bytes) = (holding(held), [0; 8]);
        let fetch = Fetch {
            addr: UserAddr(FIRST + 50),
            dest: bytes.as_mut_slice().into(),
            until: Until::End,
            intent: Intent::Supervisor,
            origin: Origin::default(),
            sample: None,
        };
        let masks = masked(|| {
            let shown = caller.session.show(&mut caller.user, fetch);
            assert_eq!(shown.outcome.status, Status::Done);
        });
        let expected = match held {
            Held::Digest => [(1050, PAGE_SIZE), (7, PAGE_SIZE - 1050)],
            Held::Result => [(50, 100), (49, 50)],
            _ => [(50, 100), (7, 50)],
        };
        assert_eq!(masks, expected, "{held:?}");
    }
}

#[test]
fn a_fault_at_the_destination_ends_the_fetch_and_spoils_nothing() {
    for held in [Held::Copy, Held::Pin, Held::Digest] {
        for deliverable in [0, 30, 100, 150] {
            let (mut caller, read) = (holding(held), Read::copy(FIRST, 200));
            let first = caller.user.bytes[FIRST..][..200].to_vec();
            caller.user.deliverable = deliverable;
            let got = caller.fetch(read);
            assert_eq!(got.outcome.status, Status::Fault);
            assert_eq!(got.bytes.unwrap(), first[..deliverable]);

            caller.user.deliverable = usize::MAX;
            let got = caller.fetch(read);
            assert_eq!(got.bytes.unwrap(), first, "{held:?}");
        }
    }
}

#[test]
fn a_fault_at_the_destination_of_a_quick_step_spoils_nothing() {
    // A first copy, a repeat, a copy around a record, and a string.
    for (addr, len, shape) in [
        (FIRST + 200, 50, Shape::Copy),
        (FIRST + 20, 50, Shape::Copy),
        (FIRST - 20, 150, Shape::Copy),
        (FIRST + 200, 150, Shape::String),
    ] {
        for deliverable in [0, 1, 30, 49] {
            let mut caller = holding(Held::Record);
            caller.user.bytes[FIRST + 200..][..50].fill(b'x');
            caller.user.bytes[FIRST + 249] = 0;
            let read = Read {
                shape,
                ..Read::copy(addr, len)
            };
            let first = caller.user.bytes[addr..][..50].to_vec();
            caller.user.deliverable = deliverable;
            let got = caller.serve(read);
            assert_eq!(got.outcome.status, Status::Fault);
            assert!(got.outcome.len <= deliverable && first.starts_with(&got.bytes.unwrap()));

            // The kernel may have seen these bytes, whatever the count said.
            caller.user.change(addr..addr + deliverable);
            caller.user.deliverable = usize::MAX;
            assert_eq!(caller.serve(read).bytes.unwrap()[..50], first);
        }
    }
}
