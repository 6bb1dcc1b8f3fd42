//! Random kernels against models that compare each access with every other.

use super::{Machine, seeded};
use crate::shadow::block::Block;
use crate::{Access, Agent, Atomicity, Construct, Iterations, Kind, Nest, Pattern, Space, TeamEvent};
use proptest::prelude::*;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// Each view has one word, so that a finding's label tells where the race is.
const VIEWS: usize = 12;

#[derive(Clone, Copy, Debug)]
struct Use {
    view: usize,
    is_write: bool,
    is_atomic: bool,
}

impl Use {
    fn conflicts(self, other: Self) -> bool {
        self.view == other.view && (self.is_write || other.is_write) && !(self.is_atomic && other.is_atomic)
    }
}

struct Kernel {
    machine: Machine,
    views: Vec<Arc<Block>>,
}

impl Kernel {
    fn launch(pattern: Pattern, count: usize, threads: usize, lanes: usize) -> Self {
        let mut machine = Machine::new();
        let views = (0..VIEWS).map(|it| machine.allocate(&it.to_string(), Space::Device, 1, true)).collect();
        let ranges = vec![Range { start: 0, end: count as i64 }];
        machine.launch(1, Iterations { pattern, ranges, threads, lanes, ..Iterations::default() });
        Self { machine, views }
    }

    fn access(&mut self, Use { view, is_write, is_atomic }: Use, value: usize) {
        let access = Access {
            bytes: self.views[view].range.clone(),
            kind: if is_write { Kind::Write } else { Kind::Read },
            agent: Agent::Code(1 + usize::from(is_write) + 2 * usize::from(is_atomic)),
            atomicity: if is_atomic { Atomicity::Atomic } else { Atomicity::Plain },
        };
        self.machine.access(&self.views[view], access, u8::try_from(value + 1).unwrap());
    }

    fn team_event(&mut self, event: TeamEvent) {
        self.machine.sanitizer.team_event(&mut self.machine.thread, event);
    }

    fn racy_views(mut self) -> BTreeSet<usize> {
        self.machine.end_launch();
        self.machine.findings().iter().map(|it| it.label.parse().unwrap()).collect()
    }
}

/// A part of a team's kernel: a construct, or plain code. Each access says who makes it, by team, thread and lane.
type Section = (Option<Construct>, Vec<([usize; 3], Use)>);

fn sections() -> impl Strategy<Value = Vec<Section>> {
    use Construct::*;
    let constructs = [Barrier, TeamLoop, VectorLoop, TeamVectorLoop, SinglePerTeam, SinglePerThread];
    let usage = (0..VIEWS, any::<bool>(), prop::bool::weighted(0.2))
        .prop_map(|(view, is_write, is_atomic)| Use { view, is_write, is_atomic });
    let who = (prop::bool::weighted(0.1), prop::bool::weighted(0.3), 0..2_usize)
        .prop_map(|(team, thread, lane)| [team.into(), thread.into(), lane]);
    let construct = prop::option::weighted(0.85, prop::sample::select(constructs.to_vec()));
    prop::collection::vec((construct, prop::collection::vec((who, usage), 0..5)), 1..12)
}

fn divides_lanes(section: &Section) -> bool {
    section.0.is_some_and(Construct::divides_lanes)
}

/// The accesses of one lane in a section, with their values. Outside vector loops, all lanes do the same.
fn accesses(sections: &[Section], at: usize, who: [usize; 3]) -> impl Iterator<Item = (usize, Use)> {
    let section = &sections[at];
    let is_own = move |owner: [usize; 3]| match section.0 {
        Some(Construct::Barrier) => false,
        Some(Construct::SinglePerTeam) => who == [owner[0], 0, 0],
        Some(Construct::SinglePerThread) => who == [owner[0], owner[1], 0],
        _ if divides_lanes(section) => who == owner,
        _ => who[..2] == owner[..2],
    };
    section
        .1
        .iter()
        .zip(5 * at..)
        .filter(move |((owner, _), _)| is_own(*owner))
        .map(|((_, it), value)| (value, *it))
}

/// Two teams of two threads with two lanes, in the order of the fake GPU.
fn run_teams(sections: &[Section]) -> BTreeSet<usize> {
    let mut kernel = Kernel::launch(Pattern::Teams, 2, 2, 2);
    let positions = Vec::from_iter(0..sections.len());
    for team in 0..2 {
        kernel.machine.begin_iteration(team);
        for (epoch, between_barriers) in
            positions.split(|&at| sections[at].0 == Some(Construct::Barrier)).enumerate()
        {
            if epoch > 0 {
                kernel.team_event(TeamEvent::TeamPasses);
            }
            for thread in 0..2 {
                for lane in (0..2).filter(|_| epoch == 0) {
                    kernel.team_event(TeamEvent::Starts { thread, lane, stack: 0 });
                }
                run_thread(&mut kernel, sections, between_barriers, [team, thread]);
            }
        }
    }
    kernel.racy_views()
}

