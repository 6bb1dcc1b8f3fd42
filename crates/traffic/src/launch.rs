//! Follows a running launch, and keeps a trace for each lane of its sampled warps until the warp is whole.

use crate::arrays::Arrays;
use crate::kernels::Kernel;
use crate::lockstep::Step;
use crate::request::Instruction;
use crate::sampling::Sample;
use crate::warps::Warps;
use hashbrown::HashMap;
use kokkoscope_callsite::Unwinder;
use kokkoscope_profile::traffic::{NestedLoop, Operation, Policy, Sharers, WARP};
use kokkoscope_sanitizer::{Access, Atomicity, Construct, Kind, TeamEvent};
use std::ops::Range;

/// The steps that all traces may hold at once. What a lane does beyond its share is taken to be like the rest.
const MOST_STEPS: usize = 2 << 20;
const NO_ORDINAL: u64 = u64::MAX;

/// A warp or a team of the sample.
struct Unit {
    traces: Vec<Vec<Step>>,
    iterations_left: usize,
    /// The number of steps, including those for which a trace had no room.
    steps: u64,
}

pub struct Launch {
    /// The kernel's position in the meter's list.
    pub kernel: usize,
    pub instance: u32,
    weight: f64,
    units: Vec<Unit>,
    lanes_of_unit: usize,
    steps_of_lane: usize,
    /// The iterations that are still to come, the next one last: the ordinal, the unit and the lane.
    planned: Vec<(u64, usize, usize)>,
    /// The unit and the lane that are running, if they are sampled.
    running: Option<(usize, usize)>,
    /// The constructs that each lane of the running team is in.
    nests: Vec<Vec<NestedLoop>>,
    /// For each instruction, the addresses of the array that it has used last, and its access site for that array.
    sites: HashMap<Instruction, (Range<usize>, u32)>,
}

impl Launch {
    pub fn new(kernel: usize, instance: u32, warps: &Warps, Sample { units, weight }: Sample) -> Self {
        let (mut planned, lanes_of_unit) = (Vec::new(), warps.lanes_of_unit());
        let units = Vec::from_iter(units.into_iter().enumerate().map(|(at, unit)| {
            let before = planned.len();
            planned.extend(warps.iterations_of(unit).map(|(lane, ordinal)| (ordinal, at, lane)));
            Unit { traces: Vec::new(), iterations_left: planned.len() - before, steps: 0 }
        }));
        planned.sort_unstable_by(|a, b| b.cmp(a));
        // The fake GPU runs an MDRange row by row, so the lanes of its warps are far apart.
        let open_units = if let Policy::MDRange { .. } = warps.policy { units.len().max(1) } else { 1 };
        let steps_of_lane = MOST_STEPS / (open_units * lanes_of_unit);
        let (running, nests, sites) = Default::default();
        Self { kernel, instance, weight, units, lanes_of_unit, steps_of_lane, planned, running, nests, sites }
    }

    pub fn is_tracing(&self) -> bool {
        self.running.is_some()
    }

    /// Returns the next ordinal whose begin the fake GPU must report.
    pub fn begin_iteration(&mut self, kernel: &mut Kernel, ordinal: u64) -> u64 {
        self.end_iteration(kernel);
        match self.planned.last() {
            Some(&(next, unit, lane)) if next == ordinal => {
                self.planned.pop();
                self.units[unit].traces.resize(self.lanes_of_unit, Vec::new());
                self.running = Some((unit, lane));
                ordinal + 1
            }
            next => next.map_or(NO_ORDINAL, |it| it.0),
        }
    }

    pub fn end_iteration(&mut self, kernel: &mut Kernel) {
        let Some((unit, _)) = self.running.take() else { return };
        let unit = &mut self.units[unit];
        unit.iterations_left -= 1;
        if unit.iterations_left > 0 {
            return;
        }
        let traces = std::mem::take(&mut unit.traces);
        let kept: usize = traces.iter().map(Vec::len).sum();
        (kernel.traced.units, kernel.traced.accesses) =
            (kernel.traced.units + 1, kernel.traced.accesses + unit.steps);
        for warp in traces.chunks(WARP).filter(|warp| warp.iter().any(|trace| !trace.is_empty())) {
            kernel.measure(warp, self.weight * unit.steps as f64 / kept as f64);
        }
    }

    /// Returns whether the team's further events are wanted.
    pub fn team_event(&mut self, kernel: &mut Kernel, event: TeamEvent) -> bool {
        let (Some((_, running)), &Policy::Teams { lanes, .. }) = (&mut self.running, &kernel.policy) else {
            return false;
        };
        self.nests.resize(self.lanes_of_unit, Vec::new());
        match event {
            TeamEvent::Starts { thread, lane, .. } | TeamEvent::Resumes { thread, lane } => {
                *running = thread * lanes as usize + lane;
            }
            TeamEvent::Enters(nest, call) => {
                let over = match nest.construct {
                    Construct::TeamLoop => Sharers::Threads,
                    Construct::VectorLoop => Sharers::Lanes,
                    Construct::TeamVectorLoop => Sharers::Both,
                    _ => Sharers::Nobody,
                };
                let nests = &mut self.nests[*running];
                nests.push(match (nests.last(), over) {
                    // A nested MDRange may put the threads' loop inside that of the lanes.
                    (Some(outer @ NestedLoop { over: Sharers::Lanes, .. }), Sharers::Threads) => {
                        NestedLoop { over: Sharers::Both, length: outer.length.saturating_mul(nest.length) }
                    }
                    _ => NestedLoop { over, length: nest.length },
                });
                self.push(Step { site: kernel.convergence_point(call), bytes: 0, address: 0 });
            }
            TeamEvent::Leaves => _ = self.nests[*running].pop(),
            TeamEvent::Reaches(Construct::Barrier, call) => {
                self.push(Step { site: kernel.convergence_point(call), bytes: 0, address: 0 });
            }
            _ => {}
        }
        true
    }

    fn push(&mut self, step: Step) {
        let Some((unit, lane)) = self.running else { return };
        let Unit { traces, steps, .. } = &mut self.units[unit];
        *steps += 1;
        if traces[lane].len() < self.steps_of_lane {
            traces[lane].push(step);
        }
    }

    pub fn trace(&mut self, kernel: &mut Kernel, arrays: &Arrays, unwinder: &mut Unwinder, access: &Access) {
        let (Some((unit, lane)), Some(code)) = (self.running, access.agent.instruction()) else {
            return;
        };
        let (address, bytes) = (access.bytes.start, access.bytes.len().min(u32::MAX as usize) as u32);
        let operation = match access.kind {
            Kind::Read | Kind::BulkRead => Operation::Load,
            Kind::Write => Operation::Store,
            Kind::Update => Operation::Atomic,
        };
        let instruction =
            Instruction { address: code, operation, is_on_integers: access.atomicity == Atomicity::Atomic };
        let site = match self.sites.get(&instruction).filter(|it| it.0.contains(&address)) {
            Some(&(_, site)) => site,
            None => {
                let Some(array) = arrays.at(address).filter(|it| it.is_in_main_memory()) else { return };
                let site = kernel.site_of(unwinder, instruction, array);
                self.sites.insert(instruction, (array.range.clone(), site));
                site
            }
        };
        kernel.note_nest(site, self.nests.get(lane).and_then(|nests| nests.last().copied()));
        let (step, trace) = (Step { site, bytes, address }, &mut self.units[unit].traces[lane]);
        if trace.len() == self.steps_of_lane
            || !kernel.join(trace, step, access.atomicity == Atomicity::CompareExchange)
        {
            self.push(step);
        }
    }
}
