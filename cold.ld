/* Code that most scripts never run; see build.rs. Only its place changes. */
SECTIONS {
    .text.seldom : {
        /* Listings, help and error texts */
        *(.text.*fmt..Debug* .text.*cranelift*Display* .text.*cranelift*to_string* .text.*cranelift*pretty_print*)
        *(.text.*cranelift_assembler_x64*mnemonic* .text.*cranelift_assembler_x64*display* .text.*clap_builder*output*)
        *(.text.*backtrace* .text.*gimli* .text.*addr2line* .text.*demangle*)
        /* The stages of Cranelift that are off */
        *(.text.*cranelift_codegen*egraph* .text.*cranelift_codegen4opts* .text.*cranelift_codegen8verifier*)
        *(.text.*cranelift_codegen5write* .text.*regalloc2*fastalloc*)
        /* Serving a game */
        *(.text.*hauki3net* .text.*hauki..net* .text.*hauki5efuns3net* .text.*tokio* .text.*rustls* .text.*webpki*)
        *(.text.*tungstenite* .text.*tracing* .text.*notify* .text._ZN4ring* .text._ZN3mio* .text._ZN4http*)
        *libring-*.rlib:*(.text .text.*)
        /* Large families of efuns */
        *(.text.*regex* .text.*aho_corasick* .text.*sqlite* .text.*jiff* .text.*miniz* .text.*pwhash* .text.*serde*)
        *(.text.*efuns6editor* .text.*efuns6parser* .text.*efuns8database* .text.*efuns4text6hashes*)
        *libsqlite3_sys-*.rlib:*(.text .text.*)
    }
} INSERT AFTER .text;
