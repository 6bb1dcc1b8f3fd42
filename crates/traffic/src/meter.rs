//! Takes the events of the fake GPU to the measures, and gives their results as a profile.

use crate::arrays::Arrays;
use crate::kernels::Kernel;
use crate::launch::Launch;
use crate::measures::copies::{CopyTracker, UNREAD};
use crate::measures::fences::FenceTracker;
use crate::warps::Warps;
use hashbrown::HashMap;
use kokkoscope_callsite::Unwinder;
use kokkoscope_common::FrameType;
use kokkoscope_profile::traffic::{Counts, Policy, Traffic};
use kokkoscope_profile::{Combine, Join, Node, Profile, ProfileVersion, TreeBuilder, is_fence_of_program};
use kokkoscope_sanitizer::shadow::cells::fill;
use kokkoscope_sanitizer::shadow::pages;
use kokkoscope_sanitizer::shadow::state::{SHARED, VIEW};
use kokkoscope_sanitizer::{
    Access, Allocation, Iterations, KernelName, Kind, Pattern, Space, TeamEvent, Traps,
};
use std::ops::Range;

const MOST_KERNELS: usize = 4096;
const TOO_MANY: &[u8] = b"[too many kernels]";
/// Kokkos launches the constructors of a view's elements, and the nodes of a graph, without telling the backend a name.
const UNNAMED: &[u8] = b"Kokkos::[unnamed]";

type Key = (KernelName, FrameType, Policy);

/// The meter is used under one lock. `is_device` says whether the calling thread is running a kernel.
#[derive(Default)]
pub struct Meter {
    arrays: Arrays,
    unwinder: Unwinder,
    kernels: Vec<Kernel>,
    positions: HashMap<Key, usize>,
    /// Kernels run one at a time.
    launch: Option<Launch>,
    traced_accesses: u64,
    copies: CopyTracker,
    fences: FenceTracker,
}

fn named(label: &[u8]) -> KernelName {
    KernelName { label: label.into(), functor: [].into(), tag: None }
}

impl Meter {
    /// Returns the states on which a thread's accesses must trap.
    pub fn traps(&self, is_device: bool) -> Traps {
        let watched = match is_device {
            true if self.launch.as_ref().is_some_and(Launch::is_tracing) => VIEW,
            false if self.fences.has_open() => SHARED,
            _ => 0,
        };
        Traps { read: watched | UNREAD, write: watched | UNREAD, unknown: false }
    }

    /// Handles a plain store without the lock, since each store over unread bytes traps. Returns false for any other
    /// access.
    pub fn try_store(write_traps: u8, access: &Access) -> bool {
        let is_plain = access.kind == Kind::Write && write_traps & (VIEW | SHARED) == 0;
        if is_plain {
            pages::clear(access.bytes.clone(), UNREAD);
        }
        is_plain
    }

    /// Returns the address of the header.
    pub fn allocate(&mut self, allocation: &Allocation) -> Option<usize> {
        self.arrays.allocate(allocation)
    }

    pub fn deallocate(&mut self, header: usize) {
        if let Some(array) = self.arrays.remove(header) {
            self.copies.free(&array);
        }
    }

    pub fn renew_scratch(&self, scratch: usize) {
        if let Some(array) = self.arrays.at(scratch) {
            fill(array.data(array.range.clone()), 0);
        }
    }

    /// Counts an access of an instruction, of `memcpy` and its relatives, of I/O or of MPI.
    pub fn access(&mut self, is_device: bool, access: &Access) {
        if let Some(launch) = self.launch.as_mut().filter(|_| is_device) {
            launch.trace(&mut self.kernels[launch.kernel], &self.arrays, &mut self.unwinder, access);
            if pages::has_any(access.bytes.clone(), UNREAD) != Some(true) {
                return;
            }
        }
        let Some(array) = self.arrays.at(access.bytes.start) else { return };
        if !is_device && array.space != Space::Host {
            self.fences.use_on_host();
        }
        match access.kind {
            Kind::Write => self.copies.write(array, &access.bytes),
            _ => self.copies.read(array, &access.bytes),
        }
    }

    /// Queues a copy or a fill of Kokkos. Without an instance, it ends before its call returns, or is a kernel's
    /// result.
    fn enqueue(&mut self, is_device: bool, instance: Option<u32>, sides: &[usize]) {
        let space = |&address: &usize| self.arrays.at(address).map_or(Space::Host, |it| it.space);
        let uses_host_memory = sides.iter().any(|side| space(side) == Space::Host);
        match instance.or(self.launch.as_ref().filter(|_| is_device).map(|it| it.instance)) {
            Some(instance) => self.fences.enqueue(instance, uses_host_memory),
            None if sides.iter().any(|side| space(side) != Space::Host) => self.fences.use_on_host(),
            None => {}
        }
    }

