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
        .args(["-shared", "-s", "-fno-builtin", "-Wl,-z,now", "-o"])
        .arg(library);
    compiler.args(["preload/environment.c", "preload/heap.c", "preload/names.c"]);
    let status = compiler.status().expect("a C compiler is installed");
    assert!(status.success(), "cannot compile the preloaded library");
    println!("cargo::rerun-if-changed=preload");
}
