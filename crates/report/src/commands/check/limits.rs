//! The TOML file of limits.

use crate::analysis::counts::Quantity;
use crate::{Error, Result};
use kokkoscope_profile::formats::Version;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use toml::{Spanned, Value};

const MOST_BYTES: u64 = 1 << 20;

type Amounts<K> = BTreeMap<K, Spanned<Value>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LimitsFile {
    #[serde(rename = "version")]
    _version: Version,
    step: Option<String>,
    peak_memory: Amounts<String>,
    per_step: Amounts<Quantity>,
    region: BTreeMap<String, Amounts<Quantity>>,
}

pub(super) enum LimitKind {
    Peak { space: String },
    PerStep(Quantity),
    InRegion(Quantity, String),
}

pub(super) struct Limit {
    pub kind: LimitKind,
    pub most: f64,
    /// The file and line of the limit, as `limits.toml:3`.
    pub defined_at: String,
}

pub struct Limits {
    pub(super) all: Vec<Limit>,
    /// The frame whose calls are the steps, if the file names one.
    pub step: Option<String>,
}

impl LimitKind {
    /// Returns the quantity that formats the limit. A peak is formatted as any other size.
    pub fn unit(&self) -> Quantity {
        match *self {
            Self::Peak { .. } => Quantity::BytesAllocated,
            Self::PerStep(quantity) | Self::InRegion(quantity, _) => quantity,
        }
    }

    pub fn title(&self) -> String {
        match self {
            Self::Peak { space } => format!("peak memory of {space}"),
            Self::PerStep(quantity) => format!("{} per step", quantity.title()),
            Self::InRegion(quantity, region) => format!("{} in region {region}", quantity.title()),
        }
    }
}

fn amount(value: &Value, is_size: bool) -> Option<f64> {
    let amount = match value {
        Value::Integer(number) => *number as f64,
        Value::Float(number) => *number,
        Value::String(text) if is_size => parse_size::parse_size(text).ok()? as f64,
        _ => return None,
    };
    (0.0..f64::INFINITY).contains(&amount).then_some(amount)
}

fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let file = std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text));
    if file.map_err(|error| Error::unreadable(path, error))? as u64 > MOST_BYTES {
        return Err(Error::about(path, "is too large: the limit is 1 MiB"));
    }
    Ok(text)
}

impl Limits {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let file_and_line =
            |at: usize| format!("{}:{}", path.display(), 1 + line_ends.partition_point(|&end| end < at));
        let file: LimitsFile = toml::from_str(&text).map_err(|error| {
            let why = error
                .message()
                .replace("unknown variant", "unknown key")
                .replace("unknown field", "unknown key");
            Error::new(format_args!("{}: {why}", file_and_line(error.span().map_or(0, |span| span.start))))
        })?;
        if let Some((region, _)) = file.region.iter().find(|(_, amounts)| amounts.is_empty()) {
            return Err(Error::about(path, format_args!("sets no limit for the region `{region}`")));
        }
        let peaks = file.peak_memory.into_iter().map(|(space, value)| (LimitKind::Peak { space }, value));
        let per_step =
            file.per_step.into_iter().map(|(quantity, value)| (LimitKind::PerStep(quantity), value));
        let in_regions = file.region.into_iter().flat_map(|(region, amounts)| {
            amounts
                .into_iter()
                .map(move |(quantity, value)| (LimitKind::InRegion(quantity, region.clone()), value))
        });
        let mut all: Vec<_> = peaks.chain(per_step).chain(in_regions).collect();
        all.sort_by_cached_key(|(_, value)| value.span().start);
        if all.is_empty() {
            return Err(Error::about(path, "sets no limit")
                .line("It takes [peak_memory], [per_step] and [region.NAME]."));
        }
        let limit = |(kind, value): (LimitKind, Spanned<Value>)| {
            let (defined_at, is_size) = (file_and_line(value.span().start), kind.unit().is_size());
            let takes = if is_size {
                "a number of bytes, or a size such as \"2 GiB\""
            } else {
                "a number, 0 or more"
            };
            match amount(value.get_ref(), is_size) {
                Some(most) => Ok(Limit { kind, most, defined_at }),
                None => {
                    Err(Error::new(format_args!("{defined_at}: the limit on {} takes {takes}", kind.title())))
                }
            }
        };
        Ok(Self { all: all.into_iter().map(limit).collect::<Result<_>>()?, step: file.step })
    }
}
