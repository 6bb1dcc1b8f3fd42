//! Whatever a file holds, the readers refuse it or every format can be written from it.

use kokkoscope_common::{FrameType, SyncReason};
use kokkoscope_profile::formats::{dat, file, sheet::Sheet, timer_json::TimerJson};
use kokkoscope_profile::traffic::*;
use kokkoscope_profile::{
    Alive, AllocationSite, Caller, Combine, DeviceUse, Gap, Group, History, Layout, MatchedCalls, Metric,
    Node, Partial, Peak, Placement, Profile, RankSet, Run, Slice, SpaceMemory, Spread, Stats, Transfer, Unit,
};
use kokkoscope_report::formats::{csv, folded, hatchet, html, json, text};
use kokkoscope_report::terminal::{Screen, shorten};
use kokkoscope_report::{Analysis, Comparison, Execution, Report, Scaling, Threshold};
use proptest::collection::vec;
use proptest::option::of as maybe;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use unicode_width::UnicodeWidthStr;

const WIDTH: usize = 72;

fn number() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), 0..2000_u64, 0..10_000_000_000_u64, Just(u64::MAX)]
}

fn label() -> impl Strategy<Value = String> {
    let parts = [
        "a",
        "<",
        ">",
        "(",
        ")",
        " ",
        "核",
        "\x1b[2J",
        "\n",
        ";",
        "=",
        "\"",
        "</script>",
        "Kokkos::",
        "\u{301}",
    ];
    vec(select(parts.to_vec()), 0..40).prop_map(|parts| parts.concat())
}

fn stats() -> impl Strategy<Value = Stats> {
    ([number(), number(), number()], maybe(any::<u32>())).prop_map(|([calls, total_ns, max_ns], present)| {
        let ranks = present.map(|present| Spread { present, min_ns: total_ns, max_ns, slowest: present });
        Stats { calls, total_ns, min_ns: 0, max_ns, squares: 0.0, ranks }
    })
}

/// Makes calls at a steady pace, or slices of any numbers.
fn history() -> impl Strategy<Value = History> {
    let steady = (0..9_u64, 0..30_u64, 1..4_u64).prop_map(|(start, slices, calls)| {
        (start..start + slices).map(|at| [100 * at, 100 * at + 90, calls, 60, 10, 30, 8]).collect()
    });
    let slices = prop_oneof![steady, vec(proptest::array::uniform7(number()), 0..9)];
    slices.prop_map(|slices| History(slices.into_iter().map(Slice::from).collect()))
}

type NodeParts = (Index, FrameType, String, (Stats, History), Option<Stats>);

fn nodes() -> impl Strategy<Value = Vec<Node>> {
    use FrameType::*;
    let kind = select(vec![For, Reduce, Region, Region, Copy, Fence, Device, Mpi]);
    vec((any::<Index>(), kind, label(), (stats(), history()), maybe(stats())), 0..12).prop_map(|parts| {
        let node = |(at, (parent, kind, name, (host, history), device)): (usize, NodeParts)| Node {
            metrics: [("size".into(), host.min_ns)].into(),
            metric_histories: [("size".into(), history.clone())].into(),
            parent: parent.index(at + 1).checked_sub(1).map(|parent| parent as u32),
            transfer: (kind == Copy).then(|| {
                Box::new(Transfer {
                    to: "Host".into(),
                    from: name.clone(),
                    bytes: host.max_ns,
                    ..Transfer::default()
                })
            }),
            reason: (kind == Fence).then_some(SyncReason::Global),
            callers: vec![Caller {
                stack: 1,
                total_ns: host.max_ns,
                samples: host.calls,
                history: history.clone(),
            }],
            matched: (kind == Mpi).then(|| {
                let calls =
                    history.0.iter().map(|it| [it.calls, it.to, it.total, it.min, it.bytes % 9].into());
                Box::new(MatchedCalls {
                    count: host.calls,
                    ranks: host.max_ns as u32,
                    calls: calls.collect(),
                })
            }),
            kind,
            name,
            host,
            device,
            stack: None,
            device_history: history.clone(),
            history,
        };
        parts.into_iter().enumerate().map(node).collect()
    })
}

