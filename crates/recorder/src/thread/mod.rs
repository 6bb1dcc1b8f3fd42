//! Times one thread's frames into its call tree.

mod fast_path;
mod sampling;

use crate::gaps::{Edge, Gap, Gaps};
use crate::memory::Account;
use crate::metrics;
use crate::sampler::Sampler;
use crate::trail::{Doing, Place, Spot, Stretch, Trail};
use crate::tree::{Key, Kind, MAX_LABEL_BYTES, MAX_ROWS, Node, ROOT, Site, Tree};
use kokkoscope_callsite::{Stacks, Unwinder};
use kokkoscope_common::clock::ticks;
use kokkoscope_common::frames::{
    Ending, Follower, Frame, LabelId, LabelTable, Stack, UnmeasuredLabel, fold_label,
};
use kokkoscope_common::runtime::table_limit;
use kokkoscope_common::{Allocation, Backend, DeepCopy, DeviceId, Event, FrameType, Label};
use kokkoscope_profile::{Activity, Slice, StackId, TimedFrame};

/// Later rows of a thread get no call stack.
const MAX_UNWOUND_ROWS: usize = 50_000;

pub struct Thread {
    pub index: u32,
    tree: Tree,
    gaps: Gaps,
    /// Whether its GPU work is being timed. That changes together with the counts of a window.
    pub is_in_window: bool,
    /// Only while the GPU's idle time is being explained.
    pub trail: Option<Box<Trail>>,
    /// Only if there will be a file to put the stacks in.
    unwinder: Option<Unwinder>,
    /// Also only for that file. Without a sampler, the time of the next sample never comes.
    sampler: Option<Box<Sampler>>,
    next_sample: u64,
    /// The value of `open_work` during a gap. Gaps, too, are only for that file, so without one it is never reached.
    work_in_gap: u32,
    started_kokkos: bool,
    first_seen: u64,
    /// Decided at the first edge of a window, since all windows must count alike.
    is_counted_by_time: Option<bool>,
    /// Kernels, copies, fences and MPI calls. A gap runs while there are none.
    open_work: u32,
    open_mpi: Option<Timed>,
    /// The node that was looked up last, and its successor.
    latest: u32,
    guess: u32,
    labels_of_work: usize,
    open_kernels: u32,
    kernels_open_since: u64,
    kernel_ticks: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Timed {
    start: u64,
    node: u32,
    /// The parent of what happens inside: the node itself, unless it is a fence or an MPI call.
    context: u32,
}

impl Timed {
    #[inline(always)]
    fn new(kind: Kind, (node, parent): (u32, u32), start: u64) -> Self {
        Self { start, node, context: if let Kind::Fence(_) | Kind::Mpi(_) = kind { parent } else { node } }
    }
}

/// A thread's results, with its open frames timed up to now.
pub struct ThreadSnapshot {
    pub index: u32,
    pub nodes: Vec<Node>,
    pub labels: LabelTable<u32>,
    pub kernel_ticks: u64,
    pub gaps: Vec<Gap>,
    pub stacks: Stacks,
    pub sampler: Option<Box<Sampler>>,
}

#[inline(always)]
fn context(open: &[Frame<Timed>]) -> u32 {
    open.get(open.len().wrapping_sub(1)).map_or(ROOT, |frame| frame.note.context)
}

impl Thread {
    pub fn new(index: usize, start_ticks: u64, is_detailed: bool, started_kokkos: bool) -> Self {
        Self {
            index: index as u32,
            tree: Tree::new(is_detailed),
            gaps: Gaps::new(ROOT, start_ticks),
            is_in_window: false,
            trail: None,
            unwinder: is_detailed.then(Unwinder::default),
            sampler: is_detailed.then(|| Box::new(Sampler::new(start_ticks, started_kokkos))),
            next_sample: if is_detailed { 0 } else { u64::MAX },
            work_in_gap: if is_detailed { 0 } else { u32::MAX },
            started_kokkos,
            first_seen: ticks(),
            is_counted_by_time: None,
            open_work: 0,
            open_mpi: None,
            latest: ROOT,
            guess: ROOT,
            labels_of_work: 0,
            open_kernels: 0,
            kernels_open_since: 0,
            kernel_ticks: 0,
        }
    }

    /// Past `MAX_ROWS` there is room for a quarter more, which new regions do not get. So where
    /// each step has a region of its own name, the work inside keeps its names.
    fn has_room(&self, is_new_region: bool) -> bool {
        let limit = table_limit(MAX_ROWS);
        self.tree.nodes.len() <= if is_new_region { limit } else { limit + limit / 4 }
    }

