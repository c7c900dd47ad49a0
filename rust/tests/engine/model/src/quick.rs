// SPDX-License-Identifier: GPL-2.0

//! Offers a read to the quick step, in the way that the module does.

use firstfetch_engine::*;

use super::caller::{reached, Caller, Got, Read, Room, Route, Shape};
use super::source::TestSource;

impl Caller {
    /// Makes the read, or the start of it, if it can be appended without a search.
    pub fn append(&mut self, read: Read) -> Option<Got> {
        self.offer(read, false)
    }

    /// Makes the read, or the start of it, if the quick step can.
    pub fn quick(&mut self, read: Read) -> Option<Got> {
        self.offer(read, true)
    }

    /// Makes the whole read. What the quick step leaves of it is fetched.
    pub fn serve(&mut self, read: Read) -> Got {
        let Some(start) = self.quick(read) else {
            return self.fetch(read);
        };
        if start.outcome.status != Status::Fault {
            return start;
        }
        let mut got = self.fetch(read.after(start.outcome.len));
        got.outcome.len += start.outcome.len;
        got.bytes = (start.bytes.zip(got.bytes)).map(|(start, rest)| [start, rest].concat());
        got
    }

    fn offer(&mut self, read: Read, searches: bool) -> Option<Got> {
        if read.origin != 0 || read.intent.is_monitor() || read.shape == Shape::Zeroes {
            return None;
        }
        let got = self.with_dest(read.shape, read.len, |this, room| match read.intent {
            Intent::Payload(size) if size >= this.rules.bulk_size => {
                this.send(read, room, searches)
            }
            _ if read.until() == Until::Zero => this.string(read, room, searches),
            _ => this.copy(read, room, searches),
        });
        let got = got.filter(|got| got.outcome.len != 0);
        if got.is_none() {
            // The fetch that follows is the one that counts.
            self.user.reads.clear();
        }
        got
    }

    /// A copy or a word.
    fn copy(&mut self, read: Read, room: Room, searches: bool) -> Option<(Route, Outcome)> {
        let (word, purpose) = (self.sample(read), read.purpose());
        let (session, user, addr) = (&mut self.session, &mut self.user, read.addr);
        let source = &mut TestSource { user, addr, word };
        let append = |session: &mut Session<_>, source: &mut TestSource<'_>| match &source.word {
            Some(word) => {
                // Only the low bytes count.
                let value = (word.iter()).rfold(!0, |value, &byte| value << 8 | u64::from(byte));
                session.word(UserAddr(addr), value, word.len())
            }
            None => session.copy(source, room.dest(), purpose),
        };
        let (mut route, mut doubled, mut result) = (Route::Append, false, append(session, source));
        if result == Err(Missed::Crowded) && searches {
            let dest = match source.word {
                Some(_) => Room::nowhere(read.len),
                None => room,
            };
            (route, result) = match session.search(source, dest.dest(), purpose) {
                Searched::Free => (Route::Gap, append(session, source)),
                Searched::Repeated { doubled: told } => {
                    doubled = told;
                    (Route::Repeat, Ok(()))
                }
                Searched::Declined => return None,
            };
        }
        let len = match result {
            Ok(()) => read.len,
            Err(Missed::Fault(done)) => done,
            Err(_) => return None,
        };
        if let Some(word) = &source.word {
            room.store(0, word);
        }
        let outcome = reached(len, read.len);
        Some((route, Outcome { doubled, ..outcome }))
    }

    fn string(&mut self, read: Read, room: Room, searches: bool) -> Option<(Route, Outcome)> {
        let (session, user, addr) = (&mut self.session, &mut self.user, read.addr);
        let word = None;
        let source = &mut TestSource { user, addr, word };
        let (route, len) = match session.string(source, room.dest()) {
            Err(Missed::Crowded) if searches && session.find_gap(UserAddr(addr), 1) => {
                source.user.reads.clear();
                (Route::Gap, session.string(source, room.dest()).ok()?)
            }
            result => (Route::Append, result.ok()?),
        };
        let (outcome, status) = (reached(len, len), Status::Found);
        Some((route, Outcome { status, ..outcome }))
    }

    /// Bulk payload.
    fn send(&mut self, read: Read, room: Room, searches: bool) -> Option<(Route, Outcome)> {
        let (addr, limit) = (UserAddr(read.addr), self.rules.pin_limit);
        // SAFETY: Once this has succeeded, `copy_recorded` is next.
        let record =
            |session: &mut Session<_>| unsafe { session.payload(addr, &room.dest(), limit) };
        let (route, recorded) = match record(&mut self.session) {
            Err(Missed::Crowded) if searches && self.session.find_gap(addr, read.len) => {
                (Route::Gap, record(&mut self.session).ok()?)
            }
            result => (Route::Append, result.ok()?),
        };
        assert_eq!(recorded.len, read.len);
        let outcome = self.copy_recorded(recorded, &[(read.addr, read.len)], room);
        Some((route, outcome))
    }

    /// Sends up to `len` bytes of bulk payload from `parts`, if the quick step takes any. Each part
    /// that it reaches is one of the user's `reads`.
    pub fn gather(&mut self, parts: &[(usize, usize)], len: usize, shape: Shape) -> Option<Got> {
        self.with_dest(shape, len, |this, room| {
            let spans = || parts.iter().map(|&(addr, len)| (UserAddr(addr), len));
            let limit = this.rules.pin_limit;
            // SAFETY: Once this has succeeded, `copy_recorded` is next.
            let record =
                |session: &mut Session<_>| unsafe { session.gather(spans(), &room.dest(), limit) };
            let recorded = match record(&mut this.session) {
                Err(Missed::Declined) if this.session.grow_for_parts() => record(&mut this.session),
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

/// What is left of `parts` after their first `len` bytes, from the first that is not empty.
pub fn parts_after(parts: &[(usize, usize)], mut len: usize) -> Vec<(usize, usize)> {
    let rest = parts.iter().map(|&(addr, whole)| {
        let sent = whole.min(len);
        len -= sent;
        (addr + sent, whole - sent)
    });
    rest.skip_while(|&(_, len)| len == 0).collect()
}
