//! The files that cannot be read. A report names them and goes on with the rest.

use crate::{Error, Result, units};

const MOST_NAMED: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Damaged(Vec<Error>);

impl Damaged {
    /// Returns what was read, or notes the error and returns `None`.
    pub(crate) fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        match outcome {
            Ok(value) => Some(value),
            Err(error) => {
                self.0.push(error);
                None
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Lists the first few files with their causes, and counts the rest.
    fn causes(&self) -> Vec<String> {
        let mut causes: Vec<_> = self.0.iter().map(Error::to_string).collect();
        causes.sort_unstable();
        causes.dedup();
        let rest = causes.split_off(MOST_NAMED.min(causes.len())).len();
        if rest > 0 {
            causes.push(format!("{} cannot be read", units::counted(rest as f64, "more file")));
        }
        causes
    }

    pub fn warnings(&self) -> Vec<String> {
        self.causes().iter().map(|cause| format!("Left out: {cause}")).collect()
    }

    /// Returns the error to give if nothing else is left to read.
    pub fn error(&self) -> Option<Error> {
        let causes = self.causes();
        let (first, rest) = causes.split_first()?;
        Some(rest.iter().fold(Error::new(first), Error::line))
    }
}
