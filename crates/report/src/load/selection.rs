//! The value of `--run`.

use std::str::FromStr;

/// Which of several runs to take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Selection {
    /// Several runs are an error, unless they repeat one command.
    #[default]
    Only,
    /// Runs count from 1, the oldest first.
    Number(usize),
    Last,
    All,
}

impl FromStr for Selection {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "last" => Ok(Self::Last),
            "all" => Ok(Self::All),
            _ => text.parse().map(Self::Number).map_err(|_| "takes a run's number, `last` or `all`"),
        }
    }
}
