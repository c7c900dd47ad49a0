// SPDX-License-Identifier: GPL-2.0

//! Offers a read to the quick step, in the order that module/sys/hook/quick does or in any other.

use firstfetch_engine::*;

use super::caller::{reached, Caller, Got, Read, Room, Route, Shape};
use super::memory::POISON;
use super::script::Move;
use super::source::TestSource;
use super::user::User;

/// The room that the module makes for a string, whose length it does not know.
const USUAL_LEN: usize = 256;

/// A read that is on offer to the quick step.
struct Offer {
    read: Read,
    room: Room,
    /// The bytes of a word, which the accessor has read already.
    word: Option<Vec<u8>>,
}

type Served = Result<(Route, Outcome), Missed>;

impl Caller {
    /// Makes the read, or the start of it, if it can be appended without a search.
    pub fn append(&mut self, read: Read) -> Option<Got> {
        self.piece(read, &[Move::Append])
    }

    /// Makes as much of the read as the quick step can, piece by piece.
    pub fn quick(&mut self, read: Read) -> Option<Got> {
        let mut got = self.piece(read, &[])?;
        while got.goes_on(read) {
            match self.piece(read.after(got.outcome.len), &[]) {
                Some(next) => got = got.join(next),
                None => got.outcome.status = Status::Fault,
            }
        }
        Some(got)
    }

    /// Makes the whole read. What the quick step leaves of it is fetched.
    pub fn serve(&mut self, read: Read) -> Got {
        match self.quick(read) {
            Some(start) if start.outcome.status == Status::Fault => {
                let rest = self.fetch(read.after(start.outcome.len));
                start.join(rest)
            }
            Some(whole) => whole,
            None => self.fetch(read),
        }
    }

    /// Makes the first piece of the read with these `moves`, or with the module's if there are none.
    pub fn piece(&mut self, read: Read, moves: &[Move]) -> Option<Got> {
        if read.origin != 0 || read.intent.is_monitor() || read.shape == Shape::Zeroes {
            return None;
        }
        let got = self.with_dest(read.shape, read.len, |this, room| {
            let word = this.sample(read);
            let offer = &Offer { read, room, word };
            let served = match read.shape {
                _ if !moves.is_empty() => this.make_moves(offer, moves),
                _ if this.is_bulk(read) => this.payload_steps(offer),
                Shape::String | Shape::Length => this.string_steps(offer),
                Shape::Word(_) => this.word_steps(offer),
                _ => this.copy_steps(offer),
            };
            served
                .ok()
                .inspect(|_| offer.word.iter().for_each(|word| room.store(0, word)))
        });
        let got = got.filter(|got| got.outcome.len != 0);
        if got.is_none() {
            // The fetch that follows is the one that counts.
            self.user.reads.clear();
        }
        got
    }

    fn is_bulk(&self, read: Read) -> bool {
        matches!(read.intent, Intent::Payload(size) if size >= self.rules.bulk_size)
    }

    fn make_moves(&mut self, offer: &Offer, moves: &[Move]) -> Served {
        for next in moves {
            let served = match next {
                Move::Append => self.try_append(offer, Route::Append),
                Move::Repeat if offer.read.until() == Until::End => self.try_repeat(offer),
                Move::Repeat => continue,
                Move::Search => {
                    self.session.search(UserAddr(offer.read.addr));
                    continue;
                }
                Move::MakeRoom => {
                    self.make_room(Want::Bytes(offer.read.len));
                    continue;
                }
            };
            if served.is_ok() {
                return served;
            } else if offer.word.is_none() {
                self.user.reads.clear();
            }
        }
        Err(Missed::Declined)
    }

    fn append_or_repeat(&mut self, offer: &Offer) -> Served {
        match self.try_append(offer, Route::Append) {
            Err(Missed::Crowded) => self.try_repeat(offer),
            served => served,
        }
    }

