//! Options: environment variables, declared once with their help text.

#[doc(hidden)]
pub mod of_command;

use crate::{text, warnings};
use serde::Serialize;
use std::cell::Cell;
use std::ffi::OsString;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// An environment variable that steers a tool. List it in [`Tool::SETTINGS`](crate::Tool::SETTINGS).
///
/// An empty value counts as unset. A bad value gets one warning and counts as unset too.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Setting {
    name: &'static str,
    takes: &'static str,
    help: &'static str,
}

/// Where every file goes.
pub const OUTPUT_DIR: Setting =
    Setting::new("KOKKOSCOPE_OUTPUT_DIR", "a folder", "Where files go (default: the working directory).");
/// Drops banners.
pub const QUIET: Setting = Setting::flag("KOKKOSCOPE_QUIET", "Print no banners.");
/// Turns on reports at fatal signals.
pub const CATCH_SIGNALS: Setting = Setting::flag(
    "KOKKOSCOPE_CATCH_SIGNALS",
    "Write a partial report at a signal that ends the job, such as SIGTERM, SIGALRM or SIGSEGV.",
);
/// Turns on periodic reports.
pub const SNAPSHOT_SECONDS: Setting = Setting::new(
    "KOKKOSCOPE_SNAPSHOT_SECONDS",
    "seconds, 0.01 or more",
    "Write a partial report to files this often (default: never).",
);
/// The file in which a tool notes its start and its report. It is private to `kokkoscope run`.
#[doc(hidden)]
pub const LOADED_MARK: Setting = Setting::new(
    "KOKKOSCOPE_LOADED_MARK",
    "a file name",
    "Where a rank notes each start and report of a tool.",
);
/// The settings that every connector has.
pub const SHARED: &[Setting] = &[OUTPUT_DIR, QUIET, CATCH_SIGNALS, SNAPSHOT_SECONDS];

type Values = &'static [(Setting, &'static str)];

thread_local! {
    /// A test's stand-in for the environment, which it could change only with `unsafe`.
    static TEST_VALUES: Cell<Option<Values>> = const { Cell::new(None) };
}

pub(crate) fn with_test_values<R>(values: Values, work: impl FnOnce() -> R) -> R {
    let before = TEST_VALUES.replace(Some(values));
    let result = work();
    TEST_VALUES.set(before);
    result
}

impl Setting {
    /// A variable, what it takes ("a file name") and a sentence of help that gives the default.
    pub const fn new(name: &'static str, takes: &'static str, help: &'static str) -> Self {
        Self { name, takes, help }
    }

    /// A variable that is on or off.
    pub const fn flag(name: &'static str, help: &'static str) -> Self {
        Self::new(name, "0 or 1", help)
    }

    /// The variable's name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The value as it is, such as a path.
    pub fn raw(&self) -> Option<OsString> {
        let value = match TEST_VALUES.get() {
            Some(values) => values.iter().find(|(it, _)| it.name == self.name).map(|(_, value)| value.into()),
            None => std::env::var_os(self.name),
        };
        value.filter(|value| !value.is_empty())
    }

    /// The value as `parse` reads it, without surrounding space.
    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let raw = self.raw()?;
        let value = raw.to_string_lossy();
        parse(value.trim()).or_else(|| {
            let (name, takes) = (self.name, self.takes);
            warnings::warn(name, format_args!("{name} takes {takes}, not \"{value}\"; using the default"));
            None
        })
    }

    /// The value of a flag. `true`, `on` and `yes` count as 1, in any case.
    pub fn switch(&self) -> Option<bool> {
        self.parse(|value| match value.to_ascii_lowercase().as_str() {
            "1" | "true" | "on" | "yes" => Some(true),
            "0" | "false" | "off" | "no" => Some(false),
            _ => None,
        })
    }

    /// Whether a flag that is off by default is on.
    pub fn is_on(&self) -> bool {
        self.switch().unwrap_or(false)
    }

    /// The value as a number within `range`.
    pub fn number<T: FromStr + PartialOrd>(&self, range: RangeInclusive<T>) -> Option<T> {
        self.parse(|value| value.parse().ok().filter(|number| range.contains(number)))
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "  {} ({})\n      {}", self.name, self.takes, text::printable(self.help))
    }
}
