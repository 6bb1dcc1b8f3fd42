//! A connector that logs the launches and device records of a real run, for the join's test.
//!
//! Load it with `KOKKOSCOPE_GPU_TIMING=device`. It writes `records.tsv`, in the order of arrival.

use kokkoscope_common::{FrameType, Kernel, KernelId, Label, Output, Startup, Tool, export_tool};
use kokkoscope_gpu::{Consumer, DeviceTimer, Operation};
use std::sync::Mutex;

struct Log {
    timer: DeviceTimer<()>,
    running_kernel: Mutex<String>,
    lines: Mutex<String>,
}

impl Consumer for Log {
    type Launch = ();

    fn timer(&self) -> &DeviceTimer<()> {
        &self.timer
    }

    fn launching(&self, correlation: u32) -> Option<()> {
        *self.lines.lock().unwrap() +=
            &format!("launch\t{correlation}\t{}\n", self.running_kernel.lock().unwrap());
        None
    }

    fn completed<'a>(&self, work: impl Iterator<Item = (Option<()>, &'a Operation<Label<'a>>)>) {
        for (_, Operation { kind, correlation, in_graph, stream, start_unix_ns, end_unix_ns, .. }) in work {
            *self.lines.lock().unwrap() +=
                &format!("{kind:?}\t{correlation}\t{in_graph}\t{stream}\t{start_unix_ns}\t{end_unix_ns}\n");
        }
    }
}

struct Capture(&'static Log);

impl Tool for Capture {
    const NAME: &str = "capture";
    const ABOUT: &str = "Logs launches and device records.";

    fn start(_: &Startup) -> Self {
        let (running_kernel, lines) = (Mutex::new("-".into()), Mutex::default());
        let log: &Log =
            Box::leak(Box::new(Log { timer: DeviceTimer::from_settings(), running_kernel, lines }));
        log.timer.start(log);
        Self(log)
    }

    fn begin_kernel(&self, kernel: Kernel<'_>) -> KernelId {
        *self.0.running_kernel.lock().unwrap() = kernel.label.to_string();
        KernelId::default()
    }

    fn end_kernel(&self, _: FrameType, _: KernelId) {
        *self.0.running_kernel.lock().unwrap() = "-".into();
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        self.0.timer.collect(out.occasion());
        out.write_file("records.tsv", |file| file.write_all(self.0.lines.lock().unwrap().as_bytes()))
            .map(drop)
    }
}

export_tool!(Capture: kernels);