fn run_thread(kernel: &mut Kernel, sections: &[Section], positions: &[usize], [team, thread]: [usize; 2]) {
    enum Part {
        Convergence,
        Event(TeamEvent),
        Accesses(usize),
    }
    let parts = Vec::from_iter(positions.iter().flat_map(|&at| {
        let (construct, convergence) =
            (sections[at].0, || divides_lanes(&sections[at]).then_some(Part::Convergence));
        let enter = construct.map(|construct| TeamEvent::Enters(Nest { construct, length: 0, frame: 0 }, 1));
        let leave = construct.map(|_| Part::Event(TeamEvent::Leaves));
        [convergence(), enter.map(Part::Event), Some(Part::Accesses(at)), convergence(), leave]
            .into_iter()
            .flatten()
    }));
    for (number, phase) in parts.split(|it| matches!(it, Part::Convergence)).enumerate() {
        if number > 0 {
            kernel.team_event(TeamEvent::LanesPass);
        }
        for lane in 0..2 {
            kernel.team_event(TeamEvent::Resumes { thread, lane });
            for part in phase {
                match *part {
                    Part::Event(event) => kernel.team_event(event),
                    Part::Accesses(at) => {
                        for (value, it) in accesses(sections, at, [team, thread, lane]) {
                            kernel.access(it, value);
                        }
                    }
                    Part::Convergence => {}
                }
            }
        }
    }
}

/// Lanes leave a TeamVectorRange without waiting, and there one record of each kind is not always enough.
fn model_of_teams(sections: &[Section], with_open_loops: bool) -> BTreeSet<usize> {
    let lanes = (0..8).map(|it| [it / 4, it / 2 % 2, it % 2]);
    let all = Vec::from_iter((0..sections.len()).flat_map(|at| {
        lanes.clone().flat_map(move |who| accesses(sections, at, who).map(move |(_, it)| (at, who, it)))
    }));
    let races = |&(from, one, first): &(usize, [usize; 3], Use),
                 &(to, other, second): &(usize, [usize; 3], Use)| {
        let between = || sections[from..to].iter().filter_map(|it| it.0);
        // The second lane mostly stores again what the first has left.
        let is_repeat = second.is_write && other[2] == 1 && !divides_lanes(&sections[to]);
        let are_lanes_apart = match sections[from].0 {
            _ if from == to => divides_lanes(&sections[to]),
            Some(Construct::TeamVectorLoop) if with_open_loops => {
                between().all(|it| !it.divides_lanes() || it == Construct::TeamVectorLoop)
            }
            _ => false,
        };
        let has_barrier = between().any(|it| it == Construct::Barrier);
        let is_unordered = one[0] != other[0]
            || !has_barrier && (one[1] != other[1] || one[2] != other[2] && are_lanes_apart);
        first.conflicts(second) && is_unordered && (with_open_loops || !is_repeat)
    };
    let racy =
        all.iter().enumerate().filter(|(at, later)| all[..*at].iter().any(|earlier| races(earlier, later)));
    racy.map(|(_, (.., it))| it.view).collect()
}

/// The first two views are flags, and each use of one is followed by a fence.
#[derive(Clone, Copy, Debug)]
enum Action {
    Use(Use),
    Fence,
}

fn iterations() -> impl Strategy<Value = Vec<Vec<Action>>> {
    let usage =
        (0..5_usize, any::<bool>()).prop_map(|(view, is_write)| Use { view, is_write, is_atomic: view < 2 });
    let action = prop_oneof![3 => usage.prop_map(Action::Use), 1 => Just(Action::Fence)];
    prop::collection::vec(prop::collection::vec(action, 0..8), 2..5)
}

/// The views with a race, and those with one of two writes. Each agent carries the set of accesses that it knows of.
fn model_of_flags(iterations: &[Vec<Action>]) -> [BTreeSet<usize>; 2] {
    let (mut all, mut released) = (Vec::<Use>::new(), [BTreeSet::new(), BTreeSet::new()]);
    let [mut racy, mut written_twice] = [BTreeSet::new(), BTreeSet::new()];
    for actions in iterations {
        let (start, mut acquired, mut fenced) = (all.len(), BTreeSet::new(), None);
        for &action in actions {
            match action {
                Action::Use(flag) if flag.is_atomic => {
                    acquired.extend(&released[flag.view]);
                    if let Some(end) = fenced.filter(|_| flag.is_write) {
                        released[flag.view].extend((start..end).chain(acquired.clone()));
                    }
                    fenced = Some(all.len());
                }
                Action::Use(it) => {
                    for other in (0..start).filter(|at| !acquired.contains(at) && all[*at].conflicts(it)) {
                        racy.insert(it.view);
                        written_twice.extend((it.is_write && all[other].is_write).then_some(it.view));
                    }
                    all.push(it);
                }
                Action::Fence => fenced = Some(all.len()),
            }
        }
    }
    [racy, written_twice]
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_race_in_a_team_is_just_a_conflict_that_no_barrier_orders(sections in sections()) {
        let (found, [least, most]) = (run_teams(&sections), [false, true].map(|it| model_of_teams(&sections, it)));
        prop_assert!(found.is_superset(&least) && found.is_subset(&most), "{least:?} {found:?} {most:?}");
    }

    /// The history keeps one reader, which is exact only without flags.
    #[test]
    fn what_a_flag_orders_is_no_race_and_two_writes_that_it_does_not_are_one(iterations in iterations()) {
        let mut kernel = Kernel::launch(Pattern::Range, iterations.len(), 1, 1);
        for (ordinal, actions) in iterations.iter().enumerate() {
            kernel.machine.begin_iteration(ordinal);
            for (&action, value) in actions.iter().zip(8 * ordinal..) {
                if let Action::Use(it) = action {
                    kernel.access(it, value);
                }
                if !matches!(action, Action::Use(it) if !it.is_atomic) {
                    kernel.machine.sanitizer.memory_fence(&mut kernel.machine.thread);
                }
            }
        }
        let (found, [racy, written_twice]) = (kernel.racy_views(), model_of_flags(&iterations));
        prop_assert!(found.is_subset(&racy), "{found:?} {racy:?}");
        prop_assert!(found.is_superset(&written_twice), "{found:?} {written_twice:?}");
    }
}
