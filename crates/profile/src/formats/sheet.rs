//! The timer's flat list, in seconds as its files hold them.

use crate::units::{nanoseconds, ratio, seconds};
use crate::{Node, Profile, Source, Stats, Tree, TreeBuilder};
use hashbrown::HashMap;
use kokkoscope_common::FrameType;

#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub run_seconds: f64,
    pub kernel_seconds: f64,
    /// Regions, kernels, and copies that have a device time.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub kind: FrameType,
    pub name: String,
    pub calls: u64,
    /// The time on the device where that is known, or else on the host.
    pub seconds: f64,
    pub squared_seconds: f64,
    pub on_device: Option<OnDevice>,
    /// No window of sampled timing saw the frame, so `seconds` are those of its launches.
    pub is_untimed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct OnDevice {
    pub operations: u64,
    pub host_seconds: f64,
    pub uncertainty_seconds: f64,
}

impl Line {
    /// Makes a line whose calls are of equal length.
    pub fn new(kind: FrameType, name: String, calls: u64, seconds: f64) -> Self {
        let squared_seconds = seconds * seconds / calls.max(1) as f64;
        Self { kind, name, calls, seconds, squared_seconds, on_device: None, is_untimed: false }
    }

    /// A line has no shortest and longest call, so both are the mean.
    pub fn into_node(self) -> Node {
        let (calls, total_ns) = (self.calls, nanoseconds(self.seconds));
        let (mean_ns, squares) = (total_ns / calls.max(1), self.squared_seconds * 1e18);
        let host = Stats { calls, total_ns, min_ns: mean_ns, max_ns: mean_ns, squares, ranks: None };
        Node { host, ..Node::new(None, self.kind, self.name) }
    }

    fn of(row: &Node) -> Self {
        let (host_seconds, device) =
            (seconds(row.host.total_ns), row.device.filter(|_| row.kind != FrameType::Region));
        Self {
            kind: row.kind,
            name: row.name.to_owned(),
            calls: row.calls(),
            seconds: seconds(row.work_ns()),
            squared_seconds: row.work().squares / 1e18,
            on_device: device.map(|device| OnDevice {
                operations: device.calls,
                host_seconds,
                uncertainty_seconds: seconds(row.uncertainty_ns()),
            }),
            is_untimed: row.is_untimed(),
        }
    }

    /// Whether this is a kernel, or GPU work without a label.
    pub fn is_kernel(&self) -> bool {
        crate::counts_as_kernel(self.kind)
    }

    pub fn seconds_per_call(&self) -> f64 {
        self.seconds / self.calls.max(1) as f64
    }
}

impl Sheet {
    pub fn of(profile: &Profile) -> Self {
        let is_listed = |row: &&Node| match row.kind {
            FrameType::Fence | FrameType::Mpi => false,
            FrameType::Copy => row.device.is_some() || row.is_untimed(),
            _ => true,
        };
        let lines = Tree::new(profile).rows().iter().filter(is_listed).map(Line::of).collect();
        let sheet = Self::of_lines(seconds(profile.wall.total_ns), lines);
        // On the host, kernels can nest, and their sum would count the inner ones twice.
        if profile.device.is_some() {
            sheet
        } else {
            Self { kernel_seconds: seconds(profile.kernel_ns), ..sheet }
        }
    }

    /// A flat profile of one process.
    pub fn into_profile(self, source: Source) -> Profile {
        let mut tree = TreeBuilder::default();
        for line in self.lines {
            tree.add(None, &line.into_node());
        }
        Profile {
            kernel_ns: nanoseconds(self.kernel_seconds),
            nodes: tree.finish().0,
            ..Profile::imported(source, self.run_seconds)
        }
    }

    pub fn of_lines(run_seconds: f64, lines: Vec<Line>) -> Self {
        let kernel_seconds =
            lines.iter().filter(|line| line.is_kernel()).fold(0.0, |sum, line| sum + line.seconds);
        Self { run_seconds, kernel_seconds, lines }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.is_kernel())
    }

    pub fn of_kind(&self, kind: FrameType) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.kind == kind)
    }

    pub fn kernel_calls(&self) -> u64 {
        self.kernels().map(|line| line.calls).fold(0, u64::saturating_add)
    }

    /// Threads and streams can add up to more than the run.
    pub fn percent_in_kernels(&self) -> f64 {
        100.0 * ratio(self.kernel_seconds.min(self.run_seconds), self.run_seconds)
    }

    pub fn seconds_outside_kernels(&self) -> f64 {
        (self.run_seconds - self.kernel_seconds).max(0.0)
    }
}

/// Sums sheets as `kp_reader` does: no time is rounded, so the digits are those of the C++ program.
impl FromIterator<Sheet> for Sheet {
    fn from_iter<I: IntoIterator<Item = Sheet>>(sheets: I) -> Self {
        let (mut sum, mut lines) = (Self::default(), HashMap::<_, Line>::new());
        for sheet in sheets {
            sum.run_seconds += sheet.run_seconds;
            sum.kernel_seconds += sheet.kernel_seconds;
            for line in sheet.lines.into_iter().filter(|line| line.kind != FrameType::Copy) {
                let empty =
                    || Line { calls: 0, seconds: 0.0, squared_seconds: 0.0, on_device: None, ..line.clone() };
                let total = lines.entry((line.kind, line.name.clone())).or_insert_with(empty);
                total.calls = total.calls.saturating_add(line.calls);
                total.seconds += line.seconds;
                total.squared_seconds += line.squared_seconds;
            }
        }
        sum.lines = lines.into_values().collect();
        sum.lines.sort_by(|a, b| {
            b.seconds.total_cmp(&a.seconds).then_with(|| (&a.name, a.kind).cmp(&(&b.name, b.kind)))
        });
        sum
    }
}