    /// Finds or makes a node. A label mostly comes under the same parent as last time.
    #[inline(always)]
    fn node(&mut self, key: Key, stack: &mut Stack<Self>) -> u32 {
        let mut node = *stack.labels.value(key.label);
        if self.tree.node(node).key != key {
            node = self.look_up(key, &stack.labels);
            *stack.labels.value_mut(key.label) = node;
        }
        self.tree.node(self.latest).successor = node;
        (self.latest, self.guess) = (node, self.tree.node(node).successor);
        node
    }

    /// Kokkos's own fences come under many parents, but mostly after the same node.
    #[inline(never)]
    fn look_up(&mut self, key: Key, labels: &LabelTable<u32>) -> u32 {
        if self.tree.node(self.guess).key == key { self.guess } else { self.find_or_add(key, labels) }
    }

    #[cold]
    fn find_or_add(&mut self, mut key: Key, labels: &LabelTable<u32>) -> u32 {
        self.tree.find(key).unwrap_or_else(|| {
            if !self.has_room(false) {
                key.label = fold_label();
                key.kind = if let Kind::Copy(_) = key.kind { Kind::Frame(FrameType::Copy) } else { key.kind };
            }
            self.tree.find(key).unwrap_or_else(|| {
                kokkoscope_mpi::time_calls_of_new_libraries();
                let unwind = if let Kind::Mpi(_) = key.kind { Unwinder::caller } else { Unwinder::here };
                let unwinder = self.unwinder.as_mut().filter(|_| self.tree.nodes.len() < MAX_UNWOUND_ROWS);
                self.tree.add(key, labels.text(key.label).clone(), unwinder.and_then(unwind))
            })
        })
    }

    /// Whether a gap is being timed.
    #[inline(always)]
    fn is_in_gap(&self) -> bool {
        self.open_work == self.work_in_gap
    }

    /// The row of the gap that ends at this edge of a node. It mostly follows the same frame as last time.
    #[inline(always)]
    fn gap_before(&mut self, edge: Edge, is_on_own_thread: bool) -> u32 {
        let last_time = self.tree.node(edge.node()).gaps[usize::from(!edge.is_start())];
        if self.gaps.is(last_time) { last_time } else { self.look_up_gap(edge, is_on_own_thread) }
    }

    #[inline(never)]
    fn look_up_gap(&mut self, edge: Edge, is_on_own_thread: bool) -> u32 {
        let node = self.tree.node(edge.node());
        let stack = || {
            kokkoscope_mpi::time_calls_of_new_libraries();
            // The node of an MPI call has only the innermost frame.
            let is_first_call =
                edge.is_start() && !node.tally.is_used() && !matches!(node.key.kind, Kind::Mpi(_));
            let unwinder = self.unwinder.as_mut().filter(|_| is_on_own_thread);
            node.stack.filter(|_| is_first_call).or_else(|| unwinder?.here())
        };
        let row = self.gaps.row(edge, stack);
        node.gaps[usize::from(!edge.is_start())] = row;
        row
    }

    /// Ends the gap before a node, and returns the time at which the node starts.
    #[inline(always)]
    fn start(&mut self, node: u32, kind: FrameType) -> u64 {
        let gap = self.is_in_gap().then(|| self.gap_before(Edge::start(node), true));
        // Last, so that our own work is outside the frame.
        let mut now = ticks();
        if let Some(gap) = gap {
            if self.is_sample_due(now) {
                now = self.sample_gap(gap, now);
            }
            self.end_gap(gap, now);
        }
        self.count_begin(kind, node, now);
        now
    }

    #[inline(always)]
    fn count_begin(&mut self, kind: FrameType, node: u32, now: u64) {
        if kind == FrameType::Region {
            return self.gaps.start(Edge::start(node), now);
        }
        self.open_work += 1;
        if kind.is_kernel() {
            if self.open_kernels == 0 {
                self.kernels_open_since = now;
            }
            self.open_kernels += 1;
        }
    }

    #[inline(always)]
    fn count_end(&mut self, kind: FrameType, now: u64) {
        self.open_work -= u32::from(kind != FrameType::Region);
        if kind.is_kernel() {
            self.open_kernels -= 1;
            if self.open_kernels == 0 {
                self.kernel_ticks += now.saturating_sub(self.kernels_open_since);
            }
        }
    }

