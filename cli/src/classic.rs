//! `kp_reader` and `kp_json_writer`, as the scripts of the C++ Kokkos Tools call them.

use crate::streams::{exit, print, print_stderr};
use clap::Parser;
use kokkoscope_profile::formats::sheet::Sheet;
use kokkoscope_profile::formats::timer_json::TimerJson;
use kokkoscope_profile::formats::timer_table::TimerTable;
use kokkoscope_report::{Result, read_timer_file};
use std::path::PathBuf;
use std::process::ExitCode;

/// Sums the kernel timer's .dat files and prints a table.
#[derive(Parser)]
#[command(name = "kp_reader", version, args_override_self = true)]
struct Reader {
    /// Its first character separates the columns
    #[arg(long, value_name = "C", default_value = " ", allow_hyphen_values = true)]
    delimiter: String,
    /// 1 aligns the columns
    #[arg(long, value_name = "0|1", default_value_t = 0)]
    fixed_width: u32,
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// Sums the kernel timer's .dat files and prints JSON.
#[derive(Parser)]
#[command(name = "kp_json_writer", version)]
struct JsonWriter {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// The C++ tools' layouts have no room for what a profile lacks, so that goes to stderr.
fn sum(files: &[PathBuf]) -> Result<Sheet> {
    let read = |path: &PathBuf| {
        let (sheet, remarks) = read_timer_file(path)?;
        print_stderr(remarks);
        Ok(sheet)
    };
    files.iter().map(read).collect()
}

pub fn kp_reader() -> ExitCode {
    let options = Reader::parse();
    let (delimiter, fixed_width) =
        (options.delimiter.chars().next().unwrap_or(' '), options.fixed_width != 0);
    let outcome = sum(&options.files).and_then(|sheet| {
        print(|out| write!(out, "{}", TimerTable { sheet: &sheet, profile: None, delimiter, fixed_width }))
    });
    exit("kp_reader", outcome)
}

pub fn kp_json_writer() -> ExitCode {
    let outcome = sum(&JsonWriter::parse().files)
        .and_then(|sheet| print(|out| write!(out, "{}", TimerJson { sheet: &sheet, profile: None })));
    exit("kp_json_writer", outcome)
}
