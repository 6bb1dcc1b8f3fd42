//! Reading a JSON file that names its format and version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Why a file cannot be read, in words that follow its name.
pub type ReadError = String;

/// The one version that each format has so far. Reading any other fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Version;

impl TryFrom<u64> for Version {
    type Error = ReadError;

    fn try_from(version: u64) -> Result<Self, ReadError> {
        match version {
            1 => Ok(Self),
            0 => Err("has format version 0, which does not exist".into()),
            _ => Err(format!(
                "has format version {version}, and this Kokkoscope reads up to 1: use a newer one"
            )),
        }
    }
}

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        1
    }
}

/// `Format` is the type of the key `format`, and `what` follows "is not".
pub(super) fn read<Format: DeserializeOwned, T: DeserializeOwned>(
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
        Ok(header) => Version::try_from(header.version).err().unwrap_or(format!("is damaged: {error}")),
        Err(_) if error.is_eof() => format!("is truncated: {error}"),
        Err(error) => format!("is not {what}: {error}"),
    })
}
