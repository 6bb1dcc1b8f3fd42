//! What a timeline says of itself, in the `args` of its first event.

use super::{ReadError, Version};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub version: Version,
    /// The start is text, since JavaScript would round the number.
    pub start_unix_ns: String,
    pub rank: u32,
    pub job: Option<String>,
}

/// Reads the header from the timeline's first event.
pub fn read_header(event: &str) -> Result<Header, ReadError> {
    let foreign = |error| format!("is not a Kokkoscope timeline: {error}");
    let args = &serde_json::from_str::<serde_json::Value>(event).map_err(foreign)?["args"];
    args["version"].as_u64().map(<Version>::try_from).transpose()?;
    Header::deserialize(args).map_err(foreign)
}
