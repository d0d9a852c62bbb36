//! Has the linker keep seldom-run code apart. The system maps a program's code in large pieces, so code that is strewn
//! among what runs would count as resident too.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=cold.ld");
    // GNU ld and LLD read the script. A linker of the user's own choice might not.
    let own_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") && !own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/cold.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
