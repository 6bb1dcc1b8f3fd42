//! A kernel over all its launches, with the counters of its access sites. Its requests go from here to the measures.

use crate::arrays::Array;
use crate::lockstep::{Step, replay};
use crate::measures::atomics::Atomics;
use crate::measures::lanes::Lanes;
use crate::measures::sectors::{Cache, Sectors};
use crate::measures::strides::{Strides, count_dimensions};
use crate::request::{Instruction, Request};
use crate::sampling::Traced;
use hashbrown::HashMap;
use kokkoscope_callsite::{StackId, Unwinder};
use kokkoscope_profile::traffic::{AccessSite, Counts, NestedLoop, Operation, Pattern, Policy};
use kokkoscope_sanitizer::Shape;
use std::ops::Range;
use std::sync::Arc;

/// Beyond this many labels, an instruction's further ones share one access site, since a program may have endless
/// labels.
const MOST_LABELS: usize = 16;
/// A GPU loads or stores at most this many bytes for a lane.
const WIDEST: usize = 16;
const WORD: usize = 8;
/// The parts of one element are taken for one access if they come within this many steps.
const JOINED_STEPS: usize = 6;
/// A copy is counted as at most this many requests, and its rest is left out.
const MOST_PIECES: usize = 256;

/// The counters of an *access site*, which is one instruction on the views of one label. A site without a view is a
/// point where the lanes of a team converge.
#[derive(Default)]
struct AccessCounters {
    view: Option<View>,
    stack: Option<StackId>,
    lanes: Lanes,
    strides: Strides,
    atomics: Atomics,
}

struct View {
    label: Arc<str>,
    instruction: Instruction,
    /// The shape and the range are those of the allocation that the instruction has used last.
    shape: Shape,
    range: Range<usize>,
}

pub struct Kernel {
    pub policy: Policy,
    /// The stack of the kernel's first launch.
    pub stack: Option<StackId>,
    /// The extents of the kernel's largest launch.
    extents: Vec<u64>,
    pub traced: Traced,
    sites: Vec<AccessCounters>,
    /// The sectors of each site. They are apart from `sites`, since the cache credits one site for what another uses.
    sectors: Vec<Sectors>,
    by_instruction: HashMap<(usize, Option<Operation>), Vec<u32>>,
}

/// An element such as a complex number is aligned to its size, so that a GPU moves it with one instruction.
fn moves_whole(shape: &Shape) -> bool {
    shape.element_bytes.is_power_of_two() && shape.element_bytes <= WIDEST
}

impl Kernel {
    pub fn new(policy: Policy, stack: Option<StackId>) -> Self {
        let (extents, traced, sites, sectors, by_instruction) = Default::default();
        Self { policy, stack, extents, traced, sites, sectors, by_instruction }
    }

    pub fn note_launch(&mut self, extents: Vec<u64>) {
        self.traced.launches += 1;
        if self.extents.is_empty() || extents.iter().product::<u64>() > self.extents.iter().product() {
            self.extents = extents;
        }
    }

    fn add_site(&mut self, key: (usize, Option<Operation>), site: AccessCounters) -> u32 {
        let number = self.sites.len() as u32;
        self.by_instruction.entry(key).or_default().push(number);
        self.sites.push(site);
        self.sectors.push(Sectors::default());
        number
    }

    pub fn convergence_point(&mut self, instruction: usize) -> u32 {
        let known = self.by_instruction.get(&(instruction, None)).map(|sites| sites[0]);
        known.unwrap_or_else(|| self.add_site((instruction, None), AccessCounters::default()))
    }

    /// Returns the number of an access site. A new site takes the current stack, so this must run during the access.
    pub fn site_of(&mut self, unwinder: &mut Unwinder, instruction: Instruction, array: &Array) -> u32 {
        let key = (instruction.address, Some(instruction.operation));
        let known = self.by_instruction.get(&key).map_or(&[][..], |sites| sites);
        let has_label =
            |&&site: &&u32| self.sites[site as usize].view.as_ref().is_some_and(|it| it.label == array.label);
        let found = known.iter().find(has_label).or(known.get(MOST_LABELS)).copied();
        let number = found.unwrap_or_else(|| {
            self.add_site(key, AccessCounters { stack: unwinder.compiled(), ..AccessCounters::default() })
        });
        let view = &mut self.sites[number as usize].view;
        if view.as_ref().is_none_or(|it| it.range != array.range || it.shape != array.shape) {
            let (label, shape, range) = (array.label.clone(), array.shape.clone(), array.range.clone());
            *view = Some(View { label, instruction, shape, range });
        }
        number
    }

