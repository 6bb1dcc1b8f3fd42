//! A selector that admits every nth kernel, or each with some probability.

#![forbid(unsafe_code)]

use kokkoscope_common::{FrameType, Label, Output, PerThread, Setting, Startup, ThreadState, Tool, clock};
use kokkoscope_loader::{Selector, export_loader};

const SKIP: Setting = Setting::new(
    "KOKKOS_TOOLS_SAMPLER_SKIP",
    "a whole number, 0 or more",
    "Skip this many kernels of a kind before each one that passes: 5 passes the 6th, the 12th and so on.",
);
const PROBABILITY: Setting = Setting::new(
    "KOKKOS_TOOLS_SAMPLER_PROB",
    "a percentage from 0 to 100",
    "The chance that a kernel passes. It wins over the skip count (default: 10 if neither is set).",
);
const SEED: Setting = Setting::new(
    "KOKKOS_TOOLS_RANDOM_SEED",
    "a whole number",
    "With 0 or more, each run picks the same kernels (default: another choice each run).",
);
const VERBOSE: Setting = Setting::new(
    "KOKKOS_TOOLS_SAMPLER_VERBOSE",
    "a whole number, 0 or more",
    "With 1 or more, print the rule and each kernel that passes (default: 0).",
);
const FENCES: Setting = Setting::flag(
    "KOKKOS_TOOLS_GLOBALFENCES",
    "Fence around the kernels that pass, even if no tool asks for it.",
);

const DEFAULT_PERCENT: f64 = 10.0;

enum Rule {
    Skip(u64),
    Chance { percent: f64, seed: u64 },
}

impl Rule {
    fn from_settings() -> Self {
        let seed = SEED.parse(|value| value.parse::<i128>().ok()).and_then(|seed| u64::try_from(seed).ok());
        match (PROBABILITY.number(0.0..=100.0), SKIP.number(0..=u64::MAX)) {
            (None, Some(skip)) => Self::Skip(skip),
            (percent, _) => Self::Chance {
                percent: percent.unwrap_or(DEFAULT_PERCENT),
                seed: seed.unwrap_or_else(clock::ticks),
            },
        }
    }
}

/// Each thread counts and draws for itself, so that threads share nothing and a seed repeats.
struct Launches {
    /// The launches since the last sample, of `for`, `reduce`, `scan` and the rest.
    skipped: [u64; 4],
    /// The thread's position in the random sequence.
    draws: u64,
}

impl ThreadState for Launches {
    fn new(index: usize) -> Self {
        Self { skipped: [0; 4], draws: (index as u64) << 44 }
    }
}

impl Launches {
    #[inline]
    fn is_sample(&mut self, rule: &Rule, kind: FrameType) -> bool {
        match *rule {
            Rule::Skip(skip) => {
                let skipped = &mut self.skipped[(kind as usize).min(3)];
                *skipped = if *skipped == skip { 0 } else { *skipped + 1 };
                *skipped == 0
            }
            Rule::Chance { percent, seed } => {
                self.draws += 1;
                random_fraction(seed, self.draws) * 100.0 < percent
            }
        }
    }
}

/// The number at `position` of the SplitMix64 sequence, scaled to lie in [0, 1).
#[inline]
fn random_fraction(seed: u64, position: u64) -> f64 {
    let mut bits = seed.wrapping_add(position.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ bits >> 31) >> 11) as f64 / (1_u64 << 53) as f64
}

struct Sampler {
    rule: Rule,
    threads: PerThread<Launches>,
    fences: bool,
    verbose: Option<Output>,
}

impl Tool for Sampler {
    const NAME: &str = "sampler";
    const ABOUT: &str = "Passes only a sample of the kernels to the tools that follow it.";
    const SETTINGS: &[Setting] = &[SKIP, PROBABILITY, SEED, VERBOSE, FENCES];
    const LOADS_OTHER_TOOLS: bool = true;
    const FOLLOWS_FORKS: bool = true;

    fn start(startup: &Startup) -> Self {
        let rule = Rule::from_settings();
        let verbose = (VERBOSE.number(0..=u32::MAX) > Some(0)).then(|| startup.output.clone());
        if let Some(out) = &verbose {
            match rule {
                Rule::Skip(skip) => print_line(out, format_args!("skips {skip} kernels before each sample")),
                Rule::Chance { percent, seed } => {
                    print_line(out, format_args!("passes {percent}% of the kernels, with seed {seed}"));
                }
            }
        }
        Self { rule, threads: PerThread::default(), fences: FENCES.is_on(), verbose }
    }
}

#[cold]
fn print_line(out: &Output, what: std::fmt::Arguments<'_>) {
    let mut stdout = out.stdout_stream();
    stdout.buffer().extend_from_slice(format!("KokkosP: sampler {what}\n").as_bytes());
    stdout.flush();
}

impl Selector for Sampler {
    const KIND: &std::ffi::CStr = c"sampler";

    #[inline]
    fn admits(&self, kind: FrameType, label: Label<'_>) -> bool {
        let is_sample = self.threads.with(|launches| launches.is_sample(&self.rule, kind)).unwrap_or(false);
        if is_sample && let Some(out) = &self.verbose {
            print_line(out, format_args!("passes {} kernel {label}", kind.log_name()));
        }
        is_sample
    }

    fn fences_admitted(&self) -> bool {
        self.fences
    }
}

export_loader!(selector: Sampler);
