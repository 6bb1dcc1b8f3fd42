//! With device timing: a track for each GPU stream, and an arrow from each launch to its work.

use super::events::{Encoder, Quoted, Subject};
use super::file::TraceFile;
use super::track::{BATCH_BYTES, Track};
use hashbrown::HashMap;
use kokkoscope_common::frames::{Frames, LabelTable};
use kokkoscope_common::{FrameType, Label, LabelMap, lock};
use kokkoscope_gpu::{Consumer, DeviceTimer, Operation};
use serde_json::json;
use std::sync::{Arc, Mutex};

/// Work launched from further call paths is shown under the GPU's own name for it.
const MAX_PATHS: usize = 1 << 16;
const MAX_PATH_BYTES: usize = 16 << 20;
/// A program that keeps making streams gets new tracks after this many.
const MAX_STREAMS: usize = 1024;

#[derive(Clone, Copy)]
pub struct Launch {
    track: u32,
    ns: u64,
    /// A position in `Paths::subjects`, for the work of a Kokkos kernel or copy.
    subject: Option<u32>,
}

pub struct Streams {
    timer: DeviceTimer<Launch>,
    file: Arc<TraceFile>,
    frames: &'static Frames<Track>,
    paths: Mutex<Paths>,
    tracks: Mutex<Tracks>,
}

/// The subjects of device slices, by the open frames at their launch.
#[derive(Default)]
struct Paths {
    subjects: LabelTable<Arc<Subject>>,
    key: Vec<u8>,
}

#[derive(Default)]
struct Tracks {
    /// The tracks, by device and stream.
    streams: HashMap<(u32, u32), StreamTrack>,
    /// The GPU's own names for work without a label, outside graphs and inside them.
    own_names: [LabelMap<Arc<Subject>>; 2],
    /// Gives arrows and overlapping slices their ids.
    operations: u64,
    waiting_bytes: usize,
}

struct StreamTrack {
    number: u32,
    encoder: Encoder,
    busy_until_ns: u64,
}

impl Streams {
    pub fn start(file: &Arc<TraceFile>, frames: &'static Frames<Track>) -> &'static Self {
        let (timer, file, (paths, tracks)) =
            (DeviceTimer::from_settings(), Arc::clone(file), Default::default());
        let streams: &Self = Box::leak(Box::new(Self { timer, file, frames, paths, tracks }));
        streams.timer.start(streams);
        streams
    }

    pub fn write(&self) {
        lock(&self.tracks).write(&self.file);
    }
}

impl Paths {
    fn position<'a>(&mut self, frames: impl Iterator<Item = (FrameType, Label<'a>)> + Clone) -> Option<u32> {
        self.key.clear();
        for (kind, label) in frames.clone() {
            self.key.extend_from_slice(label.bytes());
            self.key.extend_from_slice(&[0, kind as u8]);
        }
        if let Some(position) = self.subjects.find(Label::new(&self.key)) {
            return Some(position);
        }
        let (kind, label) = frames.clone().last().filter(|(kind, _)| *kind != FrameType::Region)?;
        if self.subjects.has_reached(MAX_PATHS, MAX_PATH_BYTES) {
            return None;
        }
        let regions: Vec<_> =
            frames.filter(|(kind, _)| *kind == FrameType::Region).map(|(_, label)| label.name()).collect();
        let args = json!({ "launched_as": kind.name(), "regions": regions.join("/") });
        let subject = Subject::with_args(&Quoted::new(&label.name()), FrameType::Device.name(), Some(&args));
        Some(self.subjects.insert(Label::new(&self.key), subject.into()))
    }
}

impl Tracks {
    fn add(
        &mut self,
        file: &TraceFile,
        subject: Option<Arc<Subject>>,
        launch: Option<Launch>,
        work: &Operation<Label<'_>>,
    ) {
        let subject = subject.unwrap_or_else(|| {
            let own_name = |_: Label<'_>| Subject::new(&work.own_name(), FrameType::Device.name()).into();
            Arc::clone(self.own_names[usize::from(work.in_graph)].get(work.name, own_name))
        });
        let track = self.streams.entry((work.device, work.stream)).or_insert_with(|| {
            let (number, name) = (file.new_track(), format!("GPU {} stream {}", work.device, work.stream));
            StreamTrack { number, encoder: Encoder::new(file.rank, number, &name), busy_until_ns: 0 }
        });
        let start_ns = work.start_unix_ns.saturating_sub(file.clock.start_unix_ns);
        let (end_ns, length_before) = (start_ns + work.duration_ns(), track.encoder.text.len());
        self.operations += 1;
        let id = (u64::from(file.rank) + 1) << 40 | self.operations;
        if start_ns < track.busy_until_ns {
            // Branches of a graph can overlap in one stream.
            track.encoder.overlapping_slice(&subject, 1 << 62 | id, start_ns, end_ns);
        } else {
            track.encoder.slice(&subject, start_ns, end_ns);
            track.busy_until_ns = end_ns;
            // The two clocks differ a little, and an arrow must point forward in time.
            if let Some(launch) = launch.filter(|launch| launch.ns + 2 < end_ns) {
                track.encoder.arrow(id, (file.rank, launch.track, launch.ns), start_ns.max(launch.ns) + 1);
            }
        }
        self.waiting_bytes += track.encoder.text.len() - length_before;
        if self.waiting_bytes >= BATCH_BYTES || self.streams.len() > MAX_STREAMS {
            self.write(file);
        }
    }

    fn write(&mut self, file: &TraceFile) {
        for track in self.streams.values_mut().filter(|track| !track.encoder.text.is_empty()) {
            file.write(track.number, &mut std::mem::take(&mut track.encoder.text), Vec::new());
        }
        self.waiting_bytes = 0;
        if self.streams.len() > MAX_STREAMS {
            self.streams.clear();
        }
    }
}

impl Consumer for Streams {
    type Launch = Launch;

    fn timer(&self) -> &DeviceTimer<Launch> {
        &self.timer
    }

    fn launching(&self, _: u32) -> Option<Launch> {
        self.frames.with(|track, stack| {
            let frames = stack.open().iter().filter(|frame| frame.kind != FrameType::Fence).map(|frame| {
                let copy_name = frame.note.details.as_ref().and_then(|details| details.copy_name.as_ref());
                let of_copy = copy_name.map(|name| Label::new(name.as_bytes()));
                (frame.kind, of_copy.unwrap_or(stack.labels.label(frame.label)))
            });
            let subject = lock(&self.paths).position(frames);
            Launch { track: track.number, ns: track.arrow_start_ns(stack), subject }
        })
    }

    fn completed<'a>(&self, work: impl Iterator<Item = (Option<Launch>, &'a Operation<Label<'a>>)>) {
        let mut tracks = lock(&self.tracks);
        for (launch, operation) in work {
            let position = launch.and_then(|launch| launch.subject).filter(|_| !operation.in_graph);
            let subject = position.map(|position| Arc::clone(lock(&self.paths).subjects.value(position)));
            tracks.add(&self.file, subject, launch, operation);
        }
    }
}