    pub fn note_nest(&mut self, site: u32, nest: Option<NestedLoop>) {
        self.sites[site as usize].lanes.note_nest(nest);
    }

    /// Merges an access into one of a lane's latest steps, if a GPU has one instruction for both. Returns whether it
    /// did.
    pub fn join(&self, trace: &mut [Step], step: Step, is_compare_exchange: bool) -> bool {
        let view = |step: &Step| self.sites[step.site as usize].view.as_ref();
        let operation = |step: &Step| view(step).map(|it| it.instruction.operation);
        if is_compare_exchange {
            // The host adds to a floating-point number atomically with a load and a compare-and-swap.
            let load = trace
                .last_mut()
                .filter(|it| it.address == step.address && operation(it) == Some(Operation::Load));
            let Some(load) = load else { return false };
            *load = step;
            return true;
        }
        let is_in_part =
            |it: &&View| moves_whole(&it.shape) && (step.bytes as usize) < it.shape.element_bytes;
        let Some(View { shape, .. }) = view(&step).filter(is_in_part) else { return false };
        let end = |step: &Step| step.address + step.bytes as usize;
        let is_other_part = |it: &&mut Step| {
            (end(it) == step.address || end(&step) == it.address)
                && it.address / shape.element_bytes == step.address / shape.element_bytes
                && operation(it) == operation(&step)
        };
        let Some(earlier) = trace.iter_mut().rev().take(JOINED_STEPS).find(is_other_part) else {
            return false;
        };
        (earlier.address, earlier.bytes) = (earlier.address.min(step.address), earlier.bytes + step.bytes);
        true
    }

    /// Measures the traces of one warp, which stands for `weight` warps.
    pub fn measure(&mut self, traces: &[Vec<Step>], weight: f64) {
        let lanes_of_thread = if let Policy::Teams { lanes, .. } = self.policy { lanes as usize } else { 1 };
        let (mut cache, mut lanes) = (Cache::default(), Vec::new());
        replay(traces, self.sites.len(), |together| {
            let number = together[0].1.site as usize;
            let site = &mut self.sites[number];
            let Some(View { instruction, shape, range, .. }) = &site.view else { return };
            let longest = together.iter().map(|(_, step)| step.bytes as usize).max().unwrap_or(0);
            // A GPU copies a larger struct in the words that its alignment allows.
            let word = if moves_whole(shape) { shape.element_bytes.max(WORD) } else { WORD };
            let bytes = word.min(1 << longest.trailing_zeros().min(WIDEST.ilog2()));
            for offset in (0..longest).step_by(bytes).take(MOST_PIECES) {
                let reaching = together.iter().filter(|(_, step)| offset < step.bytes as usize);
                lanes.clear();
                lanes.extend(reaching.map(|&(lane, step)| (lane, step.address + offset)));
                let request = Request { lanes: &lanes, bytes, weight };
                cache.count(&mut self.sectors, number, *instruction, &request);
                site.lanes.count(&request, lanes_of_thread);
                site.strides.count(&request, range.start, shape);
                if instruction.operation == Operation::Atomic {
                    site.atomics.count(&request, range.start);
                }
            }
        });
    }

    pub fn accesses(&self, name: &str) -> impl Iterator<Item = AccessSite> {
        self.sites.iter().zip(&self.sectors).filter_map(move |(site, sectors)| {
            let view = site.view.as_ref().filter(|_| site.lanes.requests > 0.0)?;
            let teams = matches!(self.policy, Policy::Teams { .. }).then_some(self.traced.units);
            let pile = site.atomics.pile(self.traced.launches, teams);
            // A reduction would update each address once.
            let once =
                |addresses| (addresses * self.traced.launches) as f64 * view.shape.element_bytes as f64;
            let needed_bytes = pile.map_or(sectors.needed_bytes, once);
            let counts = Counts {
                requests: site.lanes.requests.round() as u64,
                lanes: site.lanes.working.round() as u64,
                sectors: sectors.sectors.round() as u64,
                asked_bytes: sectors.asked_bytes.round() as u64,
                moved_bytes: sectors.moved_bytes.round() as u64,
                needed_bytes: needed_bytes.round() as u64,
            };
            Some(AccessSite {
                kernel: name.into(),
                policy: self.policy.clone(),
                extents: self.extents.clone(),
                view: view.label.to_string(),
                dimensions: count_dimensions(&view.shape),
                operation: view.instruction.operation,
                pattern: pile.map_or_else(
                    || site.strides.pattern(&view.shape),
                    |addresses| Pattern::Piled { addresses },
                ),
                nest: site.lanes.nest,
                stack: site.stack,
                counts,
            })
        })
    }
}
