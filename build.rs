//! Has the linker keep seldom-run code apart, and pack the relocations. The system maps a program in large pieces, so
//! code that is strewn among what runs would count as resident too.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=cold.ld");
    // GNU ld and LLD take these arguments. A linker of the user's own choice might not.
    let own_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-gnu") && !own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/cold.ld", var("CARGO_MANIFEST_DIR").unwrap_or(".".into()));
        if var("HOST") == var("TARGET") && glibc_version().is_some_and(|version| version >= (2, 36)) {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let answer = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = answer.strip_prefix("glibc ")?.trim().split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
