fn main() -> std::process::ExitCode {
    kokkoscope_cli::kp_reader()
}
