// SPDX-License-Identifier: GPL-2.0

//! What a run of the model does. The property tests and the fuzzer both make these.

use firstfetch_engine::{Intent, Need, Rules, Want, PAGE_SIZE};

use super::caller::{Read, Shape};

/// Reads start below this, unless they follow one another.
pub const SPACE: usize = 12 * PAGE_SIZE;
pub const BULK_SIZE: u64 = 100;

/// For tests that make their own steps. All payload is bulk, and one page can be pinned.
pub const RULES: Rules = Rules {
    enforce: true,
    quick: true,
    tree_threshold: 8,
    buffer_size: PAGE_SIZE,
    max_bytes: 64 << 20,
    pin_limit: PAGE_SIZE,
    bulk_size: 1,
    monitored: false,
    hears_writes: true,
};

pub const INTENTS: [Intent; 5] = [
    Intent::Argument,
    Intent::Payload(BULK_SIZE - 1),
    Intent::Payload(BULK_SIZE),
    Intent::Supervisor,
    Intent::Tracer,
];
pub const NEEDS: [Need; 4] = [Need::Casual, Need::Spare, Need::Modest, Need::Essential];
pub const WIDTHS: [usize; 4] = [1, 2, 4, 8];
pub const MOVES: [Move; 4] = [Move::Append, Move::Repeat, Move::Search, Move::MakeRoom];

#[derive(Clone, Debug)]
pub struct Script {
    pub rules: Rules,
    /// The `enforce`, `quick` and `monitored` that each operation has until its first fetch. Without
    /// these, the session's rules are never set again.
    pub stale: Option<[bool; 3]>,
    pub head_size: usize,
    pub racing: bool,
    /// Every operation is wiped as it ends.
    pub secret: bool,
    pub failures: u64,
    pub least_need: Need,
    pub refuses_pins: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Read(Attempt),
    Gather(Transfer),
    /// This part of user memory changes.
    Write(usize, usize),
    /// The operation itself writes to this part.
    Output(usize, usize),
    /// This part of user memory, and no other, becomes unreadable.
    Unmap(usize, usize),
    Reserve,
    /// A search for this address, which no read of it need follow.
    Search(usize),
    /// Room is made in the log, whether or not it lacks any.
    MakeRoom(Want),
    CloseLog,
    /// The newest stable destination is given up, and overwritten.
    Unstage,
    /// What the session holds is compared with the model.
    Audit,
    /// The operation is over. The session is told so, or only that the next one begins.
    End {
        told: bool,
    },
}

/// One call of the quick step's on behalf of a read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Append,
    Repeat,
    Search,
    MakeRoom,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    /// Or else it starts where the last one ended.
    pub addr: Option<usize>,
    pub len: usize,
    pub shape: Shape,
    pub intent: Intent,
    pub origin: u32,
    pub atomic: bool,
    /// It is offered to the quick step first.
    pub quick: bool,
    /// The calls that the quick step makes, until one serves the read. With none, it makes those
    /// that the module would.
    pub moves: Vec<Move>,
    /// The quick step gives up after this many bytes.
    pub patience: usize,
}

/// Bulk payload in several parts.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// The address and length of each.
    pub parts: Vec<(usize, usize)>,
    /// The most that one copy takes, which is not zero.
    pub chunk: usize,
    /// That of a copy.
    pub shape: Shape,
    /// A copy ends short after this many bytes.
    pub patience: usize,
}

impl Attempt {
    /// As the kernel could ask for it: only a copy is payload, and only the kernel reads words.
    pub fn read(&self, next_addr: usize) -> Read {
        let (len, intent) = match (self.shape, self.intent) {
            (Shape::Word(width), _) => (width, Intent::Argument),
            (Shape::String | Shape::Length | Shape::Zeroes, Intent::Payload(_)) => {
                (self.len, Intent::Argument)
            }
            _ => (self.len, self.intent),
        };
        Read {
            addr: self.addr.unwrap_or(next_addr),
            len,
            shape: self.shape,
            intent,
            origin: self.origin,
        }
    }
}
