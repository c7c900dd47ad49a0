// SPDX-License-Identifier: GPL-2.0

//! Builds the library that is preloaded into each variant. The monitor carries it in its binary.

use std::env;
use std::path::Path;

fn main() {
    let library = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("preload.so");
    let mut compiler = cc::Build::new()
        .opt_level(2)
        .debug(false)
        .get_compiler()
        .to_command();
    compiler
        .args([
            "-D_GNU_SOURCE",
            "-fno-builtin",
            "-shared",
            "-s",
            "-Wl,-z,now",
            "-o",
        ])
        .arg(library);
    compiler.args(
        ["clock", "environment", "heap", "highway", "seeds"].map(|it| format!("preload/{it}.c")),
    );
    let status = compiler.status().expect("a C compiler is installed");
    assert!(status.success(), "cannot compile the preloaded library");
    println!("cargo::rerun-if-changed=preload");
}
