//! Any bytes have a name, and it prints as one line that cannot steer a terminal.

#![no_main]

use kokkoscope_common::Label;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let line = Label::new(bytes).to_string();
    assert!(!line.is_empty() && !line.contains(char::is_control));
});