/// Makes traffic for the kernel that has this name.
fn traffic(kernel: String) -> impl Strategy<Value = Traffic> {
    let site = (any::<[u8; 4]>(), proptest::array::uniform6(number()), vec(number(), 0..9), label());
    vec(site, 0..6).prop_map(move |sites| {
        let mut traffic = Traffic::default();
        for (
            [a, b, c, d],
            [requests, lanes, sectors, asked_bytes, moved_bytes, needed_bytes],
            extents,
            view,
        ) in sites
        {
            let coverage =
                [Coverage::Little, Coverage::ByEachThread, Coverage::ByThreads][usize::from(d % 3)];
            let patterns = [
                Pattern::Across { index: b, contiguous: c % 3, rank: d, coverage },
                Pattern::Structs { bytes: lanes },
                Pattern::Stride { elements: lanes },
                Pattern::Piled { addresses: lanes },
                Pattern::Indirect { has_components_apart: true },
            ];
            let policies = [
                Policy::Range,
                Policy::MDRange { iterates_left: b < 128, tile: extents.clone(), is_default_tile: c < 128 },
                Policy::Teams { threads: c.into(), lanes: (d % 4).into() },
            ];
            traffic.accesses.push(AccessSite {
                kernel: kernel.clone(),
                policy: policies[usize::from(b % 3)].clone(),
                extents,
                view: view.clone(),
                dimensions: c,
                operation: Operation::Load,
                pattern: patterns[usize::from(a % 5)],
                nest: (a < 128).then_some(NestedLoop { over: Sharers::Lanes, length: sectors }),
                stack: Some(lanes),
                counts: Counts { requests, lanes, sectors, asked_bytes, moved_bytes, needed_bytes },
            });
            let [all, unchanged, unread] =
                [requests, lanes, sectors].map(|count| Copies { count, bytes: moved_bytes });
            traffic.copies.push(CopySite {
                to: view.clone(),
                from: view,
                stack: None,
                all,
                unchanged,
                unread,
            });
            traffic.fences.push(FenceSite { stack: None, calls: requests, idle: lanes, early: sectors });
        }
        traffic
    })
}

fn profile() -> impl Strategy<Value = Profile> {
    timed_profile().prop_flat_map(|profile| {
        let kernel = profile.nodes.iter().find(|node| node.kind.is_kernel()).map(|node| node.name.clone());
        proptest::option::weighted(0.3, traffic(kernel.unwrap_or_default()))
            .prop_map(move |traffic| Profile { traffic, ..profile.clone() })
    })
}

fn timed_profile() -> impl Strategy<Value = Profile> {
    let rank = || select(vec![0, 1, 7, u32::MAX]);
    let parts = (nodes(), stats(), label(), [number(), number()], (rank(), maybe(rank())), any::<bool>());
    parts.prop_map(|(nodes, wall, label, [bytes, count], (rank, size), is_on_gpu)| {
        let node = (!nodes.is_empty()).then_some(0);
        let history = nodes.last().map(|node| node.history.clone()).unwrap_or_default();
        let gap = Gap { after: node, before: node, host: wall, history: history.clone(), ..Gap::default() };
        let alive = vec![Alive { node, label: label.clone(), bytes, count }];
        Profile {
            metrics: vec![Metric {
                title: label.clone().into(),
                total: bytes,
                group: [Layout::Columns, Layout::Parts, Layout::Totals]
                    .get(count as usize % 4)
                    .map(|&layout| Group { title: label.clone().into(), layout, position: 0 }),
                ..Metric::new("size", "", Unit::Bytes, Combine::Sum, Combine::Max)
            }],
            run: Run { program: label.clone(), ranks: RankSet::one(rank), size, ..Run::default() },
            partial: size.map(|_| Partial {
                rank,
                cause: label.clone(),
                open: vec![label.clone()],
                ..Partial::default()
            }),
            device: is_on_gpu.then_some(DeviceUse { busy_ns: bytes, idle_ns: count, dropped_records: count }),
            spaces: vec![SpaceMemory {
                name: label.clone(),
                peak: Peak { bytes, rank },
                alive,
                ..SpaceMemory::default()
            }],
            placements: vec![Placement {
                rank,
                host: label.clone(),
                threads: rank,
                cores: RankSet::one(rank),
                gpus: vec![label.clone()],
                wall_ns: bytes,
                cpu_ns: count,
                core_wait_ns: count,
                page_faults: count,
            }],
            resident: history.0.iter().map(|slice| (slice.from, slice.bytes)).collect(),
            left_open: nodes.iter().take(count as usize % 3).map(|node| (node.name.clone(), bytes)).collect(),
            allocations: vec![AllocationSite {
                node,
                label,
                space: "Host".into(),
                count: bytes,
                bytes: count,
                empty: count,
                stack: Some(count),
                other_stacks: [bytes].into(),
                history: history.clone(),
                live: history.0.iter().map(|slice| (slice.from, slice.to)).collect(),
            }],
            gaps: vec![gap],
            nodes,
            wall,
            ..Profile::default()
        }
    })
}

