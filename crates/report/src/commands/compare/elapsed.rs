//! The file with the time of a whole command. Only the process that starts the command can know that time.

use crate::Result;
use crate::load::{Repeat, files};
use kokkoscope_profile::formats::Version;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Elapsed {
    format: Format,
    version: Version,
    pub(super) wall_ns: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Format {
    #[serde(rename = "kokkoscope-elapsed")]
    Elapsed,
}

impl From<Duration> for Elapsed {
    fn from(time: Duration) -> Self {
        Self { format: Format::Elapsed, version: Version::NEWEST, wall_ns: time.as_nanos() as u64 }
    }
}

impl Elapsed {
    pub fn file_name(repeat: &Repeat) -> String {
        format!("{repeat}.elapsed")
    }

    pub fn to_json(self) -> String {
        format!("{}\n", serde_json::json!(self))
    }

    /// Returns `None` if the folder has no such file.
    pub(super) fn read(folder: &Path, repeat: &Repeat) -> Result<Option<Self>> {
        let path = folder.join(Self::file_name(repeat));
        if !path.exists() {
            return Ok(None);
        }
        let parse = |bytes: &[u8]| {
            serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}'))
                .map_err(|error| format!("does not hold the time of a command: {error}"))
        };
        files::read_as(&path, parse).map(Some)
    }
}
