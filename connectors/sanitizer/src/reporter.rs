//! Prints each error when it is found, and keeps the file of findings up to date if a tool has asked for one.

use crate::halt::{self, HALT_ON_ERROR};
use kokkoscope_common::clock::Clock;
use kokkoscope_common::runtime::on_own_stack;
use kokkoscope_common::settings::QUIET;
use kokkoscope_common::{Output, lock, warnings};
use kokkoscope_findings::{File, Format, Severity, text};
use kokkoscope_profile::Run;
use kokkoscope_sanitizer::Engine;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

pub const NAME: &str = "sanitizer";
const MOST_PRINTED: usize = 50;

pub struct Reporter {
    output: Output,
    clock: Clock,
    run: Run,
    formats: Mutex<Vec<Format>>,
    printed: AtomicUsize,
    /// The id of the process that has found an error. A flag would not do, since a child of `vfork` shares it.
    process_with_errors: AtomicU32,
    /// Once Kokkos has finalized, the file is whole, however the process ends.
    is_finalized: AtomicBool,
    halts: bool,
}

pub fn print(line: &str) {
    let _ = Output::from_environment(NAME).print_stderr(text::line(NAME, line));
}

impl Reporter {
    pub fn new() -> Self {
        let (output, clock) = (Output::from_environment(NAME), Clock::start());
        kokkoscope_mpi::world::ask();
        let run = Run::of_this_process(output.launcher(), clock.start_unix_ns);
        let (formats, printed, process_with_errors, is_finalized) = Default::default();
        Self {
            output,
            clock,
            run,
            formats,
            printed,
            process_with_errors,
            is_finalized,
            halts: HALT_ON_ERROR.is_on(),
        }
    }

    /// Prints an error in the set-up, which fails the process at its exit as an error in the program does.
    pub fn fail_later(&self, why: &str) {
        self.process_with_errors.store(std::process::id(), Relaxed);
        print(&format!("error: {why}"));
    }

    pub fn has_errors(&self) -> bool {
        self.process_with_errors.load(Relaxed) == std::process::id()
    }

    /// Whether a tool is waiting for the findings.
    pub fn keeps_file(&self) -> bool {
        !lock(&self.formats).is_empty()
    }

    fn is_forked_child(&self) -> bool {
        self.run.pid != std::process::id()
    }

    /// Writes the file at once and at each change, so that a process that dies leaves its findings.
    pub fn keep_file(&self, engine: &Engine, format: Format) {
        lock(&self.formats).push(format);
        self.save(engine);
    }

    pub fn note_finalized(&self, engine: &Engine) {
        self.is_finalized.store(true, Relaxed);
        on_own_stack(|| self.save(engine));
    }

    #[inline]
    pub fn publish_updates(&self, engine: &mut Engine) {
        let (errors, has_changed) = engine.take_updates();
        if errors.is_empty() && !has_changed {
            return;
        }
        on_own_stack(|| {
            for error in &errors {
                self.process_with_errors.store(std::process::id(), Relaxed);
                if self.printed.fetch_add(1, Relaxed) < MOST_PRINTED {
                    let _ = self.output.print_stderr(text::finding(&self.name(), error));
                }
            }
            self.save(engine);
        });
        if self.halts
            && let Some(error) = errors.first()
        {
            halt::request(error);
        }
    }

    /// The lines of all ranks are interleaved, so each rank but the first adds its number.
    fn name(&self) -> String {
        let rank = self.current_run().ranks.first();
        if rank == 0 { NAME.into() } else { format!("{NAME}: rank {rank}") }
    }

    fn current_run(&self) -> Run {
        kokkoscope_mpi::world::run_so_far(&self.run, self.clock.read().elapsed_ns)
    }

    fn file(&self, engine: &Engine, format: Format, partial: Option<&str>) -> File {
        let mut file = File { partial: partial.map(String::from), ..File::new(format, self.current_run()) };
        engine.describe(&mut file, format == Format::DualView && partial.is_none());
        file
    }

    fn save(&self, engine: &Engine) {
        let partial = (!self.is_finalized.load(Relaxed)).then_some("an early end");
        for &format in lock(&self.formats).iter().filter(|_| !self.is_forked_child()) {
            if let Err(error) = self.file(engine, format, partial).write(&self.output) {
                warnings::warn_of(&error);
            }
        }
    }

    /// Prints the warnings and the count. A clean run gets one line, on one rank.
    pub fn finish(&self, engine: &Engine) {
        self.note_finalized(engine);
        let has_advice = lock(&self.formats).contains(&Format::DualView) && !self.is_forked_child();
        let file = self.file(engine, if has_advice { Format::DualView } else { Format::Sanitizer }, None);
        let is_silent = QUIET.is_on() || file.rank != 0 || self.is_forked_child();
        let (alarms, _) = file.list.alarms_and_advice();
        if alarms.is_empty() && is_silent && (QUIET.is_on() || !has_advice) {
            return;
        }
        let (name, errors) = (self.name(), file.list.count(Severity::Error) as usize);
        let mut report = text::findings(&name, &alarms[errors..]);
        if has_advice {
            report += &text::transfers(&name, &file);
        }
        report += &text::unused_suppressions(&name, &file);
        let mut last = format!(
            "{} in {}",
            text::errors_and_warnings(&file.list),
            text::counted(file.kernels.unwrap_or(0), "kernel")
        );
        let folded: usize = file.list.findings.iter().map(|it| it.consequences.len()).sum();
        if folded > 0 {
            last += &format!(", and {folded} more probably from the same causes");
        }
        if file.suppressed > 0 {
            last += &format!(", {} suppressed", file.suppressed);
        }
        if file.kernels_sampled > 0 {
            last += &format!("; {}", text::sampled(file.kernels_sampled));
        }
        if errors > MOST_PRINTED {
            last += &format!("; the first {MOST_PRINTED} errors are above");
        }
        let _ = self.output.print_stderr(report + &text::line(&name, &last));
    }
}
