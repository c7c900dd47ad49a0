// SPDX-License-Identifier: GPL-2.0

//! Temporary files whose names differ between variants.
//!
//! glibc, gnulib and GnuPG make the name of a temporary file from an address. When variants would
//! create a new file under names that differ only in letters, the monitor writes random letters in
//! their place, in each variant's memory, and has the call made again. No address gets out.
//!
//! The first two also discard one number in 22, and draw another. So a variant may make a
//! [`REDRAW`] where another is already creating its file, and that call is then its own.

use std::cell::RefCell;
use std::io;

use syscalls::x86_64::Sysno;

use crate::request::{Event, Request};
use crate::sys;

pub const REDRAW: Event = Event::Call(Sysno::getrandom);
const LETTERS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The leader's path, with a NUL for each letter in which a follower's differs.
#[derive(Default)]
pub struct Clash(RefCell<Option<Vec<u8>>>);

impl Clash {
    /// Says whether the requests differ in nothing but such letters.
    pub fn add(&self, leaders: &Request, followers: &Request) -> bool {
        let paths = leaders.first_bytes().zip(followers.first_bytes());
        let Some((leaders, followers)) = paths.filter(|_| leaders.differs_only_in_name(followers))
        else {
            return false;
        };
        let mut common = self.0.borrow_mut();
        let common = common.get_or_insert_with(|| leaders.to_vec());
        for (letter, _) in common.iter_mut().zip(followers).filter(|(a, b)| **a != **b) {
            *letter = 0;
        }
        true
    }

    /// The path that all variants are to use, if theirs differ.
    pub fn settle(&self) -> io::Result<Option<Vec<u8>>> {
        let Some(mut path) = self.0.take() else {
            return Ok(None);
        };
        for letter in path.iter_mut().filter(|it| **it == 0) {
            *letter = LETTERS[sys::random()? % LETTERS.len()];
        }
        Ok(Some(path))
    }
}