    #[inline(always)]
    fn end_gap(&mut self, row: u32, now: u64) {
        self.gaps.end(row, now);
        if let Some(trail) = &mut self.trail {
            trail.add(Stretch { end: now, place: Place::Gap(row), doing: Doing::HostCode });
        }
    }

    #[inline(always)]
    fn end(&mut self, timed: Timed, now: u64) -> &mut Node {
        if let Some(trail) = self.trail.as_mut().filter(|_| self.open_work == 0) {
            self.tree
                .node(timed.node)
                .doing()
                .inspect(|&doing| trail.add(Stretch { end: now, place: Place::Frame(timed.node), doing }));
        }
        self.gaps.start(Edge::end(timed.node), now);
        self.tree.add_call(timed.node, timed.start, now)
    }

    fn uses_kokkos(&self) -> bool {
        self.started_kokkos || self.latest != ROOT
    }

    /// False inside another MPI call, and on a thread that does not use Kokkos, whose waiting delays nothing.
    pub fn begin_mpi(&mut self, name: &str, caller: usize, stack: &mut Stack<Self>) -> bool {
        if self.open_mpi.is_some() || !self.uses_kokkos() {
            return false;
        }
        let (parent, label) =
            (context(stack.open()), stack.intern(self, FrameType::Mpi, Label::new(name.as_bytes())));
        let node = self.node(Key { parent, label, kind: Kind::Mpi(caller) }, stack);
        self.open_mpi = Some(Timed::new(Kind::Mpi(caller), (node, parent), self.start(node, FrameType::Mpi)));
        true
    }

    pub fn end_mpi(&mut self, bytes: u64) {
        let Some(timed) = self.open_mpi.take() else { return };
        let (now, is_detailed) = (ticks(), self.sampler.is_some());
        let end = if self.is_sample_due(now) { self.sample_work(timed, now) } else { now };
        self.open_work -= 1;
        let node = self.end(timed, end);
        if is_detailed {
            node.chosen_calls.get_or_insert_default().add(now, now.saturating_sub(timed.start));
        }
        node.tally.add_bytes(bytes);
        metrics::measure_mpi(bytes, &mut node.metrics);
    }

    /// The name of the MPI call that is running.
    pub fn open_mpi(&mut self, stack: &Stack<Self>) -> Option<String> {
        self.open_mpi.map(|timed| stack.labels.label(self.tree.node(timed.node).key.label).name())
    }

    /// With times in ticks. `None` for a thread that does not use Kokkos.
    pub fn activity(&self, stack: &Stack<Self>) -> Option<Activity> {
        let now = ticks();
        let timed = |node: u32, since: u64, called_at: Option<StackId>| {
            let Node { key, stack: first_called_at, .. } = &self.tree.nodes[node as usize];
            let (name, ns) = (stack.labels.label(key.label).name(), now.saturating_sub(since));
            Some(TimedFrame { kind: key.kind.frame_type()?, name, ns, stack: called_at.or(*first_called_at) })
        };
        let (edge, since, last_seen) = self.gaps.running();
        let open = Vec::from_iter(stack.open().iter().map(|frame| frame.note).chain(self.open_mpi));
        // The gap before the outermost piece of work knows a later call of it than the first.
        let latest_start = self.gaps.latest_end();
        let frames = open.iter().filter_map(|it| {
            timed(it.node, it.start, last_seen.filter(|_| latest_start == Edge::start(it.node)))
        });
        let is_after_frame = self.open_work == 0 && !edge.is_start();
        let after = timed(edge.node(), since, last_seen).filter(|_| is_after_frame);
        self.uses_kokkos().then(|| Activity { frames: frames.collect(), after })
    }

    fn copy_kind(&mut self, DeepCopy { to, from, .. }: DeepCopy<'_>, stack: &mut Stack<Self>) -> Kind {
        let ends = [to.space.bytes(), from.space.bytes(), from.label.bytes()];
        Kind::Copy(ends.map(|end| stack.intern(self, FrameType::Copy, Label::new(end))))
    }

