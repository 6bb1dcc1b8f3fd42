//! A `.dat` file is refused, or it gives valid JSON and can be written and read again.

#![no_main]

use kokkoscope_profile::formats::{dat, timer_json::TimerJson};
use kokkoscope_report::{Analysis, Report, formats::json};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(sheet) = dat::read_sheet(bytes) else { return };
    serde_json::from_str::<Value>(&TimerJson { sheet: &sheet, profile: None }.to_string()).unwrap();

    let (mut file, mut report) = (Vec::new(), Vec::new());
    dat::write(&sheet, &mut file).unwrap();
    assert_eq!(dat::read_sheet(&file).unwrap().kernel_calls(), sheet.kernel_calls());
    json::write(&Analysis::new(&Report::from(dat::read(bytes).unwrap())), &mut report).unwrap();
    serde_json::from_slice::<Value>(&report).unwrap();
});
