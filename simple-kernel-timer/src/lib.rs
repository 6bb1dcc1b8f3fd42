//! Times each kernel and region: a flat view of the profile.

#![forbid(unsafe_code)]

use kokkoscope_common::{Output, Setting, Startup, export_tool};
use kokkoscope_profile::Profile;
use kokkoscope_profile::formats::sheet::Sheet;
use kokkoscope_profile::formats::timer_json::TimerJson;
use kokkoscope_profile::formats::timer_table::TimerTable;
use kokkoscope_profile::formats::{dat, ranks};
use kokkoscope_recorder::{ProfileView, Recording, settings};
use std::io;

const BINARY: Setting =
    Setting::flag("KOKKOS_TOOLS_TIMER_BINARY", "Write HOST-PID.dat instead of the table.");
const JSON: Setting = Setting::flag("KOKKOS_TOOLS_TIMER_JSON", "Write HOST-PID.json instead of the table.");
const DELIMITER: Setting =
    Setting::new("KOKKOSP_OUTPUT_DELIM", "a character", "Separates the table's columns (default: a space).");

struct Timer {
    binary: bool,
    json: bool,
    delimiter: char,
}

impl ProfileView for Timer {
    const NAME: &str = "kernel-timer";
    const ABOUT: &str = "Times each kernel and region, and prints a table.";
    const SETTINGS: &[Setting] = settings![BINARY, JSON, DELIMITER];
    const LEAVES_PROFILE_TO: Option<&str> = Some("kp_space_time_stack.so");

    fn start(startup: &Startup) -> Self {
        startup.announce("Simple Kernel Timer");
        let delimiter = DELIMITER.raw().and_then(|value| value.to_string_lossy().chars().next());
        Self { binary: BINARY.is_on(), json: JSON.is_on(), delimiter: delimiter.unwrap_or(' ') }
    }

    fn write_files(&self, profile: &Profile, out: &Output) -> io::Result<bool> {
        let announce = |path: std::path::PathBuf| {
            out.banner(format_args!("KokkosP: Kernel timing written to {} \n", path.display()))
        };
        if self.binary {
            announce(
                out.write_file(&format!("{}.dat", out.stem()), |file| dat::write(&Sheet::of(profile), file))?,
            );
        }
        if self.json {
            let json = TimerJson { sheet: &Sheet::of(profile), profile: Some(profile) };
            announce(out.write_file(&format!("{}.json", out.stem()), |file| write!(file, "{json}"))?);
        }
        Ok(self.binary || self.json)
    }

    fn text(&self, profile: &Profile, out: &Output) -> String {
        let table = TimerTable {
            sheet: &Sheet::of(profile),
            profile: Some(profile),
            delimiter: self.delimiter,
            fixed_width: false,
        };
        format!("{table}{}", ranks::one_rank_line(profile, out.launcher()))
    }
}

export_tool!(Recording<Timer>: kernels, regions, copies, fences, sections, metadata);
