//! Our own profile file, and the outputs of the C++ Kokkos Tools, whose shape scripts rely on.

pub mod dat;
pub mod file;
pub mod ranks;
pub mod sheet;
pub mod stack_json;
mod stack_rows;
pub mod stack_text;
pub mod timeline;
pub mod timer_json;
pub mod timer_table;
pub mod versioned;

pub use versioned::{ReadError, Version};

use crate::units::{ratio, seconds};
use crate::{POOLS, Transfer};
use std::fmt;

fn space_title(name: &str) -> &str {
    POOLS.iter().find(|pool| pool.main_space == name).map_or(name, |pool| pool.title)
}

/// The name of a copy's row. The destination comes first on both sides, whatever the arrow suggests.
pub fn copy_name(Transfer { to, from, to_label, from_label, .. }: &Transfer) -> String {
    format!("\"{to_label}\"=\"{from_label}\" ({}->{})", space_title(to), space_title(from))
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * ratio(part as f64, whole as f64)
}

/// C's `%.2e`.
fn scientific(number: f64) -> String {
    let (digits, exponent) = digits_and_exponent(number, 2);
    format!("{digits}e{exponent:+03}")
}

/// C's `%g`.
fn six_digits(number: f64) -> String {
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    match digits_and_exponent(number, 5) {
        (_, 5) => format!("{number:.0}"),
        (_, exponent @ -4..5) => trim(&format!("{number:.*}", (5 - exponent) as usize)),
        (digits, exponent) => format!("{}e{exponent:+03}", trim(&digits)),
    }
}

fn digits_and_exponent(number: f64, decimals: usize) -> (String, i32) {
    let text = format!("{number:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

/// The keys that we add to both JSON outputs of the C++ tools, each followed by a comma.
fn write_run_keys(f: &mut fmt::Formatter<'_>, profile: &crate::Profile, indent: &str) -> fmt::Result {
    let keys: [(_, Option<serde_json::Value>); 8] = [
        ("kokkoscope-version", Some(1.into())),
        ("ranks", Some(profile.processes().into())),
        ("timing", serde_json::to_value(&profile.timing).ok()),
        ("partial", profile.partial.as_ref().and_then(|partial| serde_json::to_value(partial).ok())),
        (
            "held-back-by",
            serde_json::to_value(&profile.held_back_by).ok().filter(|_| !profile.held_back_by.is_empty()),
        ),
        ("gpu-busy-time", profile.device.map(|device| seconds(device.busy_ns).into())),
        ("gpu-idle-time", profile.device.map(|device| seconds(device.idle_ns).into())),
        ("dropped-device-records", profile.device.map(|device| device.dropped_records.into())),
    ];
    for (key, value) in keys {
        if let Some(value) = value {
            writeln!(f, "{indent}\"{key}\" : {value},")?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_printf_writes_them() {
        let numbers = [0.0, 100.0, 0.039_359_123, 84.227_74, 100_000.0, 999_999.7, 0.000_012_5];
        assert_eq!(
            numbers.map(six_digits),
            ["0", "100", "0.0393591", "84.2277", "100000", "1e+06", "1.25e-05"]
        );
        assert_eq!([0.0847, 0.0, 59.04].map(scientific), ["8.47e-02", "0.00e+00", "5.90e+01"]);
    }
}
