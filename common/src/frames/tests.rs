use super::*;
use crate::{DeviceId, Kernel, Label, MAX_DEPTH};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::sync::{Arc, Mutex};

/// Writes `+label` for each frame that opens, and `-label` for each that closes.
struct Log(Arc<Mutex<Vec<String>>>);

impl Follower for Log {
    type Name = ();
    type Note = ();

    fn opened(&mut self, frame: &mut Frame<()>, _: Event<'_>, stack: &mut Stack<Self>) {
        self.0.lock().unwrap().push(format!("+{}", stack.labels.label(frame.label)));
    }

    fn closed(&mut self, frame: Frame<()>, _: Ending, stack: &mut Stack<Self>) {
        self.0.lock().unwrap().push(format!("-{}", stack.labels.label(frame.label)));
    }
}

struct Run {
    frames: Frames<Log>,
    log: Arc<Mutex<Vec<String>>>,
}

impl Run {
    fn new() -> Self {
        let log = Arc::<Mutex<_>>::default();
        Self { log: Arc::clone(&log), frames: Frames::new(move |_| Log(Arc::clone(&log))) }
    }

    fn push(&self, label: &str) {
        self.frames.follow(Event::PushRegion(Label::new(label.as_bytes())));
    }

    fn pop(&self) {
        self.frames.follow(Event::PopRegion);
    }

    fn begin(&self, label: &str) -> KernelId {
        let (kind, label) = (FrameType::For, Label::new(label.as_bytes()));
        self.frames.follow(Event::BeginKernel(Kernel { kind, label, device: DeviceId(1) }))
    }

    fn end(&self, id: KernelId) {
        self.frames.follow(Event::EndKernel(FrameType::For, id));
    }

    fn log(&self) -> String {
        self.log.lock().unwrap().join(" ")
    }

    fn open(&self) -> Vec<String> {
        self.frames.report(Occasion::Snapshot)
    }
}

fn on_another_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[test]
fn an_end_closes_its_own_kernel_and_only_once() {
    let run = Run::new();
    let (first, _) = (run.begin("a"), run.begin("b"));
    run.end(first);
    run.end(first);
    assert_eq!((run.log(), run.open()), ("+a +b -a".into(), vec!["b".into()]));
}

#[test]
fn a_pop_closes_a_launch_that_threw_and_its_late_end_closes_nothing() {
    let run = Run::new();
    run.push("try");
    let thrown = run.begin("thrown");
    run.pop();
    run.begin("next");
    run.end(thrown);
    assert_eq!(run.log(), "+try +thrown -thrown -try +next");
}

#[test]
fn a_thread_without_a_region_pops_the_newest_of_any_thread() {
    let run = Run::new();
    run.push("main");
    on_another_thread(|| run.push("task"));
    on_another_thread(|| run.pop());
    assert_eq!((run.log(), run.open()), ("+main +task -task".into(), vec!["main".into()]));
}

#[test]
fn frames_past_the_depth_limit_take_no_room_and_still_pair() {
    let run = Run::new();
    run.push("outer");
    (0..3 * MAX_DEPTH).for_each(|_| run.push("deep"));
    assert_eq!(run.open().len(), MAX_DEPTH + 1);
    (0..3 * MAX_DEPTH).for_each(|_| run.pop());
    assert_eq!(run.open(), ["outer"]);
}

#[test]
fn open_frames_keep_their_names_among_endless_labels() {
    let run = Run::new();
    run.push("outer");
    (0..40_000).for_each(|number| run.end(run.begin(&format!("kernel {number}"))));
    assert_eq!(run.open(), ["outer"]);
    assert!(run.frames.with(|_, stack| stack.labels.iter().count()) < Some(20_000));
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn in_any_stream_each_frame_closes_once_and_after_it_opened(steps: Vec<(u8, u8, bool)>) {
        let (run, mut ids) = (Run::new(), vec![KernelId::default()]);
        for (number, (action, choice, is_elsewhere)) in steps.into_iter().enumerate() {
            let mut step = || match action % 4 {
                0 => run.push(&format!("region{number}")),
                1 => run.pop(),
                2 => ids.push(run.begin(&format!("kernel{number}"))),
                _ => run.end(ids[usize::from(choice) % ids.len()]),
            };
            if is_elsewhere { on_another_thread(step) } else { step() }
        }
        run.frames.report(Occasion::Finalize);
        let mut open = std::collections::HashSet::new();
        for (sign, label) in run.log().split_whitespace().map(|word| word.split_at(1)) {
            let is_in_order = if sign == "+" { open.insert(label.to_owned()) } else { open.remove(label) };
            prop_assert!(is_in_order, "{}{}", sign, label);
        }
        prop_assert!(open.is_empty() && run.open().is_empty());
    }
}
