use kokkoscope_common::FrameType;
use kokkoscope_profile::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// One kernel, with a pause and a length for each call, and at most `most` slices.
fn run(calls: &[(u64, u64)], most: usize) -> Profile {
    let (mut node, mut now) = (Node::new(None, FrameType::For, "work".into()), 0);
    for &(pause, ns) in calls {
        node.history.0.push([now + pause, now + pause + ns, 1, ns, ns, ns, 0].into());
        node.host.add(&Stats::of(ns));
        now += pause + ns;
    }
    node.history.thin(most);
    Profile { wall: Stats::of(now), nodes: vec![node], ..Profile::default() }
}

fn total_ns(profile: &Profile) -> u64 {
    profile.nodes.first().map_or(0, |node| node.host.total_ns)
}

fn calls() -> impl Strategy<Value = Vec<(u64, u64)>> {
    prop::collection::vec((0..1000_u64, 1..1000_u64), 1..300)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn thinning_keeps_the_sums_and_the_first_call(calls in calls(), most in 4..40_usize) {
        let [thin, whole] = [most, usize::MAX].map(|most| run(&calls, most).nodes.remove(0).history);
        prop_assert!(thin.0.len() <= most);
        prop_assert_eq!((thin.sum(), thin.0[0]), (whole.sum(), whole.0[0]));
    }

    #[test]
    fn two_halves_make_the_whole(calls in calls(), most in 4..40_usize, cut in 0.0..1.0) {
        let whole = run(&calls, most);
        let cut = (cut * whole.wall.total_ns as f64) as u64;
        let (early, late) = (whole.within(0..cut), whole.within(cut..u64::MAX));
        prop_assert!((total_ns(&early) + total_ns(&late)).abs_diff(total_ns(&whole)) <= 1);
        prop_assert_eq!(early.wall.total_ns + late.wall.total_ns, whole.wall.total_ns);
        prop_assert_eq!(whole.within(0..u64::MAX).nodes, whole.nodes);
    }

    #[test]
    fn a_window_is_exact_where_no_calls_were_joined(calls in calls(), from in 0..99_999_u64, length in 1..99_999_u64) {
        let whole = run(&calls, usize::MAX);
        let overlap = |it: &Slice| it.to.min(from + length).saturating_sub(it.from.max(from));
        let expected: u64 = whole.nodes[0].history.0.iter().map(overlap).sum();
        prop_assert_eq!(total_ns(&whole.within(from..from + length)), expected);
    }
}
