//! The recorder, driven without Kokkos and compared with plain sums over the same events.

use kokkoscope_common::testing::Driver;
use kokkoscope_common::{DeviceId, Event, FrameType, Label, Occasion, Output, Setting, Startup};
use kokkoscope_profile::{Node, Profile, formats::file};
use kokkoscope_recorder::{PROFILE, ProfileView, Recording};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeMap;

struct AsJson;

impl ProfileView for AsJson {
    const NAME: &str = "as-json";
    const ABOUT: &str = "";
    const SETTINGS: &[Setting] = &[];

    fn start(_: &Startup) -> Self {
        Self
    }

    fn write_files(&self, profile: &Profile, out: &Output) -> std::io::Result<bool> {
        out.write_file("result", |writer| file::write(profile, writer)).map(|_| true)
    }

    fn text(&self, _: &Profile, _: &Output) -> String {
        unreachable!("the file takes its place")
    }
}

type Run = Driver<Recording<AsJson>>;

fn profile(run: &Run, occasion: Occasion) -> Profile {
    run.report_on(occasion);
    file::read(run.file("result").unwrap().as_bytes()).unwrap()
}

fn by_path(profile: &Profile, value: impl Fn(&Node) -> u64) -> BTreeMap<String, u64> {
    (0..).zip(&profile.nodes).map(|(at, node)| (profile.path(Some(at)).join("/"), value(node))).collect()
}

fn calls(profile: &Profile) -> Vec<String> {
    by_path(profile, Node::calls).iter().map(|(path, calls)| format!("{calls} {path}")).collect()
}

fn allocated(node: &Node) -> u64 {
    node.metrics.get("allocated_bytes").copied().unwrap_or(0)
}

#[test]
fn threads_join_into_one_tree() {
    let run = Run::start();
    std::thread::scope(|scope| {
        [(); 4].map(|()| _ = scope.spawn(|| run.region("task", || run.kernel("dot"))))
    });
    assert_eq!(calls(&profile(&run, Occasion::Finalize)), ["4 task", "4 task/dot"]);
}

#[test]
fn a_snapshot_counts_open_frames_and_leaves_them_open() {
    let run = Run::start();
    run.region("solve", || {
        let snapshot = profile(&run, Occasion::Snapshot);
        assert_eq!(
            (snapshot.open_frames(), calls(&snapshot)),
            (&["solve".into()][..], vec!["1 solve".into()])
        );
        run.kernel("dot");
    });
    assert_eq!(calls(&profile(&run, Occasion::Finalize)), ["1 solve", "1 solve/dot"]);
}

#[test]
fn what_follows_a_thrown_launch_is_not_inside_it() {
    let run = Run::start();
    run.region("try", || _ = run.begin_kernel(FrameType::For, "thrown", DeviceId(1)));
    run.kernel("solve");
    assert_eq!(calls(&profile(&run, Occasion::Finalize)), ["1 solve", "1 try", "1 try/thrown"]);
}

#[test]
fn a_copy_keeps_its_labels_as_data() {
    let run = Run::start();
    run.copy(("Cuda", "a\"=\"b", 16), ("Host", "c\" (d", 32), 8);
    let copy = profile(&run, Occasion::Finalize).nodes.remove(0).transfer.unwrap();
    assert_eq!([copy.to, copy.to_label, copy.from, copy.from_label], ["Cuda", "a\"=\"b", "Host", "c\" (d"]);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_path_has_its_calls_its_bytes_and_room_for_its_children(steps: Vec<(u8, u8)>) {
        let (run, mut path) = (Run::start(), Vec::new());
        let (mut calls, mut bytes) = (BTreeMap::new(), BTreeMap::new());
        for (address, (action, choice)) in (1..).zip(steps) {
            let name = format!("{}{}", if action % 4 == 0 { "region" } else { "kernel" }, choice % 3);
            match action % 4 {
                0 => _ = run.send(Event::PushRegion(Label::new(name.as_bytes()))),
                1 => run.kernel(&name),
                2 => {
                    run.send(Event::PopRegion);
                    path.pop();
                }
                _ => {
                    run.allocate(("Host", "view", address), choice.into());
                    for depth in 1..=path.len() {
                        *bytes.get_mut(&path[..depth].join("/")).unwrap() += u64::from(choice);
                    }
                }
            }
            if action % 4 < 2 {
                path.push(name);
                *calls.entry(path.join("/")).or_insert(0) += 1;
                bytes.entry(path.join("/")).or_insert(0);
                path.pop_if(|_| action % 4 == 1);
            }
        }
        for _ in &path {
            run.send(Event::PopRegion);
        }
        let profile = profile(&run, Occasion::Finalize);
        prop_assert_eq!((by_path(&profile, Node::calls), by_path(&profile, allocated)), (calls, bytes));
        for (at, node) in (0..).zip(&profile.nodes) {
            let children = profile.nodes.iter().filter(|child| child.parent == Some(at));
            prop_assert!(children.map(Node::work_ns).sum::<u64>() <= node.work_ns());
        }
    }

    #[test]
    fn the_peak_is_made_of_what_was_alive_then(steps: Vec<(u8, Option<u16>)>) {
        let (run, mut alive, mut at_peak) = (Run::with_settings(&[(PROFILE, "1")]), BTreeMap::new(), Vec::new());
        let total = |views: &[(String, u64)]| views.iter().map(|view| view.1).sum::<u64>();
        for (number, (slot, size)) in steps.into_iter().enumerate() {
            let (label, address) = (format!("view{number}"), usize::from(slot % 8) + 1);
            match size.map(|size| u64::from(size) + 1) {
                Some(size) => {
                    run.allocate(("Cuda", &label, address), size);
                    alive.insert(address, (label, size));
                }
                None => {
                    run.deallocate(("Cuda", "", address), 0);
                    alive.remove(&address);
                }
            }
            let now = Vec::from_iter(alive.values().cloned());
            if total(&now) > total(&at_peak) {
                at_peak = now;
            }
        }
        let space = profile(&run, Occasion::Finalize).spaces.pop().unwrap_or_default();
        let mut listed = Vec::from_iter(space.alive.into_iter().map(|it| (it.label, it.bytes * it.count)));
        listed.sort();
        at_peak.sort();
        let most_in_history = space.history.iter().map(|step| step.1).max().unwrap_or(0);
        prop_assert_eq!([space.peak.bytes, most_in_history], [total(&at_peak); 2]);
        prop_assert_eq!(listed, at_peak);
    }
}
