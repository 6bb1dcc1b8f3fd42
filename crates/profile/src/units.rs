//! Numbers as people read them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Bytes,
    Nanoseconds,
    Percent,
    Millijoules,
    Milliwatts,
    #[serde(rename = "bytes_per_second")]
    BytesPerSecond,
    /// A unit that is newer than this reader is taken as a count too.
    #[serde(other)]
    Count,
}

/// Three significant digits, in the largest unit that keeps a digit before the point.
fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = match value.abs() {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

pub fn time(ns: f64) -> String {
    scaled(ns, 1000.0, &["ns", "µs", "ms", "s"])
}

pub fn size(bytes: f64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"])
}

pub fn in_unit(unit: Unit, value: f64) -> String {
    match unit {
        Unit::Bytes => size(value),
        Unit::Nanoseconds => time(value),
        Unit::Percent => format!("{value:.0}%"),
        Unit::Millijoules => scaled(value, 1000.0, &["mJ", "J", "kJ", "MJ", "GJ"]),
        Unit::Milliwatts => scaled(value, 1000.0, &["mW", "W", "kW"]),
        Unit::BytesPerSecond => format!("{:.*} GB/s", if value < 1e9 { 3 } else { 1 }, value / 1e9),
        Unit::Count => count(value),
    }
}

/// Writes `12,345`. A mean over ranks that is below 10 keeps a decimal.
pub fn count(number: f64) -> String {
    if number < 10.0 && number.fract() != 0.0 {
        return format!("{number:.1}");
    }
    let mut digits = format!("{number:.0}");
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// Writes `1 rank` or `2 ranks`.
pub fn counted(number: f64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1.0 { "" } else { "s" })
}

/// Returns zero where the whole is zero, so that no report holds a NaN.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// Writes an estimate as `~1.5 ms`.
pub fn marked(is_estimate: bool, figure: String) -> String {
    if is_estimate { format!("~{figure}") } else { figure }
}

pub fn nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9).round() as u64
}

pub fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_moves_on_to_the_next_unit() {
        assert_eq!(
            [0.0, 999.0, 999.6, 9_996.0, 1.5e9, 4e12].map(time).join("|"),
            "0 ns|999 ns|1.00 µs|10.0 µs|1.50 s|4000 s"
        );
        assert_eq!([512.0, 1_048_576.0, -2048.0].map(size).join("|"), "512 B|1.00 MiB|-2.00 KiB");
        assert_eq!([0.5, 7.0, 999.0, 1000.0, 1_234_567.0].map(count).join("|"), "0.5|7|999|1,000|1,234,567");
    }
}
