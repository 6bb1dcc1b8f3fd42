//! A timeline is refused, or it gives a trace that is valid JSON.

#![no_main]

use kokkoscope_report::formats::trace::Timelines;
use serde_json::value::RawValue;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (file, mut trace) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    std::fs::write(&file, bytes).unwrap();
    let timelines = Timelines::open(vec![file.path().into()], &Default::default(), None);
    if timelines.is_ok_and(|it| it.write(&mut trace).is_ok()) {
        assert!(!serde_json::from_slice::<Vec<&RawValue>>(&trace).unwrap().is_empty());
    }
});
