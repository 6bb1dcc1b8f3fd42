//! Reading a JSON file that names its format and version.

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use crate::values::version::{ReadError, Version};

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