    fn copy_steps(&mut self, offer: &Offer) -> Served {
        let Offer { read, room, .. } = *offer;
        match self.append_or_repeat(offer) {
            Err(Missed::Crowded) => {}
            served => return served,
        }
        settled(match self.search(read.addr, read.len) {
            Searched::Free(free) => {
                assert_ne!(free, 0, "the module would go on for ever");
                let len = free.min(read.len);
                let (read, room, word) = (Read { len, ..read }, room.first(len), None);
                self.try_append(&Offer { read, room, word }, Route::Gap)
            }
            Searched::Held => self.try_repeat(offer),
            Searched::Declined => Err(Missed::Declined),
        })
    }

    fn word_steps(&mut self, offer: &Offer) -> Served {
        match self.append_or_repeat(offer) {
            Err(Missed::Crowded) => {}
            served => return served,
        }
        settled(match self.search(offer.read.addr, size_of::<u64>()) {
            Searched::Free(free) if free >= offer.read.len => self.try_append(offer, Route::Gap),
            Searched::Held => self.try_repeat(offer),
            _ => Err(Missed::Declined),
        })
    }

    fn string_steps(&mut self, offer: &Offer) -> Served {
        match self.try_append(offer, Route::Append) {
            Err(Missed::Crowded | Missed::Declined) => self.user.reads.clear(),
            served => return served,
        }
        match self.search(offer.read.addr, USUAL_LEN) {
            Searched::Free(_) => self.try_append(offer, Route::Gap),
            _ => Err(Missed::Declined),
        }
    }

    fn payload_steps(&mut self, offer: &Offer) -> Served {
        match self.try_append(offer, Route::Append) {
            Err(Missed::Crowded) => {}
            served => return served,
        }
        settled(match self.search(offer.read.addr, 0) {
            Searched::Free(free) if free >= offer.read.len => self.try_append(offer, Route::Gap),
            _ => Err(Missed::Declined),
        })
    }

    /// Makes room for a copy of `len` bytes, and searches for `addr`. What it finds free is no more
    /// than there is room for.
    fn search(&mut self, addr: usize, len: usize) -> Searched {
        let want = Want::Bytes(len);
        if self.session.lacks_room(want) && !self.make_room(want) {
            return Searched::Declined;
        }
        self.searches += 1;
        match self.session.search(UserAddr(addr)) {
            Searched::Free(free) if len != 0 => Searched::Free(free.min(self.session.room())),
            other => other,
        }
    }

    /// Returns whether it could. Memory that is denied here is no excuse for the fetch that follows.
    pub fn make_room(&mut self, want: Want) -> bool {
        self.refresh_rules();
        let asked = self.books().asked.len();
        let denied = self.books().denied;
        let has_room = self.session.make_room(&mut self.user, want);
        assert!(!has_room || !self.session.lacks_room(want));
        let asked = self.books().asked.len() - asked;
        self.asked_for_room += asked;
        self.books().denied = denied;
        has_room
    }

    /// Appends the read with the method for its kind. One that faults has served what arrived.
    fn try_append(&mut self, offer: &Offer, route: Route) -> Served {
        let (read, room, addr) = (offer.read, offer.room, UserAddr(offer.read.addr));
        if self.is_bulk(read) {
            // SAFETY: Once this has succeeded, `copy_recorded` is next.
            let new = unsafe { (self.session).payload(addr, &room.dest(), self.rules.pin_limit) }?;
            assert_eq!(new.len, read.len);
            return Ok((
                route,
                self.copy_recorded(new, &[(read.addr, read.len)], room),
            ));
        }
        let (session, source) = (&mut self.session, &mut offer.source(&mut self.user));
        let appended = match &offer.word {
            Some(word) => {
                // Only the low bytes count.
                let value = (word.iter()).rfold(!0, |value, &byte| value << 8 | u64::from(byte));
                session.word(addr, value, word.len())
            }
            None if read.until() == Until::Zero => {
                let len = session.string(source, room.dest())?;
                let (outcome, status) = (reached(len, len), Status::Found);
                return Ok((route, Outcome { status, ..outcome }));
            }
            None => session.copy(source, room.dest(), read.purpose()),
        };
        match appended {
            Ok(()) => Ok((route, reached(read.len, read.len))),
            Err(Missed::Fault(done)) => Ok((route, reached(done, read.len))),
            Err(missed) => Err(missed),
        }
    }