    /// Counts a copy that is about to happen. `is_equal` compares its source and its target.
    pub fn copy(
        &mut self,
        is_device: bool,
        instance: Option<u32>,
        to: Range<usize>,
        from: usize,
        is_equal: impl FnOnce() -> bool,
    ) {
        if self.arrays.is_header(to.start) || self.arrays.is_header(from) {
            return;
        }
        self.enqueue(is_device, instance, &[to.start, from]);
        let sides @ [target, source] = [to.start, from].map(|address| self.arrays.at(address));
        if let Some(source) = source {
            self.copies.read(source, &(from..from + to.len()));
        }
        if !is_device && sides.iter().flatten().any(|it| it.space != Space::Host) {
            self.copies.copy(&mut self.unwinder, sides, to, is_equal());
        } else if let Some(target) = target {
            self.copies.write(target, &to);
        }
    }

    pub fn fill(&mut self, instance: Option<u32>, bytes: Range<usize>) {
        self.enqueue(false, instance, &[bytes.start]);
        if let Some(array) = self.arrays.at(bytes.start) {
            self.copies.write(array, &bytes);
        }
    }

    /// `None` stands for all instances, and only a call of `fence` has a label.
    pub fn wait(&mut self, instance: Option<u32>, label: Option<&str>) {
        match label {
            Some(label) if is_fence_of_program(label) => self.fences.fence(&mut self.unwinder, instance),
            // Kokkos does not promise that a backend waits for a result or a copy on the host.
            None if instance.is_some() => {}
            _ => self.fences.wait(instance),
        }
    }

    pub fn end_instance(&mut self, instance: u32) {
        self.fences.wait(Some(instance));
    }

    pub fn begin_launch(&mut self, name: Option<KernelName>, instance: u32, iterations: &Iterations) {
        let warps = Warps::of(iterations);
        let kind = match iterations.pattern {
            Pattern::Scan => FrameType::Scan,
            _ if iterations.is_reduction => FrameType::Reduce,
            _ => FrameType::For,
        };
        let mut key = (name.unwrap_or_else(|| named(UNNAMED)), kind, warps.policy.clone());
        if self.kernels.len() >= MOST_KERNELS && !self.positions.contains_key(&key) {
            key.0 = named(TOO_MANY);
        }
        let position = *self.positions.entry(key).or_insert_with(|| {
            self.kernels.push(Kernel::new(warps.policy.clone(), self.unwinder.here()));
            self.kernels.len() - 1
        });
        let kernel = &mut self.kernels[position];
        let sample = kernel.traced.choose(warps.units(), warps.lanes_of_unit(), self.traced_accesses);
        kernel.note_launch(iterations.lengths());
        // The kernel's own count is added again when the launch ends.
        self.traced_accesses -= kernel.traced.accesses;
        self.launch = Some(Launch::new(position, instance, &warps, sample));
        self.fences.enqueue(instance, false);
    }

    /// Returns the next ordinal whose begin the fake GPU must report.
    pub fn begin_iteration(&mut self, ordinal: u64) -> Option<u64> {
        let launch = self.launch.as_mut()?;
        Some(launch.begin_iteration(&mut self.kernels[launch.kernel], ordinal))
    }

    /// Returns whether the team's further events are wanted.
    pub fn team_event(&mut self, event: TeamEvent) -> bool {
        self.launch.as_mut().is_some_and(|launch| launch.team_event(&mut self.kernels[launch.kernel], event))
    }

    pub fn end_launch(&mut self) {
        if let Some(mut launch) = self.launch.take() {
            let kernel = &mut self.kernels[launch.kernel];
            launch.end_iteration(kernel);
            self.traced_accesses += kernel.traced.accesses;
        }
    }

    /// Returns the counts as a profile, which has no times and does not describe its run.
    pub fn profile(&self) -> Profile {
        let (mut tree, mut accesses) = (TreeBuilder::default(), Vec::new());
        tree.metrics = Counts::default().metrics().map(|(metric, _)| metric).collect();
        for ((name, kind, _), &position) in &self.positions {
            let (kernel, mut node) = (&self.kernels[position], Node::new(None, *kind, name.in_full()));
            let first = accesses.len();
            accesses.extend(kernel.accesses(&node.name));
            for (metric, value) in accesses[first..].iter().flat_map(|it| it.counts.metrics()) {
                metric.add(&mut node.metrics, value, Combine::Sum);
            }
            (node.host.calls, node.stack) = (kernel.traced.launches, kernel.stack);
            tree.add(None, &node);
        }
        let (mut metrics, (nodes, _)) = (tree.metrics.clone(), tree.finish());
        for metric in &mut metrics {
            metric.total = nodes.iter().map(|node| metric.of(&node.metrics)).sum();
        }
        let (copies, fences) = (self.copies.sites.all.clone(), self.fences.sites.all.clone());
        let mut profile = Profile {
            version: ProfileVersion::NEWEST,
            nodes,
            metrics,
            stacks: self.unwinder.stacks.clone(),
            traffic: Some(Traffic { not_counted: None, accesses, copies, fences }),
            ..Profile::default()
        };
        profile.sum_rows(Join::Calls);
        profile
    }
}
