#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tabwire_fuzz_properties::web_socket::check(input));
