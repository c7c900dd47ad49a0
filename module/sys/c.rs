// SPDX-License-Identifier: GPL-2.0

//! What `helpers.h` declares, as bindgen has written it.

#![allow(
    clippy::all,
    dead_code,
    improper_ctypes,
    non_camel_case_types,
    non_upper_case_globals,
    unreachable_pub
)]

use kernel::bindings::*;
use kernel::ffi;

include!("helpers_generated.rs");
