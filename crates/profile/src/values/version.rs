//! The version of a file format.

use serde::{Deserialize, Serialize};

/// Why a file cannot be read, in words that follow its name.
pub type ReadError = String;

/// A version of a format, from 1 to the newest that there is. Reading any other fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct Version<const NEWEST: u64 = 1>(u64);

impl<const NEWEST: u64> Version<NEWEST> {
    pub const NEWEST: Self = Self(NEWEST);

    pub const fn new(version: u64) -> Self {
        assert!(version >= 1 && version <= NEWEST);
        Self(version)
    }
}

impl<const NEWEST: u64> Default for Version<NEWEST> {
    fn default() -> Self {
        Self(1)
    }
}

impl<const NEWEST: u64> TryFrom<u64> for Version<NEWEST> {
    type Error = ReadError;

    fn try_from(version: u64) -> Result<Self, ReadError> {
        match version {
            0 => Err("has format version 0, which does not exist".into()),
            _ if version <= NEWEST => Ok(Self(version)),
            _ => Err(format!(
                "has format version {version}, and this Kokkoscope reads up to {NEWEST}: use a newer one"
            )),
        }
    }
}