    /// Counts an allocation under the open frame, and returns its account.
    #[inline(always)]
    pub fn allocate(
        &mut self,
        (space, view, now): (usize, Allocation<'_>, u64),
        accounts: &mut Vec<Account>,
        stack: &mut Stack<Self>,
    ) -> u32 {
        let (parent, label) = (context(stack.open()), stack.intern(self, FrameType::Copy, view.label));
        let node = self.node(Key { parent, label, kind: Kind::Allocation(space as u32) }, stack);
        let Node { tally, empty, calls_to_look, .. } = self.tree.add_call(node, now, now);
        tally.add_bytes(view.bytes);
        *empty += u64::from(view.bytes == 0);
        *calls_to_look -= 1;
        if *calls_to_look == 0 {
            self.look_at_allocation(node);
        }
        *self.tree.node(node).account.get_or_insert_with(|| {
            accounts.push(Account::new(Site { thread: self.index, node }));
            accounts.len() as u32 - 1
        })
    }

    /// Adds what the metrics find in an event to the open frame.
    #[inline(always)]
    pub fn measure(&mut self, event: &Event<'_>, stack: &Stack<Self>) {
        metrics::measure(event, &mut self.tree.node(context(stack.open())).metrics);
    }

    /// The open frame, and whether it is a kernel or copy.
    #[inline]
    pub fn site(&mut self, stack: &Stack<Self>) -> (Site, bool) {
        let node = context(stack.open());
        (Site { thread: self.index, node }, self.tree.node(node).key.kind != Kind::Frame(FrameType::Region))
    }

    pub fn enter_window(&mut self, keeps_trail: bool, now: u64) {
        (self.is_in_window, self.trail) = (true, keeps_trail.then(|| Trail::starting(now)));
    }

    pub fn is_between_work(&self) -> bool {
        self.open_work == 0
    }

    /// What is left of the trail, up to now.
    pub fn rest_of_trail(&mut self, stack: &Stack<Self>) -> Option<Vec<Stretch>> {
        let (mut trail, end) = (self.trail.clone()?, ticks());
        let mut open = stack.open().iter().map(|frame| frame.note).chain(self.open_mpi);
        let work =
            open.find_map(|timed| Some((Place::Frame(timed.node), self.tree.node(timed.node).doing()?)));
        let (place, doing) = work.unwrap_or((Place::Gap(self.gaps.next_row()), Doing::HostCode));
        trail.add(Stretch { end, place, doing });
        Some(trail.take())
    }

    /// The calls of each frame and gap so far.
    pub fn counts(&mut self) -> impl Iterator<Item = (Spot, Slice)> {
        let mut progress = self.tree.progress();
        // A thread without events, such as a library's, is taken to launch at an even pace.
        let has_no_events = !self.uses_kokkos();
        if *self.is_counted_by_time.get_or_insert(has_no_events) {
            let (from, to) = (self.first_seen, ticks());
            progress[ROOT as usize] = Slice { from, to, calls: to.saturating_sub(from), ..Slice::EMPTY };
        }
        let of_frames = (0..).map(Place::Frame).zip(progress);
        let of_gaps = (0..).map(Place::Gap).zip(self.gaps.tallies().map(|tally| tally.sum()));
        of_frames.chain(of_gaps).map(|(place, calls)| (Spot { thread: self.index, place }, calls))
    }

    /// Frames that outlast the one that they began in move up beside it.
    #[cold]
    fn move_up(&mut self, first: usize, now: u64, stack: &mut Stack<Self>) {
        let latest = self.latest;
        for position in first..stack.open().len() {
            let (parent, mut timed) = (context(&stack.open()[..position]), stack.open()[position].note);
            let (rows, old) = (self.tree.nodes.len(), self.tree.node(timed.node));
            if timed.node != latest {
                // It may have children at its old place, and keeps the time that holds theirs.
                let start = std::mem::replace(&mut timed.start, now);
                old.tally.slice(start, now, rows).total += now.saturating_sub(start);
            }
            let (key, bytes, called_at) = (Key { parent, ..old.key }, old.open_bytes, old.stack);
            timed.node = self.node(key, stack);
            // The stack now is that of the frame that has ended.
            let new = self.tree.node(timed.node);
            (new.open_bytes, new.stack) = (bytes, called_at);
            *stack.note(position) = Timed::new(key.kind, (timed.node, parent), timed.start);
        }
    }

    pub fn snapshot(&self, stack: &Stack<Self>) -> ThreadSnapshot {
        let (mut nodes, now) = (self.tree.nodes.clone(), ticks());
        for timed in stack.open().iter().map(|frame| frame.note).chain(self.open_mpi) {
            let Node { tally, open_bytes, .. } = &mut nodes[timed.node as usize];
            tally.add_call(timed.start, now, 1);
            tally.add_bytes(*open_bytes);
        }
        let gaps = self.gaps.snapshot(self.is_in_gap().then(|| (Edge::end(context(stack.open())), now)));
        let stacks = self.unwinder.as_ref().map(|it| it.stacks.clone()).unwrap_or_default();
        let running = if self.open_kernels > 0 { now.saturating_sub(self.kernels_open_since) } else { 0 };
        let (labels, kernel_ticks) = (stack.labels.clone(), self.kernel_ticks + running);
        ThreadSnapshot {
            index: self.index,
            nodes,
            labels,
            kernel_ticks,
            gaps,
            stacks,
            sampler: self.sampler.clone(),
        }
    }
}

impl Follower for Thread {
    /// The node that the label had last time.
    type Name = u32;
    type Note = Timed;
    const KEEPS_LABELS: bool = true;
    const TIMES_FRAMES: bool = true;

