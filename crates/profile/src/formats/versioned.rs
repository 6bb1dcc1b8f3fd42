//! Reading a JSON file that names its format and version.

use serde::de::DeserializeOwned;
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

/// `Format` is the type of the key `format`, and `what` follows "is not".
pub fn read<Format: DeserializeOwned, T: DeserializeOwned, const NEWEST: u64>(
    bytes: &[u8],
    what: &str,
) -> Result<T, ReadError> {
    #[derive(Deserialize)]
    struct Header<Format> {
        #[serde(rename = "format")]
        _format: Format,
        version: u64,
    }
    let text = str::from_utf8(bytes).map_err(|error| match error.error_len() {
        None => "is truncated".into(),
        Some(_) => format!("is not {what}: it is not UTF-8 text ({error})"),
    })?;
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).map_err(|error| match serde_json::from_str::<Header<Format>>(text) {
        _ if text.trim().is_empty() => "is empty".into(),
        Ok(header) => {
            Version::<NEWEST>::try_from(header.version).err().unwrap_or(format!("is damaged: {error}"))
        }
        Err(_) if error.is_eof() => format!("is truncated: {error}"),
        Err(error) => format!("is not {what}: {error}"),
    })
}
