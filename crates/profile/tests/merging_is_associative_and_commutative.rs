use kokkoscope_common::FrameType;
use kokkoscope_profile::formats::{dat, file, sheet::Sheet};
use kokkoscope_profile::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// (parent choice, kind, name, nanoseconds, bytes). Small times keep the squares exact.
type Call = (usize, usize, usize, u64, u64);

fn calls() -> impl Strategy<Value = Vec<Call>> {
    prop::collection::vec((0..8_usize, 0..3_usize, 0..3_usize, 0..5_u64, 0..4_u64), 0..12)
}

fn slice(from: u64, ns: u64) -> Slice {
    [from, from + ns, 1, ns, ns, ns, 0].into()
}

fn process(rank: u32, calls: &[Call]) -> Profile {
    let mut profile = Profile { wall: Stats::of(calls.len() as u64), ..Profile::default() };
    profile.run =
        Run { ranks: RankSet::one(rank), pid: 100 - rank, end_unix_ns: rank.into(), ..Run::default() };
    let (mut tree, mut added) = (TreeBuilder::default(), Vec::new());
    let size = Metric::new("size", "size", Unit::Bytes, Combine::Sum, Combine::Sum);
    let most = Metric::new("most", "most", Unit::Count, Combine::Max, Combine::Max);
    profile.metrics = [most, size]
        .into_iter()
        .skip(calls.len() % 2)
        .map(|it| Metric { total: rank.into(), ..it })
        .collect();
    tree.metrics = profile.metrics.clone();
    for &(parent, kind, name, ns, bytes) in calls {
        let kind = [FrameType::Region, FrameType::For, FrameType::Copy][kind];
        let mut node = Node { host: Stats::of(ns), ..Node::new(None, kind, format!("frame \"{name}\"\n")) };
        (node.history, node.stack) = (History(vec![slice(bytes, ns)]), Some(ns));
        node.device = (bytes == 1).then(|| Stats::of(ns + 1));
        node.transfer = (kind == FrameType::Copy).then(|| {
            Box::new(Transfer { to: "Cuda".into(), from: "Host".into(), bytes, ..Transfer::default() })
        });
        for metric in &profile.metrics {
            metric.add(&mut node.metrics, bytes, Combine::Sum);
        }
        added.push(tree.add(added.get(parent).copied(), &node));
    }
    let (nodes, new_index) = tree.finish();
    profile.nodes = nodes;
    if let (Some(&(_, _, name, ns, bytes)), Some(&last)) = (calls.last(), added.last()) {
        let (node, label, peak) =
            (Some(new_index[last as usize]), format!("view {name}"), Peak { bytes, rank });
        let alive = vec![Alive { node, label: label.clone(), bytes, count: 1 }];
        profile.spaces.push(SpaceMemory { name: "Host".into(), peak, alive, ..SpaceMemory::default() });
        profile.pools.extend(profile.spaces.iter().filter(|_| ns > 1).cloned());
        profile.allocations.push(AllocationSite {
            node,
            label: label.clone(),
            space: "Host".into(),
            count: 1,
            bytes,
            live: vec![(ns, bytes)],
            ..AllocationSite::default()
        });
        let (host, history) = (Stats::of(ns), History(vec![slice(bytes, ns)]));
        profile.sections.push(Section { name: label.clone(), host, history: history.clone() });
        profile.gaps.push(Gap { after: node, after_stack: Some(ns), host, history, ..Gap::default() });
        profile.metadata.insert("key".into(), label);
        profile.process_peak = peak;
        profile.partial = (ns == 0).then(|| Partial { rank, cause: "SIGTERM".into(), ..Partial::default() });
    }
    profile
}

fn merge(a: &Profile, b: &Profile) -> Profile {
    [a.clone(), b.clone()].into_iter().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn order_and_grouping_do_not_matter(a in calls(), b in calls(), c in calls()) {
        let (a, b, c) = (process(0, &a), process(1, &b), process(2, &c));
        prop_assert_eq!(merge(&a, &b), merge(&b, &a));
        prop_assert_eq!(merge(&merge(&a, &b), &c), merge(&a, &merge(&b, &c)));
        prop_assert_eq!(merge(&merge(&c, &a), &b), [a, b, c].into_iter().collect());
    }

    #[test]
    fn one_profile_merges_to_itself(a in calls()) {
        let a = process(3, &a);
        prop_assert_eq!(Profile::from_iter([a.clone()]), a);
    }

    #[test]
    fn a_file_reads_back_whole_and_no_part_of_it_reads(a in calls(), b in calls(), cut in 0.0..1.0) {
        let merged = merge(&process(0, &a), &process(1, &b));
        let bytes = file::to_bytes(&merged);
        prop_assert_eq!(file::read(&bytes), Ok(merged));
        prop_assert!(file::read(&bytes[..(cut * bytes.len() as f64) as usize]).is_err());
    }

    #[test]
    fn a_dat_file_keeps_every_kernel_call(a in calls()) {
        let (profile, mut bytes) = (process(0, &a), Vec::new());
        dat::write(&Sheet::of(&profile), &mut bytes).unwrap();
        let launches = |profile| Tree::new(profile).subtree(None).kernel_calls;
        let read = dat::read(&bytes).unwrap();
        prop_assert_eq!(launches(&read), launches(&profile));
    }
}

#[test]
fn ranks_of_one_and_three_seconds_are_half_out_of_balance_and_an_absent_frame_counts_as_zero() {
    let merged = merge(&process(0, &[(9, 0, 0, 1, 0)]), &process(1, &[(9, 0, 0, 3, 0), (9, 0, 1, 4, 0)]));
    let [shared, lonely] = &merged.nodes[..] else { panic!("two nodes expected") };
    assert_eq!(merged.imbalance(&shared.host), 0.5);
    assert_eq!(merged.spread(&shared.host), Spread { present: 2, min_ns: 1, max_ns: 3, slowest: 1 });
    assert_eq!(merged.spread(&lonely.host), Spread { present: 1, min_ns: 0, max_ns: 4, slowest: 1 });
}
