//! `h100_mixed.tsv` is what `examples/capture.rs` logged for `gpu_work mixed 8` (tests/gpu/programs)
//! on an H100 with CUPTI 13.0. That program's kernels spin for known times.

use kokkoscope_gpu::{BusyTime, Join, Operation, OperationKind};
use std::collections::BTreeMap;

const ROUNDS: u64 = 8;

fn parse(fields: &[&str]) -> Operation<()> {
    let &[kind, correlation, in_graph, stream, start, end] = fields else { panic!("{fields:?}") };
    Operation {
        name: (),
        kind: match kind {
            "Kernel" => OperationKind::Kernel,
            "Copy" => OperationKind::Copy,
            _ => OperationKind::Fill,
        },
        in_graph: in_graph == "true",
        device: 0,
        stream: stream.parse().unwrap(),
        correlation: correlation.parse().unwrap(),
        start_unix_ns: start.parse().unwrap(),
        end_unix_ns: end.parse().unwrap(),
        bytes: 0,
        is_pageable: false,
        shape: Default::default(),
    }
}

type Joined = Vec<(Option<&'static str>, Operation<()>)>;

/// All launches of the log come before its records, so those may be reordered.
fn join(reorder: fn(&mut Vec<Operation<()>>)) -> Joined {
    let (mut join, mut records) = (Join::default(), Vec::new());
    for line in include_str!("h100_mixed.tsv").lines() {
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["launch", correlation, label] => join.launched(correlation.parse().unwrap(), label),
            ref fields => records.push(parse(fields)),
        }
    }
    reorder(&mut records);
    records.into_iter().map(|record| (join.completed(&record), record)).collect()
}

#[test]
fn every_kernel_gets_its_label_and_its_known_time_in_any_order_of_records() {
    for joined in [join(|_| {}), join(|records| records.reverse())] {
        let mut kernels = BTreeMap::<_, (u64, u64)>::new();
        for (label, record) in joined {
            let label = label.expect("every record has a launch");
            if record.kind == OperationKind::Kernel {
                let (count, ns) = kernels.entry((label, record.in_graph)).or_default();
                (*count, *ns) = (*count + 1, *ns + record.duration_ns());
            }
        }
        let expected = [
            (("left", false), 1, 200),
            (("right", false), 1, 300),
            (("three in one", false), 3, 50),
            (("-", false), 1, 70),
            (("-", true), 2, 40),
        ];
        for (key, per_round, micros) in expected {
            let (count, ns) = kernels.remove(&key).unwrap();
            assert_eq!(count, per_round * ROUNDS, "{key:?}");
            assert!((micros * 1000..micros * 1000 + 2000).contains(&(ns / count)), "{key:?}: {ns} ns");
        }
        assert_eq!(kernels.into_keys().collect::<Vec<_>>(), [("warm up", false)]);
    }
}

#[test]
fn two_streams_at_once_count_as_busy_once() {
    let (mut busy, mut sum_ns) = (BusyTime::default(), 0);
    for (_, record) in join(|_| {}) {
        busy.add(record.start_unix_ns, record.end_unix_ns);
        sum_ns += record.duration_ns();
    }
    let overlap_ns = (sum_ns - busy.total_ns()) / ROUNDS;
    assert!((180_000..202_000).contains(&overlap_ns), "\"left\" runs beside \"right\": {overlap_ns} ns");
}

#[test]
fn launches_without_records_age_out_and_recent_ones_stay() {
    let mut join = Join::default();
    for correlation in 0..1_000_000 {
        join.launched(correlation, correlation);
    }
    let kernel = |correlation: u32| parse(&["Kernel", &correlation.to_string(), "false", "1", "1", "2"]);
    assert!(join.kept() <= 1 << 17);
    assert_eq!((join.completed(&kernel(5)), join.completed(&kernel(940_000))), (None, Some(940_000)));
}