    fn takes_label(&mut self, kind: FrameType, labels: &LabelTable<u32>) -> bool {
        let is_region = kind == FrameType::Region;
        self.labels_of_work += usize::from(!is_region);
        self.has_room(is_region)
            && (is_region || self.labels_of_work <= table_limit(MAX_ROWS))
            && labels.text_bytes() < MAX_LABEL_BYTES
    }

    #[inline(always)]
    fn opened(&mut self, frame: &mut Frame<Timed>, begin: Event<'_>, stack: &mut Stack<Self>) {
        let (parent, label): (_, LabelId) = (context(stack.open()), frame.label);
        let kind = match begin {
            Event::BeginFence(fence) => Kind::Fence(fence.device.sync_reason()),
            Event::BeginCopy(copy) if !frame.is_folded => self.copy_kind(copy, stack),
            _ => Kind::Frame(frame.kind),
        };
        if frame.is_folded {
            // Its time is part of its parent's. A region joins the one that stands for all deeper ones.
            let (above, now, rows) = (self.tree.node(parent).key, ticks(), self.tree.nodes.len());
            if (above.label, above.kind) == (label, kind) {
                return self.tree.node(parent).tally.slice(now, now, rows).calls += 1;
            }
            let node = self.node(Key { parent, label, kind }, stack);
            self.tree.add_call(node, now, now);
            return;
        }
        let node = self.node(Key { parent, label, kind }, stack);
        let Node { open_bytes, metrics, is_on_gpu, .. } = self.tree.node(node);
        metrics::measure(&begin, metrics);
        match begin {
            Event::BeginKernel(kernel) => *is_on_gpu = kernel.device.backend() == Backend::Cuda,
            Event::BeginCopy(copy) => {
                *open_bytes = copy.bytes_moved();
                *is_on_gpu = [copy.to, copy.from].iter().any(|end| end.space.bytes() == b"Cuda");
            }
            _ => {}
        }
        frame.note = Timed::new(kind, (node, parent), self.start(node, frame.kind));
    }

    #[inline(always)]
    fn opened_fast(
        &mut self,
        begin: (FrameType, UnmeasuredLabel<'_>, DeviceId),
        now: u64,
        stack: &Stack<Self>,
    ) -> Option<(LabelId, Timed)> {
        self.begin_as_guessed(begin, now, stack)
    }

    #[inline(always)]
    fn closed_fast(&mut self, kind: FrameType, frame: &Frame<Timed>, now: u64) -> bool {
        self.end_as_guessed(kind, frame, now)
    }

    #[inline(always)]
    fn closed(&mut self, frame: Frame<Timed>, ending: Ending, stack: &mut Stack<Self>) {
        let mut now = ending.ticks;
        if frame.is_folded {
            return;
        }
        let is_sampled = self.is_sample_due(now) && ending.is_on_own_thread;
        if is_sampled && frame.kind != FrameType::Region {
            now = self.sample_work(frame.note, now);
        }
        self.count_end(frame.kind, now);
        if frame.kind == FrameType::Region && self.is_in_gap() {
            let gap = self.gap_before(Edge::end(frame.note.node), ending.is_on_own_thread);
            if is_sampled {
                now = self.sample_gap(gap, now);
            }
            self.end_gap(gap, now);
        }
        let node = self.end(frame.note, now);
        if frame.kind == FrameType::Copy {
            node.tally.add_bytes(node.open_bytes);
        }
        if ending.position < stack.open().len() {
            self.move_up(ending.position, now, stack);
        }
    }
}
