//! Random programs of kernels, copies, messages and fences, against a graph of what happens before what.

use super::{Machine, seeded};
use crate::{Access, Agent, Atomicity, Iterations, Kind, Request, Space, Transfer, Wait};
use proptest::prelude::*;
use std::collections::BTreeSet;
use std::ops::Range;

const WORDS: usize = 6;
const VIEWS: usize = 2;

#[derive(Clone, Debug)]
struct Use {
    view: usize,
    words: Range<usize>,
    is_write: bool,
}

#[derive(Clone, Debug)]
enum Step {
    Host(Use),
    /// A kernel with its instance, and whether its accesses are atomic.
    Kernel(u32, Use, bool),
    /// A fill, or a copy to the host's own memory.
    Copy(u32, Use),
    Message(Use),
    /// A fence of one instance, or of all.
    Fence(Option<u32>),
    WaitForOldestMessage,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let usage = || {
        (0..VIEWS, 0..WORDS, 1..WORDS, any::<bool>()).prop_map(|(view, start, length, is_write)| Use {
            view,
            words: start..WORDS.min(start + length),
            is_write,
        })
    };
    let step = prop_oneof![
        3 => usage().prop_map(Step::Host),
        4 => (1..4_u32, usage(), any::<bool>()).prop_map(|it| Step::Kernel(it.0, it.1, it.2)),
        2 => (1..4_u32, usage()).prop_map(|(instance, it)| Step::Copy(instance, it)),
        1 => usage().prop_map(Step::Message),
        4 => prop::option::weighted(0.8, 1..4_u32).prop_map(Step::Fence),
        1 => Just(Step::WaitForOldestMessage),
    ];
    prop::collection::vec(step, 1..24)
}

/// Returns for each step whether it conflicts with an earlier one that does not happen before it.
fn model(steps: &[Step]) -> Vec<bool> {
    let (mut before_host, mut in_flight) = (BTreeSet::new(), Vec::new());
    let (mut before, mut verdicts): (Vec<BTreeSet<usize>>, _) = Default::default();
    let instance_of =
        |step: &Step| if let Step::Kernel(it, ..) | Step::Copy(it, _) = step { Some(*it) } else { None };
    for (now, step) in steps.iter().enumerate() {
        let is_awaited = |other: &usize| match step {
            Step::Fence(None) => instance_of(&steps[*other]).is_some(),
            Step::Fence(Some(it)) | Step::Kernel(it, ..) | Step::Copy(it, _) => {
                instance_of(&steps[*other]) == Some(*it)
            }
            Step::WaitForOldestMessage => in_flight.first() == Some(other),
            Step::Host(_) | Step::Message(_) => false,
        };
        let mut own = before_host.clone();
        for other in (0..now).filter(is_awaited) {
            own.extend(before[other].iter().chain([&other]));
        }
        let is_racing = (0..now).any(|other| !own.contains(&other) && conflict(&steps[other], step));
        Vec::push(&mut verdicts, is_racing);
        match step {
            Step::Kernel(..) | Step::Copy(..) => {}
            Step::Message(_) => in_flight.push(now),
            _ => before_host = own.iter().copied().chain([now]).collect(),
        }
        if matches!(step, Step::WaitForOldestMessage) && !in_flight.is_empty() {
            in_flight.remove(0);
        }
        before.push(own);
    }
    verdicts
}

fn conflict(earlier: &Step, later: &Step) -> bool {
    let usage = |step: &Step| match step {
        Step::Host(it) | Step::Kernel(_, it, _) | Step::Copy(_, it) | Step::Message(it) => Some(it.clone()),
        _ => None,
    };
    let is_excused = matches!(
        (earlier, later),
        (Step::Kernel(_, _, true), Step::Kernel(_, _, true))
            | (Step::Message(_), Step::Host(_) | Step::Message(_))
    );
    usage(earlier).zip(usage(later)).is_some_and(|(one, other)| {
        let is_shared = one.view == other.view && one.words.clone().any(|it| other.words.contains(&it));
        is_shared && (one.is_write || other.is_write) && !is_excused
    })
}

fn run(steps: &[Step]) -> Vec<bool> {
    let mut machine = Machine::new();
    let views = [0; VIEWS].map(|_| machine.allocate("v", Space::Shared, WORDS, true));
    let bytes = |view: usize, words: Range<usize>| {
        views[view].range.start + 4 * words.start..views[view].range.start + 4 * words.end
    };
    let (mut requests, mut verdicts, mut count) = (Vec::new(), Vec::new(), 0);
    // Each step has its own instruction, and stores its own value.
    for (step, number) in steps.iter().zip(2_u8..) {
        let agent = Agent::Code(number.into());
        let touch = |machine: &mut Machine, it: &Use, atomicity| {
            for word in it.words.clone() {
                let kind = if it.is_write { Kind::Write } else { Kind::Read };
                machine.access(
                    &views[it.view],
                    Access { bytes: bytes(it.view, word..word + 1), kind, agent, atomicity },
                    number,
                );
            }
        };
        match step {
            Step::Host(it) => touch(&mut machine, it, Atomicity::Plain),
            Step::Kernel(instance, it, is_atomic) => {
                machine.launch(*instance, Iterations::default());
                machine.begin_iteration(0);
                touch(&mut machine, it, if *is_atomic { Atomicity::Atomic } else { Atomicity::Plain });
                machine.end_launch();
            }
            Step::Copy(instance, it) => {
                let own = bytes(it.view, it.words.clone());
                let (to, from) = if it.is_write { (own, None) } else { (0..0, Some(own)) };
                machine.event(|engine, thread| engine.order_copy(thread, Some(*instance), to, from));
            }
            Step::Message(it) => machine.event(|engine, thread| {
                let buffer = Transfer {
                    bytes: bytes(it.view, it.words.clone()),
                    is_exact: true,
                    is_received: it.is_write,
                    agent,
                };
                requests.push(Request { handle: number.into(), address: 0 });
                engine.order_transfer(thread, "MPI", &buffer);
                engine.post(thread, "MPI", requests[requests.len() - 1], &[buffer]);
            }),
            Step::Fence(instance) => {
                machine.event(|engine, thread| engine.wait(thread, *instance, Wait::Fence))
            }
            Step::WaitForOldestMessage if requests.is_empty() => {}
            Step::WaitForOldestMessage => {
                machine.event(|engine, _| engine.complete([engine.awaited(requests.remove(0))]))
            }
        }
        let findings = machine.findings();
        assert!(findings.iter().all(|it| it.rule == "missing-fence"), "{findings:?}");
        let before = std::mem::replace(&mut count, findings.iter().map(|it| it.count).sum());
        verdicts.push(count > before);
    }
    verdicts
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_missing_fence_is_just_a_conflict_that_no_path_orders(steps in steps()) {
        prop_assert_eq!(run(&steps), model(&steps));
    }
}