    /// A word is repeated only as a whole, since the accessor has no use for a part.
    fn try_repeat(&mut self, offer: &Offer) -> Served {
        let Offer { read, room, .. } = *offer;
        let to = offer
            .word
            .as_ref()
            .map_or(room, |_| Room::nowhere(read.len));
        let source = &mut offer.source(&mut self.user);
        match self.session.repeat(source, to.dest(), read.purpose()) {
            Ok(Repeated { len, .. }) if offer.word.is_some() && len != read.len => {
                Err(Missed::Declined)
            }
            Ok(Repeated { len, doubled }) => {
                assert!(len != 0 || read.len == 0, "the module would go on for ever");
                // The module counts each repeated word as a double fetch, without looking.
                assert!(doubled || offer.word.is_none());
                Ok((
                    Route::Repeat,
                    Outcome {
                        doubled,
                        ..reached(len, len)
                    },
                ))
            }
            Err(Missed::Declined) => {
                // The source may have stored the bytes that come before a change.
                room.store(0, &vec![POISON; read.len]);
                Err(Missed::Declined)
            }
            Err(missed) => Err(missed),
        }
    }

    /// Sends up to `len` bytes of bulk payload from `parts`, if the quick step takes any. Each part
    /// that it reaches is one of the user's `reads`.
    pub fn gather(&mut self, parts: &[(usize, usize)], len: usize, shape: Shape) -> Option<Got> {
        // Only a copy from one part can be pinned, so the module leaves that to `payload`.
        let is_for_pin = shape != Shape::Copy && parts.first().is_some_and(|part| part.1 >= len);
        if is_for_pin && !self.session.is_gathering() {
            return None;
        }
        self.with_dest(shape, len, |this, room| {
            let spans = || parts.iter().map(|&(addr, len)| (UserAddr(addr), len));
            let recorded = match this.session.gather(spans(), len) {
                Err(Missed::Crowded) if this.make_room(Want::Parts) => {
                    settled(this.session.gather(spans(), len))
                }
                result => result,
            };
            let recorded = recorded.ok()?;
            assert!((1..=len).contains(&recorded.len));
            Some((Route::Gather, this.copy_recorded(recorded, parts, room)))
        })
    }

    /// The kernel's own copy of payload that has just been recorded.
    fn copy_recorded(&mut self, new: Recorded, parts: &[(usize, usize)], room: Room) -> Outcome {
        self.new_extents += usize::from(new.is_new_extent);
        let (mut done, most) = (0, new.len.min(self.user.patience));
        for &(addr, len) in parts {
            let bytes = self.user.load(addr, len.min(most - done));
            room.store(done, &bytes);
            done += bytes.len();
            if bytes.len() < len || done == most {
                break;
            }
        }
        if done < new.len {
            self.session.shorten(new.len - done);
        }
        reached(done, new.len)
    }
}

impl Offer {
    fn source<'a>(&self, user: &'a mut User) -> TestSource<'a> {
        let (addr, word) = (self.read.addr, self.word.clone());
        TestSource { user, addr, word }
    }
}

/// The result of a step that follows a search or the making of room. The module relies on that
/// not being crowded, or it would go round again.
fn settled<T>(result: Result<T, Missed>) -> Result<T, Missed> {
    assert!(!matches!(result, Err(Missed::Crowded)), "still crowded");
    result
}

/// What is left of `parts` after their first `len` bytes, from the first that is not empty.
pub fn parts_after(parts: &[(usize, usize)], mut len: usize) -> Vec<(usize, usize)> {
    let rest = parts.iter().map(|&(addr, whole)| {
        let sent = whole.min(len);
        len -= sent;
        (addr + sent, whole - sent)
    });
    rest.skip_while(|&(_, len)| len == 0).collect()
}
