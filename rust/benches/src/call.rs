// SPDX-License-Identifier: GPL-2.0

//! What a benchmark's system call reads.

/// The module's default.
const TREE_THRESHOLD: usize = 256;

/// How the kernel reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Read {
    /// `copy_from_user`.
    Copy,
    /// `get_user` of eight bytes.
    Word,
    /// `strncpy_from_user` of a string whose length includes its zero.
    String,
    /// Bulk payload, of which only the extent is held.
    Extent,
    /// The same, from this many parts. Each is followed by a gap of its own length.
    Gather(usize),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub read: Read,
    /// Where in the task's memory it starts.
    pub offset: usize,
    /// The length of each part.
    pub len: usize,
}

impl Access {
    /// The offset of each part.
    pub fn parts(self) -> impl Iterator<Item = usize> {
        let count = match self.read {
            Read::Gather(count) => count,
            _ => 1,
        };
        (0..count).map(move |at| self.offset + 2 * at * self.len)
    }
}

#[derive(Clone)]
pub struct Call {
    /// At most one is a gather.
    pub accesses: Vec<Access>,
    /// Otherwise the reads are plain ones, with no engine behind them.
    pub is_hooked: bool,
    pub tree_threshold: usize,
}

impl Call {
    /// A call that reads in each of these ways, at an offset and for a length.
    pub fn new(accesses: impl IntoIterator<Item = (Read, usize, usize)>) -> Self {
        let access = |(read, offset, len)| Access { read, offset, len };
        Self {
            accesses: accesses.into_iter().map(access).collect(),
            is_hooked: true,
            tree_threshold: TREE_THRESHOLD,
        }
    }

    /// A call that reads `len` bytes at each of `offsets`.
    pub fn each(read: Read, offsets: Vec<usize>, len: usize) -> Self {
        Self::new(offsets.into_iter().map(|offset| (read, offset, len)))
    }

    /// The same reads, without the engine.
    pub fn plain(&self) -> Self {
        Self {
            is_hooked: false,
            ..self.clone()
        }
    }

    /// Where the last byte that it reads ends.
    pub fn extent(&self) -> usize {
        let ends = (self.accesses.iter()).flat_map(|it| it.parts().map(|at| at + it.len));
        ends.max().unwrap_or(0)
    }
}
