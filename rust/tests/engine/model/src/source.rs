// SPDX-License-Identifier: GPL-2.0

//! User memory as the quick step reads it, taking each liberty that a [`Source`] has.

use std::mem::MaybeUninit;

use firstfetch_engine::{Dest, Host, Missed, Source, UserAddr};

use super::user::User;

pub struct TestSource<'a> {
    pub user: &'a mut User,
    pub addr: usize,
    /// The bytes of a word, which the accessor has read already.
    pub word: Option<Vec<u8>>,
}

impl TestSource<'_> {
    fn read(&mut self, len: usize) -> Vec<u8> {
        match &self.word {
            Some(word) => word[..len].to_vec(),
            None => self.user.load_quickly(self.addr, len),
        }
    }

    /// Reads into `keep`, and returns what arrived there.
    fn load(&mut self, keep: &mut [MaybeUninit<u8>]) -> Vec<u8> {
        let bytes = self.read(keep.len());
        for (room, &byte) in keep.iter_mut().zip(&bytes) {
            room.write(byte);
        }
        bytes
    }
}

// SAFETY: Each method counts only bytes that `load` has written.
unsafe impl Source for TestSource<'_> {
    fn addr(&self) -> UserAddr {
        UserAddr(self.addr)
    }

    fn copy(&mut self, keep: &mut [MaybeUninit<u8>], dest: Dest<'_>) -> usize {
        assert_eq!(keep.len(), dest.room());
        let bytes = self.load(keep);
        self.user.deliver(&bytes, dest)
    }

    fn confirm(&mut self, held: &[u8], dest: Dest<'_>) -> bool {
        assert_eq!(held.len(), dest.room());
        let now = self.read(held.len());
        let same = now
            .iter()
            .zip(held)
            .take_while(|(now, held)| now == held)
            .count();
        match dest.start() {
            Some(_) => self.user.deliver(&now[..same], dest) == held.len(),
            None => same == held.len(),
        }
    }

    fn read_string(&mut self, keep: &mut [MaybeUninit<u8>], most: usize) -> Result<usize, Missed> {
        let len = keep.len().min(most.saturating_add(7));
        let keep = &mut keep[..len];
        let ahead = self.user.bytes.get(self.addr..).unwrap_or_default();
        let nul = ahead.iter().take(keep.len()).position(|&byte| byte == 0);
        let wanted = nul.map_or(keep.len(), |nul| keep.len().min(nul + 8));
        let loaded = self.load(&mut keep[..wanted]).len();
        match nul {
            Some(nul) if nul < loaded => Ok(nul + 1),
            _ if loaded < wanted => Err(Missed::Fault(0)),
            _ => Err(Missed::Declined),
        }
    }

    fn deliver(&mut self, bytes: &[u8], dest: Dest<'_>) -> bool {
        assert!(bytes.len() <= dest.room());
        self.user.deliver(bytes, dest) == bytes.len()
    }
}
