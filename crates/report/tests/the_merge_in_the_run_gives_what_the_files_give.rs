//! Ranks whose loops start at different times give one report, from their files or from one merged file.

use kokkoscope_common::FrameType;
use kokkoscope_profile::formats::file;
use kokkoscope_profile::{Gap, History, Node, Profile, RankSet, Run, Stats};
use kokkoscope_report::formats::json;
use kokkoscope_report::{Analysis, Inputs, Scope, Selection};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use std::fs;
use std::path::Path;

/// The microseconds of a rank's set-up, of its kernel and of its wait in each step, and of its wind-down.
type Pace = [u64; 4];

fn pace() -> impl Strategy<Value = Pace> {
    [1..200_000_u64, 1000..4000, 1..2000, 1..50_000]
}

fn process(rank: u32, size: u32, steps: u64, [set_up, work, wait, wind_down]: Pace) -> Profile {
    let frames = [(FrameType::For, "read"), (FrameType::For, "work"), (FrameType::Mpi, "MPI_Wait")];
    let mut nodes = frames.map(|(kind, name)| Node::new(None, kind, name.into()));
    let (mut gap, mut now) = (Gap { after: Some(2), ..Gap::default() }, 0);
    let mut spend = |stats: &mut Stats, history: &mut History, microseconds: u64| {
        let ns = 1000 * microseconds;
        stats.add(&Stats::of(ns));
        history.0.push([now, now + ns, 1, ns, ns, ns, 0].into());
        now += ns;
    };
    for (at, time) in [(0, set_up)].into_iter().chain((0..steps).flat_map(|_| [(1, work), (2, wait)])) {
        spend(&mut nodes[at].host, &mut nodes[at].history, time);
    }
    spend(&mut gap.host, &mut gap.history, wind_down);
    nodes.iter_mut().for_each(|node| _ = node.history.thin(History::MOST));
    let run =
        Run { ranks: RankSet::one(rank), size: Some(size), pid: rank, end_unix_ns: now, ..Run::default() };
    Profile { run, wall: Stats::of(now), nodes: nodes.into(), gaps: vec![gap], ..Profile::default() }
}

/// Merges as over MPI: up a binomial tree, with each message in the format of the file.
fn reduce(ranks: &[Profile]) -> Profile {
    let children = (0..).map(|bit| 1 << bit).take_while(|&child| child < ranks.len());
    let message = |child: usize| file::to_bytes(&reduce(&ranks[child..ranks.len().min(2 * child)]));
    [ranks[0].clone()].into_iter().chain(children.map(|child| file::read(&message(child)).unwrap())).collect()
}

/// Returns the JSON report of these profiles, read from files. Each test has a `name` of its own.
fn report(name: &str, profiles: &[Profile], scope: &Scope) -> Value {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    let save = |profile: &Profile| {
        let path = folder.join(format!("{}{}", profile.run.pid, file::ENDING));
        file::write(profile, &mut fs::File::create(&path).unwrap()).unwrap();
        path
    };
    let inputs = Inputs::find(&Vec::from_iter(profiles.iter().map(save))).unwrap();
    let mut text = Vec::new();
    json::write(&Analysis::new(&inputs.report(Selection::Only, scope).unwrap()), &mut text).unwrap();
    serde_json::from_slice(&text).unwrap()
}

fn job(steps: u64, paces: &[Pace]) -> Vec<Profile> {
    (0..).zip(paces).map(|(rank, &pace)| process(rank, paces.len() as u32, steps, pace)).collect()
}

/// Returns the time in kernels, in MPI and in gaps, as shares of the wall time.
fn shares(report: &Value) -> [f64; 3] {
    let ns = |row: &Value| row["total_ns"].as_f64().unwrap();
    let sum = |key| report["analysis"][key].as_array().unwrap().iter().map(ns).sum::<f64>();
    ["kernels", "mpi", "gaps"].map(|key| sum(key) / ns(&report["wall"]))
}

fn is_close(files: &Value, merged: &Value) -> bool {
    shares(files).iter().zip(shares(merged)).all(|(files, merged)| (files - merged).abs() < 0.03)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_run_and_its_loop_are_the_same(steps in 20..300_u64, paces in prop::collection::vec(pace(), 2..8)) {
        let ranks = job(steps, &paces);
        for is_loop in [false, true] {
            let scope = Scope { is_loop, ..Scope::default() };
            let [files, merged] = [&ranks[..], &[reduce(&ranks)]].map(|profiles| report("loop", profiles, &scope));
            prop_assert_eq!(&files["analysis"], &merged["analysis"]);
            prop_assert_eq!(&merged["analysis"]["loop"]["steps"], steps);
            prop_assert!((shares(&merged).iter().sum::<f64>() - 1.0).abs() < 0.001);
        }
    }

    #[test]
    fn a_window_is_the_same_but_for_its_edges(paces in prop::collection::vec(pace(), 2..8), from in 0..200_000_000_u64) {
        let (ranks, scope) = (job(200, &paces), Scope { window: Some(from..from + 300_000_000), ..Scope::default() });
        let [files, merged] = [&ranks[..], &[reduce(&ranks)]].map(|profiles| report("window", profiles, &scope));
        prop_assert_eq!(&files["wall"]["total_ns"], &merged["wall"]["total_ns"]);
        prop_assert!(is_close(&files, &merged), "{:?} {:?}", shares(&files), shares(&merged));
    }
}

#[test]
fn many_merges_do_not_blur_a_window() {
    let paces: Vec<_> =
        (0..300).map(|rank| [1 + rank * 7919 % 200_000, 1000 + rank * 31 % 3000, 500, 9000]).collect();
    let (ranks, scope) =
        (job(200, &paces), Scope { window: Some(50_000_000..250_000_000), ..Scope::default() });
    let files = report("many", &ranks, &scope);
    for merged in [reduce(&ranks), Profile::from_iter(ranks)] {
        let merged = report("many", &[merged], &scope);
        assert!(is_close(&files, &merged), "{:?} {:?}", shares(&files), shares(&merged));
    }
}
