#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| wavec_fuzz::read_ir(bytes));
