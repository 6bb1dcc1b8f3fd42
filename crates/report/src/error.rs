//! Errors in words for the user.

use kokkoscope_common::text::printable;
use std::fmt::{self, Display};
use std::path::Path;

/// What went wrong, in words for the user. It is safe to show on a terminal.
#[derive(Clone, Debug)]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self(printable(&message.to_string()).into_owned())
    }

    /// `what` follows the file's name: "is empty".
    pub fn about(path: &Path, what: impl Display) -> Self {
        Self::new(format_args!("{} {what}", path.display()))
    }

    pub(crate) fn unreadable(path: &Path, error: std::io::Error) -> Self {
        Self::about(path, format_args!("cannot be read: {error}"))
    }

    /// Adds an indented line.
    #[must_use]
    pub fn line(mut self, line: impl Display) -> Self {
        self.0 += &format!("\n  {}", printable(&line.to_string()));
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}
