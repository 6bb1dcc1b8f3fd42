//! The rules without the guard, against a model of Kokkos's DualView.

use super::CheckerTool;
use crate::tracker::{BySide, HEADER_BYTES, Side};
use Side::{Device, Host};
use kokkoscope_common::testing::{Driver, ViewData};
use kokkoscope_findings::File;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const BYTES: u64 = 4096;

/// The model sends the events that Kokkos would, and keeps its two flags.
struct DualView<'a> {
    run: &'a Driver<CheckerTool>,
    labels: BySide<String>,
    start: usize,
    flags: BySide<u32>,
}

impl<'a> DualView<'a> {
    fn new(run: &'a Driver<CheckerTool>, label: &str, number: usize) -> Self {
        let labels = BySide([format!("{label}_mirror"), label.into()]);
        let view = Self { run, labels, start: (number + 1) << 20, flags: BySide::default() };
        run.allocate(("Host", "DualView::modified_flags", view.start), 8);
        run.allocate(view.at(Device, 0), BYTES);
        run.allocate(view.at(Host, 0), BYTES);
        view
    }

    fn at(&self, side: Side, offset: usize) -> ViewData<'_> {
        (
            ["Host", "Cuda"][side as usize],
            &self.labels[side],
            self.start + ((side as usize + 1) << 16) + offset,
        )
    }

    fn needs_sync(&self, side: Side) -> bool {
        self.flags[side.other()] > self.flags[side]
    }

    fn modify(&mut self, side: Side) {
        self.flags[side] = self.flags[Host].max(self.flags[Device]) + 1;
        self.run.dual_view_modify(self.at(side, 0));
    }

    fn sync(&mut self, side: Side) {
        if self.needs_sync(side) {
            self.copy_by_hand(side);
            self.run.dual_view_sync(self.at(side, 0));
            self.flags = BySide::default();
        }
    }

    fn copy_by_hand(&self, to: Side) {
        self.run.copy(self.at(to, HEADER_BYTES), self.at(to.other(), HEADER_BYTES), BYTES);
    }

    fn read(&self, side: Side) {
        self.run.copy(("Host", "output", 0x1000), self.at(side, HEADER_BYTES), BYTES);
    }
}

fn findings(run: &Driver<CheckerTool>) -> File {
    run.tool().0.as_ref().unwrap().gather(None)
}

/// The rules that a program with one DualView breaks.
fn broken_rules(program: impl FnOnce(&mut DualView<'_>)) -> Vec<String> {
    let run = Driver::<CheckerTool>::start();
    program(&mut DualView::new(&run, "density", 0));
    findings(&run).list.findings.into_iter().map(|finding| finding.rule).collect()
}

#[test]
fn a_stale_read_names_the_view_the_region_and_the_call_to_add() {
    let run = Driver::<CheckerTool>::start();
    let mut view = DualView::new(&run, "density", 0);
    view.modify(Device);
    run.region("output", || view.read(Host));
    let [finding] = &findings(&run).list.findings[..] else { panic!("not one finding") };
    assert_eq!((&*finding.rule, &*finding.label), ("stale-read", "density"));
    assert_eq!(finding.locations[0].region.as_deref(), Some("output"));
    assert_eq!(finding.fix, "call sync_host() before the copy");
}

#[test]
fn a_sync_or_a_whole_copy_by_hand_makes_the_read_right() {
    let rules = broken_rules(|it| {
        it.modify(Device);
        it.sync(Host);
        it.read(Host);
    });
    assert_eq!(rules, [""; 0]);
    let rules = broken_rules(|it| {
        it.modify(Device);
        it.copy_by_hand(Host);
        it.read(Host);
    });
    assert_eq!(rules, [""; 0]);
}

#[test]
fn marking_both_sides_discards_an_update() {
    let rules = broken_rules(|it| {
        it.modify(Device);
        it.modify(Host);
    });
    assert_eq!(rules, ["discarded-update"]);
}

#[test]
fn four_syncs_each_way_are_ping_pong_and_three_are_not() {
    let rules_after = |syncs| {
        let sides = Side::BOTH.into_iter().cycle().take(syncs);
        broken_rules(|it| {
            for side in sides {
                it.modify(side);
                it.sync(side.other());
            }
        })
    };
    assert_eq!((rules_after(6), rules_after(8)), (vec![], vec!["ping-pong".into()]));
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_counts_are_those_that_kokkos_s_flags_give(calls: Vec<(u8, u8, bool)>) {
        let run = Driver::<CheckerTool>::start();
        let mut views = Vec::from_iter((0..).zip(["x", "x", "y"]).map(|(at, label)| DualView::new(&run, label, at)));
        let mut expected = [0; 3];
        for (call, view, on_device) in calls {
            let (view, side) = (&mut views[usize::from(view % 3)], Side::BOTH[usize::from(on_device)]);
            expected[usize::from(call % 3)] += u64::from(view.needs_sync(side));
            match call % 3 {
                0 => view.read(side),
                1 => view.modify(side),
                _ => view.sync(side),
            }
        }
        let file = findings(&run);
        let all = || file.list.findings.iter().flat_map(|cause| [cause].into_iter().chain(&cause.consequences));
        let count = |rule| all().filter(|it| it.rule == rule).map(|it| it.count).sum::<u64>();
        let syncs = file.views.iter().map(|it| it.syncs.to_host.syncs + it.syncs.to_device.syncs).sum();
        prop_assert_eq!([count("stale-read"), count("discarded-update"), syncs], expected);
    }
}
