//! The merged profile file, which can be read again, with the analysis under one more key.

use crate::Analysis;
use crate::advice::{Advice, advise};
use crate::dualview::DualViewCheck;
use kokkoscope_common::FrameType;
use kokkoscope_profile::{MetricValues, Node, Profile};
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    profile: &'a Profile,
    analysis: Findings<'a>,
}

#[derive(Serialize)]
struct Findings<'a> {
    timing: String,
    warnings: Vec<String>,
    advice: &'a [Advice],
    kernels: Vec<Kernel<'a>>,
    dualview: Option<&'a DualViewCheck>,
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: &'a str,
    kind: FrameType,
    calls: u64,
    total_ns: u64,
    host_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_ns: Option<u64>,
    #[serde(skip_serializing_if = "MetricValues::is_empty")]
    metrics: &'a MetricValues,
}

pub fn write(analysis: &Analysis<'_>, out: &mut dyn Write) -> io::Result<()> {
    let findings = Findings {
        timing: analysis.profile.describe_timing(),
        warnings: analysis.warnings(),
        advice: &advise(analysis),
        kernels: analysis.kernels().map(kernel).collect(),
        dualview: analysis.report.dualview.as_ref(),
    };
    out.write_all(&serde_json::to_vec(&File { profile: analysis.profile, analysis: findings })?)?;
    writeln!(out)
}

fn kernel(row @ Node { name, kind, metrics, .. }: &Node) -> Kernel<'_> {
    let (host_ns, device_ns) = (row.host.total_ns, row.device.map(|device| device.total_ns));
    Kernel { name, kind: *kind, calls: row.calls(), total_ns: row.work_ns(), host_ns, device_ns, metrics }
}
