#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = hauki_robustness::sprintf(input);
});
