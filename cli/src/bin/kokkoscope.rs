fn main() -> std::process::ExitCode {
    kokkoscope_cli::kokkoscope()
}
