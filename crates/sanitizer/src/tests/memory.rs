//! Random programs against a plain model: a view that has only one copy.

use super::{Machine, seeded};
use crate::shadow::block::Block;
use crate::{Access, Agent, Iterations, Kind, Space};
use kokkoscope_findings::Severity;
use proptest::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// A view has more than one chunk, so that the loops over whole views take each of their branches.
const WORDS: usize = 200;

/// A program with one view, which is copy 0, and mirrors of it.
struct Program {
    machine: Machine,
    copies: Vec<Arc<Block>>,
    instructions: usize,
}

impl Program {
    fn new() -> Self {
        Self { machine: Machine::new(), copies: Vec::new(), instructions: 0 }
    }

    fn allocate(&mut self, space: Space, is_initialized: bool) -> usize {
        self.copies.push(self.machine.allocate("v", space, WORDS, is_initialized));
        self.copies.len() - 1
    }

    fn add_mirror(&mut self) {
        let mirror = self.allocate(Space::Host, true);
        let (start, source) = (self.copies[mirror].range.start, self.copies[0].range.clone());
        self.machine.event(|engine, _| engine.mirror(start, source));
    }

    fn bytes(&self, copy: usize, words: &Range<usize>) -> Range<usize> {
        let start = self.copies[copy].range.start;
        start + 4 * words.start..start + 4 * words.end
    }

    /// One kernel or loop, whose accesses come as they do from the entry points.
    fn run(&mut self, copy: usize, words: Range<usize>, value: Option<u8>) -> Vec<u8> {
        if self.copies[copy].space == Space::Device {
            self.machine.launch(1, Iterations::default());
        }
        self.instructions += 64;
        let (kind, agent) =
            (if value.is_some() { Kind::Write } else { Kind::Read }, Agent::Code(self.instructions));
        let seen = Vec::from_iter(words.map(|word| {
            let access = Access::plain(self.bytes(copy, &(word..word + 1)), kind, agent);
            self.machine.access(&self.copies[copy], access, value.unwrap_or_default())
        }));
        self.machine.end_launch();
        seen
    }

    fn copy(&mut self, to: usize, from: usize, words: &Range<usize>) {
        let (target, source) = (self.bytes(to, words), self.bytes(from, words));
        self.machine.event(|engine, thread| {
            engine.copy(thread, target.start, source.start, source.len(), Agent::CopyEngine)
        });
        for (to, from) in self.copies[to].data(target).iter().zip(self.copies[from].data(source)) {
            to.set(from.get());
        }
    }

    /// How often a read has had an error of this rule.
    fn errors(&self, rule: &str) -> u64 {
        let all = self.machine.findings();
        assert!(all.iter().all(|it| it.rule == rule && it.severity == Severity::Error), "{all:?}");
        all.iter().map(|it| it.count).sum()
    }
}

#[derive(Clone, Debug)]
enum Step {
    Write(usize, Range<usize>),
    Read(usize, Range<usize>),
    Copy(usize, usize, Range<usize>),
    AddMirror,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let words = || {
        prop_oneof![
            Just(0..WORDS),
            (0..WORDS, 1..WORDS).prop_map(|(start, length)| start..WORDS.min(start + length))
        ]
    };
    let step = prop_oneof![
        3 => (0..4_usize, words()).prop_map(|(copy, words)| Step::Write(copy, words)),
        3 => (0..4_usize, words()).prop_map(|(copy, words)| Step::Read(copy, words)),
        4 => (0..4_usize, 0..4_usize, words()).prop_map(|(to, from, words)| Step::Copy(to, from, words)),
        1 => Just(Step::AddMirror),
    ];
    prop::collection::vec(step, 1..14)
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn an_error_is_just_a_read_that_differs_from_what_one_copy_gives(steps in steps()) {
        let (mut program, mut one_copy, mut wrong_reads) = (Program::new(), [0; WORDS], 0);
        program.allocate(Space::Device, true);
        program.add_mirror();
        for (step, value) in steps.into_iter().zip(1..) {
            let copies = program.copies.len();
            match step {
                Step::Write(copy, words) => {
                    program.run(copy % copies, words.clone(), Some(value));
                    one_copy[words].fill(value);
                }
                Step::Read(copy, words) => {
                    let seen = program.run(copy % copies, words.clone(), None);
                    wrong_reads += seen.iter().zip(&one_copy[words]).filter(|(seen, right)| seen != right).count() as u64;
                }
                Step::Copy(to, from, words) if to % copies != from % copies => program.copy(to % copies, from % copies, &words),
                Step::Copy(..) => {}
                Step::AddMirror => program.add_mirror(),
            }
        }
        prop_assert_eq!(program.errors("stale-mirror"), wrong_reads);
    }

    #[test]
    fn an_error_is_just_a_read_of_what_no_write_has_reached_through_copies(steps in steps()) {
        let (mut program, mut values, mut wrong_reads) = (Program::new(), [[None; WORDS]; 4], 0);
        for _ in values {
            program.allocate(Space::Device, false);
        }
        for (step, value) in steps.into_iter().zip(1..) {
            match step {
                Step::Write(view, words) => {
                    program.run(view, words.clone(), Some(value));
                    values[view][words].fill(Some(value));
                }
                Step::Read(view, words) => {
                    let expected = &values[view][words.clone()];
                    prop_assert_eq!(program.run(view, words, None), Vec::from_iter(expected.iter().map(|it| it.unwrap_or(0))));
                    wrong_reads += expected.iter().filter(|it| it.is_none()).count() as u64;
                }
                Step::Copy(to, from, words) if to != from => {
                    program.copy(to, from, &words);
                    for word in words {
                        values[to][word] = values[from][word];
                    }
                }
                Step::Copy(..) | Step::AddMirror => {}
            }
        }
        prop_assert_eq!(program.errors("uninitialized"), wrong_reads);
    }
}
