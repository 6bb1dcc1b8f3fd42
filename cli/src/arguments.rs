//! The command line. The doc comments are its help.

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};
use kokkoscope_report::Selection;
use std::ffi::OsString;
use std::path::PathBuf;

const FIRST_STEPS: &str = "\
To find bugs:    kokkoscope cmake -B build-fake, then build and run your program or its tests
To profile:      kokkoscope run -- ./my_program ARGS
To stack tools:  kokkoscope run --tool NAME --tool NAME -- ./my_program ARGS";

/// Find GPU-only bugs in Kokkos programs on a laptop, profile them on the cluster, and write or stack Kokkos tools
#[derive(Parser)]
#[command(name = "kokkoscope", version, after_help = FIRST_STEPS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Configure a CMake project for the fake GPU, to find GPU-only bugs without a real one
    Cmake(CmakeOptions),
    /// Build and install your Kokkos with the fake GPU, for a project without CMake or for several users
    FakeKokkos(FakeKokkosOptions),
    /// Run a program under the tools, print a summary and write an HTML report
    Run(RunOptions),
    /// Write a report of profiles, or of the files and job logs of the C++ tools, to stdout
    Report(ReportOptions),
    /// Show where each rank of a running or killed job is, and which one is odd
    Status(StatusOptions),
    /// Run two commands in turn, and say whether the new one is faster or slower
    Compare(CompareOptions),
    /// Compare two stored runs, or baselines from `run --repeat`
    Diff(DiffOptions),
    /// Hold a run to limits on its memory, allocations, fences and copies
    Check(CheckOptions),
    /// Show how runs with different numbers of ranks or threads scale
    Scaling(ScalingOptions),
    /// Show the tools and their options
    List,
    /// Print the exports that load the tools, for a job script: eval "$(kokkoscope env)"
    Env {
        #[command(flatten)]
        tools: ToolOptions,
        /// Make the folder that `run` would. Private to the Python package
        #[arg(long, hide = true)]
        new_folder: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct ToolOptions {
    /// A name from `kokkoscope list`, or the path of any Kokkos tool. Repeat it to chain tools
    /// [default: space-time-stack]
    #[arg(short, long = "tool", value_name = "NAME", value_hint = ValueHint::FilePath)]
    pub tools: Vec<PathBuf>,
    /// The folder for all files [default for `run` and `compare`: a new kokkoscope-N]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub tools: ToolOptions,
    /// Run it this many times, as a baseline with a spread for `diff`
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub repeat: u32,
    /// The program and its arguments. It may be a launcher such as mpirun
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct CmakeOptions {
    /// The source folder of Kokkos 4.3 to 5.x, or a prefix from `fake-kokkos` [default: the project's own Kokkos]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub kokkos: Option<PathBuf>,
    /// What you would give to cmake, such as -S . -B build-fake
    #[arg(required = true, allow_hyphen_values = true, value_name = "CMAKE_ARGUMENT")]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct FakeKokkosOptions {
    /// The source folder of Kokkos 4.3 to 5.x. It is only read
    #[arg(long, value_name = "KOKKOS_SOURCE", value_hint = ValueHint::DirPath)]
    pub source: PathBuf,
    /// Where to install it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, required_unless_present = "cached")]
    pub prefix: Option<PathBuf>,
    /// Install it in the user's cache, and print the prefix. Private to `kokkoscope cmake`
    #[arg(long, hide = true, conflicts_with = "prefix")]
    pub cached: bool,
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
    /// The findings and the summary, for a pull request
    Markdown,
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

#[derive(Clone, Copy, ValueEnum)]
pub enum DocumentFormat {
    /// For the terminal
    Text,
    /// For a pull request
    Markdown,
    /// One page that works offline
    Html,
    /// For scripts
    Json,
}

#[derive(Args)]
pub struct DocumentOptions {
    #[arg(short, long, value_enum, default_value_t = DocumentFormat::Text)]
    pub format: DocumentFormat,
    /// The most rows in a table
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub top: usize,
}

#[derive(Args)]
pub struct RunChoice {
    /// Where the files hold several runs: a run's number, `last` or `all`
    #[arg(long, value_name = "WHICH")]
    pub run: Option<Selection>,
}

#[derive(Args)]
pub struct StepChoice {
    /// Count the calls of this kernel or region as the steps of the loop
    #[arg(long = "step", id = "step", value_name = "NAME")]
    pub name: Option<String>,
}

#[derive(Args)]
pub struct ReportOptions {
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub choice: RunChoice,
    /// The most rows in a text table
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub top: usize,
    /// Only the main loop, without set-up and wind-down
    #[arg(long = "loop")]
    pub only_loop: bool,
    #[command(flatten)]
    pub step: StepChoice,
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
    /// Put the lines of your source into the HTML page, so that whoever gets the page can read them
    #[arg(long)]
    pub embed_source: bool,
    /// Files and folders. The ranks of a run are merged
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct StatusOptions {
    /// Where the folder holds several runs: a run's number [default: last]
    #[arg(long, value_name = "WHICH")]
    pub run: Option<Selection>,
    /// The most groups of ranks
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub top: usize,
    /// The folder of a job that has KOKKOSCOPE_SNAPSHOT_SECONDS set, or that a signal has ended
    #[arg(value_hint = ValueHint::DirPath)]
    pub folder: PathBuf,
}

#[derive(Args)]
pub struct DiffOptions {
    /// Exit with 1 if a time or a memory peak that matters grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_above: Option<f64>,
    #[command(flatten)]
    pub choice: RunChoice,
    #[command(flatten)]
    pub output: DocumentOptions,
    /// The file or folder of the old run
    pub old: PathBuf,
    /// The file or folder of the new run
    pub new: PathBuf,
}

#[derive(Args)]
pub struct CompareOptions {
    /// Run each command this many times [default: until the verdict is clear, for at most 60 turns or 30 minutes]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..))]
    pub runs: Option<u32>,
    /// Exit with 1 if the command, a run, its loop, a kernel or a region is shown to be slower by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_above: Option<f64>,
    #[command(flatten)]
    pub output: DocumentOptions,
    #[command(flatten)]
    pub tools: ToolOptions,
    /// A shell command in quotes. It may start with mpirun or srun
    #[arg(value_name = "OLD_COMMAND", value_hint = ValueHint::CommandString)]
    pub old: OsString,
    /// The same for the changed program
    #[arg(value_name = "NEW_COMMAND", value_hint = ValueHint::CommandString)]
    pub new: OsString,
}

#[derive(Args)]
pub struct CheckOptions {
    /// A TOML file with the tables [peak_memory], [per_step] and [region.NAME]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub limits: PathBuf,
    #[command(flatten)]
    pub choice: RunChoice,
    #[command(flatten)]
    pub step: StepChoice,
    /// The folder or the files of a run
    #[arg(required = true, value_name = "PROFILE")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct ScalingOptions {
    /// The problem grows with the ranks and threads [default: it is the same in all runs]
    #[arg(long)]
    pub weak: bool,
    #[command(flatten)]
    pub output: DocumentOptions,
    /// Each holds one or more runs
    #[arg(required = true, value_name = "FOLDER")]
    pub folders: Vec<PathBuf>,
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
