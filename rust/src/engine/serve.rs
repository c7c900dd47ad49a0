// SPDX-License-Identifier: GPL-2.0

//! Any fetch: split at the edges of what is held, and served piece by piece.
//!
//! A partial hit merges held and fresh bytes in its destination, and records only the gaps. Held
//! bytes are never moved or stored twice, so no pattern of fetches is quadratic.

#![forbid(unsafe_code)]

use super::addr::{UserAddr, PAGE_SIZE};
use super::batch::Message;
use super::bounds;
use super::cache::{Health, Operation};
use super::cursor::{Cursor, Step, Stop};
use super::fetch::{Fetch, Intent, Outcome, Status, Until};
use super::host::{Change, Event, Host, Memory, Need, Refusal};
use super::range::Hold;
use super::record::Keep;

impl<M: Memory> Operation<'_, M> {
    pub(super) fn fetch<'a, H: Host>(&mut self, host: &'a mut H, fetch: Fetch<'a>) -> Outcome {
        self.store.allowed = match fetch.intent {
            Intent::Tracer => self.store.memory.is_reentrant().then_some(Need::Casual),
            _ => Some(self.rules.greatest_need()),
        };
        let keep = match fetch.intent {
            Intent::Supervisor | Intent::Tracer => Keep::Shown,
            Intent::Payload(size) if size >= self.rules.bulk_size => Keep::Bulk {
                large: fetch.dest.room() >= PAGE_SIZE,
            },
            _ => Keep::Bytes,
        };
        let start = fetch.addr;
        self.state.is_shown |= keep == Keep::Shown;
        let message = match keep {
            Keep::Shown => Message::EVERY,
            _ => self.state.message,
        };
        let mut cursor = Cursor::new(host, fetch, self.rules.enforce, message);
        let step = (self.state.health != Health::Refused).then(|| self.serve(&mut cursor, keep));
        let len = start.distance_to(cursor.addr);
        // If the destination has faulted, more may be held than was delivered.
        let held = match step {
            Some(Err(Stop::Fault)) => len.saturating_add(cursor.dest.room()),
            _ => len,
        };
        self.cover(&start.span(held));
        let status = match step {
            Some(Ok(())) => Status::Done,
            Some(Err(Stop::Found)) => Status::Found,
            Some(Err(Stop::Fault)) => Status::Fault,
            Some(Err(Stop::Refused(why))) if !cursor.is_monitor() => {
                self.give_up(cursor.host, why, len)
            }
            _ => Status::Refused,
        };
        if let (Some(why), Health::Well) = (cursor.waived, self.state.health) {
            self.state.health = Health::Waived;
            cursor.host.notify(Event::Spared(why));
        }
        if self.state.health != Health::Well || self.state.is_shown || self.state.digests.in_use() {
            self.close_log();
        }
        let doubled = u32::from(cursor.outcome.doubled);
        self.state.double_fetches = self.state.double_fetches.saturating_add(doubled);
        (cursor.outcome.len, cursor.outcome.status) = (len, status);
        cursor.outcome
    }

    fn serve(&mut self, cursor: &mut Cursor<'_, impl Host>, keep: Keep) -> Step {
        match self.spill(cursor.host) {
            Err(why) if !cursor.enforce => cursor.waive(why),
            spilled => spilled?,
        }
        if self.state.has_extents {
            self.look_for_lost_bytes(cursor)?;
        }
        while cursor.dest.room() != 0 {
            let addr = cursor.addr;
            if addr == UserAddr::MAX {
                return Err(Stop::Fault);
            }
            let range = self.ranges.seek(addr);
            let up_to = |end| cursor.dest.room().min(addr.distance_to(end));
            if addr >= range.end() {
                let len = up_to(range.next().start);
                self.record(cursor, range, len, keep)?;
            } else if cursor.is_later_than(range.reader()) {
                let len = up_to(range.end());
                (self.ranges).cut_out(self.store, cursor.host, range, addr..addr.plus(len));
            } else if let Some(held) = range.first_value() {
                let (offset, len) = (range.start.distance_to(addr), up_to(range.end()));
                let piece = bounds::part::<M>(held, offset, len).ok_or(Refusal::Lost)?;
                if keep == Keep::Shown {
                    range.bind();
                }
                let is_output = |addr| range.is_written() || self.state.writes.overwrote(addr);
                cursor.replay(range.reader(), piece, is_output)?;
            } else {
                let len = up_to(range.end());
                cursor.cross_extent(range.reader(), len)?;
            }
        }
        Ok(())
    }

    /// Refuses a fetch that is bound to need bytes that were not kept, before it delivers any.
    #[inline(never)]
    fn look_for_lost_bytes(&mut self, cursor: &mut Cursor<'_, impl Host>) -> Step {
        if !cursor.enforce || cursor.until != Until::End {
            return Ok(());
        }
        let span = cursor.addr.span(cursor.dest.room());
        for range in self.ranges.around(span.clone()) {
            let (from, to) = (range.start.max(span.start), range.end().min(span.end));
            let first = range.reader();
            let is_lost = from < to && range.hold() == Hold::Extent;
            if is_lost && !cursor.is_payload_after(first) && !cursor.is_later_than(first) {
                cursor.report(first, (from, from.distance_to(to)), Change::Unknown, false);
                return Err(Refusal::Lost.into());
            }
        }
        Ok(())
    }

    /// Decides what becomes of a fetch of the kernel's that was given up after `len` bytes.
    #[cold]
    fn give_up(&mut self, host: &mut impl Host, why: Refusal, len: usize) -> Status {
        // An atomic fetch cannot wait for memory, so the operation is not refused. The fetch ends
        // as if a page were missing, and its caller will reserve before it tries again.
        if why == Refusal::NoMemory && self.store.memory.is_atomic() {
            self.state.health = Health::Starved;
            return Status::Fault;
        }
        self.refuse(host, why);
        // What was delivered is a short read. The next fetch is the one that is refused.
        match len {
            0 => Status::Refused,
            _ => Status::Fault,
        }
    }

    fn refuse(&mut self, host: &mut impl Host, why: Refusal) {
        self.state.health = Health::Refused;
        host.notify(Event::Refused(why));
    }

    pub(super) fn next_message(&mut self) -> bool {
        if !self.rules.monitored && !self.state.is_shown {
            return false;
        }
        // The log is closed. A record that it has failed to spill binds this message too.
        // Messages past the last number share what they fetch.
        self.state.message = Message(self.state.message.0.saturating_add(1)).min(Message::EVERY);
        true
    }

    pub(super) fn reserve(&mut self, host: &mut impl Host) -> bool {
        if self.state.health == Health::Starved {
            self.store.allowed = Some(self.rules.greatest_need());
            let reserved = (self.spill(host))
                .and_then(|()| self.state.digests.reserve_frame(self.store))
                .and_then(|()| self.store.reserve_any());
            match reserved {
                Ok(()) => self.state.health = Health::Well,
                Err(Refusal::NoMemory) if self.store.memory.is_atomic() => {}
                Err(why) => self.refuse(host, why),
            }
        }
        self.state.health != Health::Refused
    }
}
