//! Call trees of time and the peak of each memory space: the whole profile as one report.

#![forbid(unsafe_code)]

use kokkoscope_common::{Output, Setting, Startup, export_tool, warnings};
use kokkoscope_profile::Profile;
use kokkoscope_profile::formats::stack_json::StackJson;
use kokkoscope_profile::formats::stack_text::StackText;
use kokkoscope_recorder::{ProfileView, Recording, is_under_mpi, settings};
use std::io;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const EXPORT_JSON: Setting =
    Setting::new("KOKKOS_PROFILE_EXPORT_JSON", "any value", "Write noname.json instead of the text.");
const THRESHOLD: Setting = Setting::new(
    "KOKKOSCOPE_STACK_THRESHOLD",
    "a percentage",
    "Leave out rows below this share of the run (default: 0.1). A number as the last tool argument wins.",
);
const PERCENTAGES: RangeInclusive<f64> = 0.0..=100.0;

struct Stack {
    json: bool,
    threshold_bits: AtomicU64,
}

impl Stack {
    fn threshold(&self) -> f64 {
        f64::from_bits(self.threshold_bits.load(Relaxed))
    }
}

impl ProfileView for Stack {
    const NAME: &str = "space-time-stack";
    const ABOUT: &str =
        "Shows where the time goes as call trees, and what fills each memory space at its peak.";
    const SETTINGS: &[Setting] = settings![EXPORT_JSON, THRESHOLD];

    fn start(_: &Startup) -> Self {
        let threshold = THRESHOLD.number(PERCENTAGES).unwrap_or(0.1);
        Self { json: EXPORT_JSON.raw().is_some(), threshold_bits: threshold.to_bits().into() }
    }

    /// A word that is no number is the program's name, or meant for another tool in the chain.
    fn arguments(&self, words: &[String]) {
        match words.last().and_then(|word| word.parse::<f64>().ok()) {
            Some(percent) if PERCENTAGES.contains(&percent) => {
                self.threshold_bits.store(percent.to_bits(), Relaxed)
            }
            Some(number) => {
                warnings::once(format!("the threshold takes 0 to 100 percent, not {number}; it is ignored"))
            }
            None => {}
        }
    }

    fn write_files(&self, profile: &Profile, out: &Output) -> io::Result<bool> {
        if self.json {
            let name =
                if out.rank() == 0 { "noname.json".into() } else { format!("noname.{}.json", out.rank()) };
            out.write_file(&name, |file| {
                write!(file, "{}", StackJson { profile, threshold: self.threshold() })
            })?;
        }
        Ok(self.json)
    }

    fn text(&self, profile: &Profile, out: &Output) -> String {
        let (is_under_mpi, launcher) = (is_under_mpi(profile, out), out.launcher());
        StackText { profile, threshold: self.threshold(), is_under_mpi, launcher }.to_string()
    }
}

export_tool!(Recording<Stack>: kernels, regions, memory, copies, fences, sections, metadata);
