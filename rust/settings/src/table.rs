// SPDX-License-Identifier: GPL-2.0

//! The table of knobs.
//!
//! An entry here gives a knob its sysfs file, its module parameter, its default and its place in
//! the `firstfetch` command. `module/control/settings.rs` puts its value to use, and the tests
//! insist that docs/knobs.md and docs/ABI describe it.

use core::ffi::CStr;

use super::kind::Kind;

const K: u64 = 1 << 10;
const M: u64 = 1 << 20;
const G: u64 = 1 << 30;

/// One entry of the table.
pub struct Entry {
    pub name: &'static str,
    /// As one would write it to the knob.
    pub default: &'static str,
    pub kind: Kind,
    /// For the command's help. The module has it in [`Knob::MODINFO`].
    #[cfg(not(MODULE))]
    pub about: &'static str,
}

macro_rules! knobs {
    ($($knob:ident: $name:literal = $default:literal, $kind:expr, $about:literal;)*) => {
        /// A setting of the module.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Knob {
            $(#[doc = $about] $knob,)*
        }

        impl Knob {
            pub const COUNT: usize = [$($name),*].len();
            /// A knob's place here is `knob as usize`.
            pub const ALL: [Self; Self::COUNT] = [$(Self::$knob),*];
            /// Their names, for C.
            pub const C_NAMES: [&'static CStr; Self::COUNT] =
                [$(match CStr::from_bytes_with_nul(concat!($name, "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => c"",
                }),*];
            /// What `modinfo` shows of their parameters.
            pub const MODINFO: &'static str = concat!($(
                "parm=", $name, ":", $about, "\0parmtype=", $name, ":charp\0",
            )*);

            pub const fn entry(self) -> &'static Entry {
                match self {
                    $(Self::$knob => const {
                        &Entry {
                            name: $name,
                            default: $default,
                            kind: $kind,
                            #[cfg(not(MODULE))]
                            about: $about,
                        }
                    },)*
                }
            }
        }
    };
}

impl Knob {
    pub const fn name(self) -> &'static str {
        self.entry().name
    }
}

// docs/performance-results.md has the measurements behind the defaults.
knobs! {
    Mode: "mode" = "enforce", Kind::Choice(&["off", "detect", "enforce"]),
        "enforce protects, detect only counts and reports";
    Report: "report" = "off", Kind::Choice(&["off", "changed", "all"]),
        "log changed double fetches, or all";
    Suppress: "suppress" = "", Kind::Pairs,
        "pairs of functions or sites not to report";
    Profile: "profile" = "off", Kind::Switch,
        "collect the fetch profile";
    ExemptSyscalls: "exempt_syscalls" = "", Kind::Syscalls,
        "system calls that run unprotected";
    ExemptCgroups: "exempt_cgroups" = "", Kind::Cgroups,
        "cgroups whose tasks run unprotected";
    Tracers: "tracers" = "off", Kind::Switch,
        "Tracers' reads share the call's view";
    ZeroCopy: "zero_copy" = "1", Kind::Flag,
        "pin or track payload, do not copy it";
    PinThreshold: "pin_threshold" = "256", Kind::Size { min: 1, max: G },
        "smallest transfer that is payload";
    PinLimit: "pin_limit" = "64K", Kind::Size { min: 0, max: G },
        "most bytes pinned by one call";
    MaxBytes: "max_bytes" = "64M", Kind::Size { min: 256 * K, max: 4096 * M },
        "most memory held by one call";
    BufferSize: "buffer_size" = "4K", Kind::PowerOfTwo { min: K, max: 64 * K },
        "size of a buffer that a call borrows";
    TreeThreshold: "tree_threshold" = "256", Kind::Count { max: 4096 },
        "most ranges kept in a list";
    Lock: "lock" = "0", Kind::Flag,
        "refuse changes and rmmod until reboot";
}