/// Writes every format, and checks what must hold for any content. Returns the text.
fn write_all(profile: Profile) -> String {
    let _ = TimerJson { sheet: &Sheet::of(&profile), profile: None }.to_string();
    let (twice, report) =
        (Report::from(Profile::from_iter([profile.clone(), profile.clone()])), Report::from(profile));
    let (analysis, twice) = (Analysis::new(&report), Analysis::new(&twice));
    let [csv, folded, hatchet, html, json] =
        [csv::write, folded::write, hatchet::write, html::write, json::write].map(|write| {
            let mut out = Vec::new();
            write(&analysis, &mut out).unwrap();
            String::from_utf8(out).unwrap()
        });
    assert_eq!(csv.lines().count(), report.profile.nodes.len() + 2);
    assert!(folded.lines().all(|line| line.rsplit(' ').next().unwrap().parse::<u64>().is_ok()));
    serde_json::from_str::<serde_json::Value>(&hatchet).unwrap();
    assert_eq!(html.matches("</script").count(), 2);
    assert_eq!(file::read(json.as_bytes()).unwrap().nodes.len(), report.profile.nodes.len());

    let mut screen = Screen::new(WIDTH, false);
    text::write(&analysis, 20, &mut screen);
    text::write_summary(&twice, &mut screen);
    let threshold = Some(Threshold { percent: 5.0, includes_memory: true });
    let all = [analysis, twice].map(|run| Execution { runs: vec![run], elapsed: None });
    let mut documents =
        Vec::from([&all[..1], &all].map(|old| Comparison::new(old, &all[1..], threshold).document(20)));
    let sizes = all.map(|execution| (String::new(), execution.runs));
    documents.extend(Scaling::new(&sizes, false).map(|scaling| scaling.document(20)));
    for document in documents {
        document.write_text(&mut screen);
        let mut page = Vec::new();
        document.write_html(&mut page).unwrap();
        assert_eq!(String::from_utf8(page).unwrap().matches("</script").count(), 2);
    }
    assert!(!screen.text().contains(|c: char| c.is_control() && c != '\n'));
    screen.text().into()
}

fn damage(mut bytes: Vec<u8>, edits: &[(Index, u8)]) -> Vec<u8> {
    for (at, byte) in edits {
        *at.get_mut(&mut bytes) = *byte;
    }
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_numbers_and_labels_make_a_report(profile in profile()) {
        prop_assert_eq!(&file::read(&file::to_bytes(&profile)).unwrap(), &profile);
        let text = write_all(profile);
        prop_assert!(!text.contains("NaN") && !text.contains("inf"), "{}", text);
    }

    #[test]
    fn any_window_or_region_makes_a_report(profile in profile(), from in number(), to in number(), region: Index) {
        let name = profile.nodes.get(region.index(12)).map(|node| node.name.clone()).unwrap_or_default();
        let text = write_all(profile.within(from..to)) + &write_all(profile.inside(&name).within(from..to));
        prop_assert!(!text.contains("NaN") && !text.contains("inf"), "{}", text);
    }

    #[test]
    fn a_cut_profile_file_is_called_truncated(profile in profile(), cut: Index) {
        let bytes = file::to_bytes(&profile);
        let error = file::read(&bytes[..cut.index(bytes.len() - 1) + 1]).unwrap_err();
        prop_assert!(error.starts_with("is truncated"), "{}", error);
    }

    #[test]
    fn a_profile_file_with_other_digits_is_refused_or_reported(profile in profile(), edits in vec((any::<Index>(), b'0'..=b'9'), 1..9)) {
        let mut bytes = file::to_bytes(&profile);
        let digits: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
        edits.iter().for_each(|(at, digit)| bytes[*at.get(&digits)] = *digit);
        file::read(&bytes).map(write_all).ok();
    }

    #[test]
    fn damaged_bytes_are_refused_or_reported(profile in profile(), edits in vec(any::<(Index, u8)>(), 0..3), cut: Index) {
        file::read(&damage(file::to_bytes(&profile), &edits)).map(write_all).ok();
        let mut bytes = Vec::new();
        dat::write(&Sheet::of(&profile), &mut bytes).unwrap();
        dat::read(&bytes[..cut.index(bytes.len())]).map(write_all).ok();
        dat::read(&damage(bytes, &edits)).map(write_all).ok();
    }

    #[test]
    fn a_shortened_name_fits(name in label(), width in 1..90_usize) {
        prop_assert!(shorten(&name, width).width() <= width);
    }
}
