//! The command line. The doc comments are its help.

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use kokkoscope_report::Selection;
use std::ffi::OsString;
use std::path::PathBuf;

/// Shows where a Kokkos program spends its time and memory.
#[derive(Parser)]
#[command(name = "kokkoscope", version, after_help = "Start with: kokkoscope run -- ./my_program ARGS")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program under the tools, print a summary and write an HTML report
    Run(RunOptions),
    /// Write a report of profile files, folders of them or .dat files to stdout
    Report(ReportOptions),
    /// Compare two runs
    Diff(DiffOptions),
    /// Build and install your Kokkos with a fake GPU, to find sync bugs without a real one
    FakeKokkos(FakeKokkosOptions),
    /// Show the tools and their options
    List,
    /// Print the exports that load the tools, for a job script: eval "$(kokkoscope env)"
    Env(ToolOptions),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct ToolOptions {
    /// A name from `kokkoscope list`, or the path of any Kokkos tool. Repeat it to chain tools
    /// [default: space-time-stack]
    #[arg(short, long = "tool", value_name = "NAME", value_hint = ValueHint::FilePath)]
    pub tools: Vec<PathBuf>,
    /// The folder for all files [default for `run`: a new kokkoscope-N]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub tools: ToolOptions,
    /// The program and its arguments. It may be a launcher such as mpirun
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct FakeKokkosOptions {
    /// The source folder of Kokkos 4.3 to 5.x. It is only read
    #[arg(long, value_name = "KOKKOS_SOURCE", value_hint = ValueHint::DirPath)]
    pub source: PathBuf,
    /// Where to install it. Configure your program with -DKokkos_ROOT=DIR
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub prefix: PathBuf,
    /// More options for Kokkos's CMake, such as -DKokkos_ENABLE_OPENMP=ON
    #[arg(last = true, value_name = "CMAKE_OPTION")]
    pub cmake_options: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// For the terminal
    Text,
    /// One page that works offline
    Html,
    /// A line for each node of the call tree
    Csv,
    /// The merged profile, with kernels and advice
    Json,
    /// Folded stacks for flame graph programs
    Folded,
    /// For hatchet.GraphFrame.from_literal
    Hatchet,
    /// The timelines of all ranks as one trace for Perfetto
    Trace,
}

#[derive(Args)]
pub struct ViewOptions {
    /// Where the files hold several runs: a run's number, `last` or `all`
    #[arg(long, value_name = "WHICH")]
    pub run: Option<Selection>,
    /// The most rows in a text table
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub top: usize,
}

#[derive(Args)]
pub struct ReportOptions {
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub view: ViewOptions,
    /// Only the main loop, without set-up and wind-down
    #[arg(long = "loop")]
    pub only_loop: bool,
    /// Only what ran inside the regions of this name
    #[arg(long, value_name = "NAME")]
    pub region: Option<String>,
    /// Only from this many seconds after the start of Kokkos
    #[arg(long, value_name = "S", value_parser = nanoseconds)]
    pub from: Option<u64>,
    /// Only up to this many seconds after it
    #[arg(long, value_name = "S", value_parser = nanoseconds)]
    pub to: Option<u64>,
    /// Only this rank
    #[arg(long, value_name = "N")]
    pub rank: Option<u32>,
    /// Files and folders. The ranks of a run are merged
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct DiffOptions {
    /// Exit with 1 if a time or a memory peak that matters grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_above: Option<f64>,
    #[command(flatten)]
    pub view: ViewOptions,
    /// The file or folder of the old run
    pub old: PathBuf,
    /// The file or folder of the new run
    pub new: PathBuf,
}

fn amount(text: &str, unit: char) -> Result<f64, &'static str> {
    let number = text.trim_end_matches(unit).parse().ok();
    number.filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or("takes a number, 0 or more")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    amount(text, '%')
}

fn nanoseconds(seconds: &str) -> Result<u64, &'static str> {
    amount(seconds, 's').map(|seconds| (seconds * 1e9).round() as u64)
}
