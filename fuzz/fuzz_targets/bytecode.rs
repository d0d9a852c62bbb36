#![no_main]

use hauki_equivalence::Target;

libfuzzer_sys::fuzz_target!(|input: &[u8]| Target::Bytecode.assert_equivalent(input));
