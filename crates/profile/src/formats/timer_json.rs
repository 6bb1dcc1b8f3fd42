//! The JSON of the timer and of `kp_json_writer`, spaced as the C++ tools space it.

use super::sheet::{Line, Sheet};
use super::six_digits;
use crate::Profile;
use kokkoscope_common::FrameType;
use serde_json::json;
use std::fmt::{self, Formatter};

pub struct TimerJson<'a> {
    pub sheet: &'a Sheet,
    /// The connector has a profile. `kp_json_writer` has none, and keeps the older keys and six digits.
    pub profile: Option<&'a Profile>,
}

impl fmt::Display for TimerJson<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sheet = self.sheet;
        let (region_key, unique_calls) = match self.profile {
            Some(_) => ("region-name", sheet.kernels().count() as u64),
            None => ("kernel-name", sheet.kernel_calls()),
        };
        writeln!(f, "{{\n  \"total-app-time\" : {},", self.number(sheet.run_seconds))?;
        writeln!(f, "  \"total-kernel-time\" : {},", self.number(sheet.kernel_seconds))?;
        writeln!(f, "  \"total-non-kernel-time\" : {},", self.number(sheet.seconds_outside_kernels()))?;
        writeln!(f, "  \"percent-in-kernels\" : {},", self.number(sheet.percent_in_kernels()))?;
        writeln!(f, "  \"unique-kernel-calls\" : {unique_calls},")?;
        if let Some(profile) = self.profile {
            super::write_run_keys(f, profile, "  ")?;
            if profile.device.is_some() {
                self.write_list(f, ("copy-data", "copy-name"), sheet.of_kind(FrameType::Copy), ",")?;
            }
        }
        let end = if self.profile.is_some() { "," } else { "\n}" };
        self.write_list(f, ("region-data", region_key), sheet.of_kind(FrameType::Region), ",")?;
        self.write_list(f, ("kernel-data", "kernel-name"), sheet.kernels(), end)?;
        if self.profile.is_some() { self.write_older_shape(f) } else { Ok(()) }
    }
}

impl TimerJson<'_> {
    fn number(&self, number: f64) -> String {
        if self.profile.is_some() { format!("{number:?}") } else { six_digits(number) }
    }

    fn time(&self, line: &Line, seconds: f64) -> String {
        if line.is_untimed { "null".into() } else { self.number(seconds) }
    }

    /// Writes the run again in the layout of the C++ timer before 2026, which most scripts read.
    fn write_older_shape(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sheet = self.sheet;
        writeln!(f, "\"kokkos-kernel-data\" : {{")?;
        let totals = [
            ("\"total-app-time\"", self.number(sheet.run_seconds)),
            ("\"total-kernel-times\"", self.number(sheet.kernel_seconds)),
            ("\"total-non-kernel-times\"", self.number(sheet.seconds_outside_kernels())),
            ("\"percent-in-kernels\"", self.number(sheet.percent_in_kernels())),
            ("\"unique-kernel-calls\"", sheet.kernels().count().to_string()),
        ];
        totals.iter().try_for_each(|(key, value)| writeln!(f, "    {key:<24} : {value},"))?;
        let entry = |line: &Line| {
            let fields = [
                ("\"kernel-name\"", json!(line.name).to_string()),
                ("\"call-count\"", line.calls.to_string()),
                ("\"total-time\"", self.time(line, line.seconds)),
                ("\"time-per-call\"", self.time(line, line.seconds_per_call())),
                ("\"kernel-type\"", json!(line.kind.constant_name().replace('_', "-")).to_string()),
            ];
            let fields = fields.map(|(key, value)| format!("           {key:<16} : {value}"));
            format!("       {{\n{}\n       }}", fields.join(",\n"))
        };
        let regions = Vec::from_iter(sheet.of_kind(FrameType::Region).map(entry)).join(",\n");
        let kernels = Vec::from_iter(sheet.kernels().map(entry)).join(",\n");
        writeln!(f, "\n    \"region-perf-info\"       : [\n{regions}\n    ],")?;
        writeln!(f, "    \"kernel-perf-info\"       : [\n{kernels}\n    ]\n}}\n}}")
    }

    fn write_list<'a>(
        &self,
        f: &mut Formatter<'_>,
        (key, name_key): (&str, &str),
        lines: impl Iterator<Item = &'a Line>,
        after: &str,
    ) -> fmt::Result {
        write!(f, "  \"{key}\" : [")?;
        for (index, line) in lines.enumerate() {
            writeln!(f, "{}\n    {{", if index > 0 { "," } else { "" })?;
            writeln!(f, "      \"{name_key}\": {},", json!(line.name))?;
            writeln!(f, "      \"call-count\": {},", line.calls)?;
            let time = |seconds| self.time(line, seconds);
            writeln!(f, "      \"total-time\": {},", time(line.seconds))?;
            writeln!(f, "      \"time-per-call\": {},", time(line.seconds_per_call()))?;
            if let Some(device) = line.on_device {
                writeln!(f, "      \"host-time\": {},", self.number(device.host_seconds))?;
                writeln!(f, "      \"device-time\": {},", self.number(line.seconds))?;
                writeln!(f, "      \"device-operations\": {},", device.operations)?;
                if self.profile.is_some_and(Profile::is_sampled) {
                    writeln!(
                        f,
                        "      \"device-time-uncertainty\": {},",
                        self.number(device.uncertainty_seconds)
                    )?;
                }
            }
            write!(f, "      \"kernel-type\": \"{}\"\n    }}", line.kind.constant_name())?;
        }
        writeln!(f, "\n  ]{after}")
    }
}
