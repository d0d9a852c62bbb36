/* Code that most scripts never run; see build.rs. Only its place changes. */
SECTIONS {
    /* What every run uses of the families below. The first pattern that matches decides. */
    .text.often : {
        *(.text.*cranelift*[0-9_]vpcmpeqd* .text.*cranelift*[0-9_]vpbroadcastd* .text.*cranelift*[0-9_]vpxor*)
        *(.text.*cranelift*[0-9_]vpsllq* .text.*cranelift*[0-9_]pcmpeqd* .text.*cranelift*[0-9_]pushq* .text.*cranelift*[0-9_]popq*)
        *(.text.*cranelift*x64_pxor* .text.*cranelift*x64_psllq* .text.*cranelift*[0-9_]vxorp*)
        *(.text.*cranelift*[0-9_]vpor* .text.*constructor_x64_pcmpeq* .text.*SafepointSpiller5clear*)
        *(.text.*begin_short_backtrace* .text.*get_required_usage_from* .text.*jiff*Timestamp3now*)
        *(.text.*6mudlib4real* .text.*6mudlib7name_in* .text.*6mudlib9is_source*)
    }
    .text.seldom : {
        /* Listings, help and error texts */
        *(.text.*fmt..Debug* .text.*cranelift*Display* .text.*cranelift*to_string* .text.*cranelift*pretty_print*)
        *(.text.*cranelift_assembler_x64*mnemonic* .text.*cranelift_assembler_x64*display* .text.*clap_builder*output*)
        *(.text.*backtrace* .text.*gimli* .text.*addr2line* .text.*demangle* .text.*strsim*)
        /* The stages of Cranelift that are off */
        *(.text.*cranelift_codegen*egraph* .text.*cranelift_codegen4opts* .text.*cranelift_codegen8verifier*)
        *(.text.*cranelift_codegen5write* .text.*cranelift_codegen..write* .text.*regalloc2*fastalloc*)
        *(.text.*cranelift_frontend*SafepointSpiller* .text.*regalloc2*checker* .text.*alias_analysis* .text.*jit3ssa5print*)
        /* Packed, atomic, single-precision, 16-bit and carrying instructions */
        *(.text.*assembler_x644inst*[0-9]p[a-z]* .text.*assembler_x644inst*[0-9]v[pfber]* .text.*constructor_x64_p*)
        *(.text.*assembler_x644inst*[0-9]lock_* .text.*constructor_x64_lock_* .text.*constructor_x64_v[pf]*)
        *(.text.*assembler_x644inst*[bdlnqtvx]p[sd]_* .text.*assembler_x644inst*[bdlntvx]ss_*)
        *(.text.*assembler_x644inst*[0-9]sbb* .text.*assembler_x644inst*[0-9]adc[bwlq]_* .text.*assembler_x644inst*[0-9]ro[lu]*)
        *(.text.*assembler_x644inst*xchg* .text.*assembler_x644inst*[0-9]cmov*w_* .text.*assembler_x644inst*[bdrlt]w_*)
        *(.text.*assembler_x644inst*[0-9]bs[frw]* .text.*assembler_x644inst*[0-9]bl[se]* .text.*assembler_x644inst*[0-9]shld*)
        *(.text.*assembler_x644inst*[0-9]cmov[ops]* .text.*assembler_x644inst*[0-9]cmovn[ops]* .text.*assembler_x644inst*[0-9]lzcnt*)
        *(.text.*assembler_x644inst*[0-9]m[ai][nx]* .text.*assembler_x644inst*[0-9]vm[ai][nx]* .text.*assembler_x644inst*[0-9]vcmp*)
        *(.text.*constructor_x64_sbb* .text.*constructor_x64_adc* .text.*constructor_x64_ro* .text.*constructor_x64_*xchg*)
        /* Serving a game, and the other commands */
        *(.text.*hauki3net* .text.*hauki..net* .text.*hauki5efuns3net* .text.*tokio* .text.*rustls* .text.*webpki*)
        *(.text.*untrusted* .text.*data_encoding* .text.*3sys7process* .text.*miniz* .text.*clap_builder5error*)
        *(.text.*tungstenite* .text.*tracing* .text.*notify* .text._ZN4ring* .text._ZN3mio* .text._ZN4http*)
        *(.text.*clap_complete* .text.*indicatif* .text.*inferno* .text.*rustyline* .text.*quick_xml* .text._ZN7console*)
        *(.text.*2vm7session* .text.*2vm7testing* .text.*2vm7profile* .text.*3cli7profile* .text.*compiler7outline*)
        *(.text.*efuns7literal* .text.*efuns9scripting* .text.*num_format* .text.*str_stack*)
        *(.text.*3cli6mudlib* .text.*3cli5serve* .text.*3cli3new* .text.*3cli4repl* .text.*3cli4test* .text.*3cli7inspect*)
        *(.text.*2vm4game* .text.*2vm6server* .text.*2Vm5watch* .text.*4ring4aead* .text.*world7listing*)
        *(.text.*efuns8commands* .text.*world8commands* .text.*efuns5users* .text.*efuns6upkeep* .text.*efuns8programs*)
        *(.text.*hauki3cli5check* .text.*hauki6config4read* .text.*3std7process*)
        *(.text.*world5watch* .text.*world9migration* .text.*world6survey*)
        *libring-*.rlib:*(.text .text.*)
        /* Sorting more than a few items */
        *(.text.*4sort6stable9quicksort* .text.*4sort6stable5drift* .text.*4sort6shared5pivot*)
        /* Large families of efuns */
        *(.text.*regex* .text.*aho_corasick* .text.*sqlite* .text.*jiff* .text.*pwhash* .text.*serde*)
        *(.text.*zlib_rs* .text.*flate2* .text.*crc32fast* .text.*encoding_rs7variant* .text.*unicode_linebreak*)
        *(.text.*4sha[123]* .text.*blake2* .text.*3sm3* .text.*3md[45]* .text.*ripemd* .text.*keccak* .text.*blowfish*)
        *(.text.*efuns6editor* .text.*efuns6parser* .text.*efuns8database* .text.*efuns4text6hashes*)
        *(.text.*efuns10statistics* .text.*efuns7folders* .text.*efuns11compression* .text.*efuns8matrices*)
        *(.text.*efuns6cycles* .text.*efuns10background* .text.*efuns4text9passwords* .text.*efuns4text9discworld*)
        *(.text.*efuns4text6colour* .text.*efuns4text7english* .text.*efuns4text4json* .text.*efuns4text4save*)
        *(.text.*7formats4save* .text.*7formats5codec*)
        *(.text.*efuns4text8patterns* .text.*efuns4text9encodings* .text.*efuns6probes* .text.*efuns8promises*)
        *(.text.*efuns12environments* .text.*2vm7futures* .text.*2vm7convert* .text.*3cli7profile*)
        *libsqlite3_sys-*.rlib:*(.text .text.*)
    }
} INSERT AFTER .text;
