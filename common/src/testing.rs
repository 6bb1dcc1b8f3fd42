//! Feeds events to a [`Tool`] in a unit test, without Kokkos.
//!
//! ```
//! # use kokkoscope_common::{Label, Output, Startup, Tool};
//! # use std::sync::Mutex;
//! use kokkoscope_common::testing::Driver;
//!
//! struct LastRegion(Mutex<String>);
//!
//! impl Tool for LastRegion {
//!     const NAME: &str = "last-region";
//!     const ABOUT: &str = "Names the region that opened last.";
//!
//!     fn start(_: &Startup) -> Self {
//!         Self(Mutex::default())
//!     }
//!
//!     fn push_region(&self, label: Label<'_>) {
//!         *self.0.lock().unwrap() = label.name();
//!     }
//!
//!     fn report(&self, out: &Output) -> std::io::Result<()> {
//!         out.print(self.0.lock().unwrap())
//!     }
//! }
//!
//! let run = Driver::<LastRegion>::start();
//! run.region("solve", || run.kernel("dot"));
//! assert_eq!(run.report(), "solve");
//! ```

use crate::boundary::{EXPORTED, arguments::allocation};
use crate::{Address, CopySide, DeepCopy, DeviceId, DualViewEvent, Event, Fence, FrameType};
use crate::{Kernel, KernelId, Label, Occasion, Output, Setting, SpaceHandle, Startup, Tool};
use crate::{abi, settings, tool, tuning};
use std::any::TypeId;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The first instance of the Serial backend.
const SERIAL: DeviceId = DeviceId(1);

/// Plays the part of Kokkos for one tool. Threads can share it.
///
/// The tool gets the groups that it exports, or all if it is not exported, and its panics reach the
/// test. What it prints is captured, without banners, and its files go to a folder that lasts as long as the driver.
pub struct Driver<T> {
    tool: T,
    output: Output,
    folder: PathBuf,
}

/// Where a view's data lies: its memory space, label and address.
pub type ViewData<'a> = (&'a str, &'a str, usize);

impl<T: Tool> Driver<T> {
    /// Starts the tool with every setting unset.
    pub fn start() -> Self {
        Self::with_settings(&[])
    }

    /// Starts the tool as if the environment had only these settings. The settings hold during [`Tool::start`].
    ///
    /// # Panics
    /// If the tool has a method that Kokkos would never call, since its group is not exported.
    pub fn with_settings(values: &'static [(Setting, &'static str)]) -> Self {
        static DRIVERS: AtomicU32 = AtomicU32::new(0);
        let name = format!("kokkoscope-{}-{}", std::process::id(), DRIVERS.fetch_add(1, Relaxed));
        let folder = std::env::temp_dir().join(name);
        fs::create_dir(&folder).expect("cannot make a temporary folder");
        let output = Output::captured(T::NAME, folder.clone());
        let startup = Startup { output, sequence: 0, interface_version: abi::INTERFACE_VERSION };
        let tool = settings::with_test_values(values, || T::start(&startup));
        let driver = Self { tool, output: startup.output, folder };
        with_every_event(|event| {
            assert!(
                Self::is_exported(&event) || !tool::has_method_for(&driver.tool, event),
                "{} has a method of the group `{}`, which its export_tool! does not name",
                T::NAME,
                event.group()
            );
        });
        driver
    }

    fn is_exported(event: &Event<'_>) -> bool {
        EXPORTED
            .get()
            .is_none_or(|(tool, groups)| *tool != TypeId::of::<T>() || groups.contains(&event.group()))
    }

    /// Any event. Returns the id of the kernel, fence or section that it begins.
    pub fn send(&self, event: Event<'_>) -> KernelId {
        if Self::is_exported(&event) { self.tool.event(event) } else { KernelId::default() }
    }

    /// The tool itself.
    pub fn tool(&self) -> &T {
        &self.tool
    }

    /// A whole `parallel_for` on the Serial backend.
    pub fn kernel(&self, label: &str) {
        self.send(Event::EndKernel(FrameType::For, self.begin_kernel(FrameType::For, label, SERIAL)));
    }

    /// The begin of any kernel. [`Event::EndKernel`] takes the id.
    pub fn begin_kernel(&self, kind: FrameType, label: &str, device: DeviceId) -> KernelId {
        self.send(Event::BeginKernel(Kernel { kind, label: label_of(label), device }))
    }

    /// A whole fence.
    pub fn fence(&self, label: &str) {
        self.send(Event::EndFence(
            self.send(Event::BeginFence(Fence { label: label_of(label), device: SERIAL })),
        ));
    }

    /// A region around the events that `inside` sends.
    pub fn region(&self, label: &str, inside: impl FnOnce()) {
        self.send(Event::PushRegion(label_of(label)));
        inside();
        self.send(Event::PopRegion);
    }

    /// An allocation.
    pub fn allocate(&self, view: ViewData<'_>, bytes: u64) {
        with_side(view, |side| self.send(Event::Allocate(allocation(side, bytes))));
    }

    /// A free.
    pub fn deallocate(&self, view: ViewData<'_>, bytes: u64) {
        with_side(view, |side| self.send(Event::Deallocate(allocation(side, bytes))));
    }

    /// A whole deep copy.
    pub fn copy(&self, to: ViewData<'_>, from: ViewData<'_>, bytes: u64) {
        with_side(to, |to| with_side(from, |from| self.send(Event::BeginCopy(DeepCopy { to, from, bytes }))));
        self.send(Event::EndCopy);
    }

    /// The side of a DualView that lies there is marked as changed.
    pub fn dual_view_modify(&self, side: ViewData<'_>) {
        with_side(side, |side| self.send(Event::DualViewModify(dual_view(side))));
    }

    /// The side of a DualView that lies there was overwritten from the other.
    pub fn dual_view_sync(&self, side: ViewData<'_>) {
        with_side(side, |side| self.send(Event::DualViewSync(dual_view(side))));
    }

    /// Asks for the report of a finished run. Returns what the tool has printed since the last one.
    ///
    /// # Panics
    /// If the report fails.
    pub fn report(&self) -> String {
        self.report_on(Occasion::Finalize)
    }

    /// As [`report`](Self::report), for any occasion.
    pub fn report_on(&self, occasion: Occasion) -> String {
        self.tool.report(&self.output.on(occasion)).expect("the report failed");
        self.output.take_captured()
    }

    /// The text of the tool's file whose name ends like this, if there is one.
    pub fn file(&self, ending: &str) -> Option<String> {
        let mut files = fs::read_dir(&self.folder).ok()?.flatten();
        let file = files.find(|file| file.file_name().to_string_lossy().ends_with(ending))?;
        fs::read_to_string(file.path()).ok()
    }
}

impl<T> Drop for Driver<T> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn label_of(text: &str) -> Label<'_> {
    Label::new(text.as_bytes())
}

fn with_side<R>((space, label, address): ViewData<'_>, send: impl FnOnce(CopySide<'_>) -> R) -> R {
    let space = &SpaceHandle::new(space);
    send(CopySide { space, label: label_of(label), address: Address::new(address, !space.is_host()) })
}

fn dual_view(CopySide { label, address, .. }: CopySide<'_>) -> DualViewEvent<'_> {
    DualViewEvent { label, address }
}

/// Sends one event for each event method of [`Tool`].
#[rustfmt::skip]
fn with_every_event(each: impl FnMut(Event<'_>)) {
    use Event::*;
    let (label, kind, id, device) = (label_of(""), FrameType::For, KernelId::default(), SERIAL);
    let (name, candidates) = (String::new(), tuning::Candidates::Any);
    with_side(("Host", "", 0), |side| [
        BeginKernel(Kernel { kind, label, device }), EndKernel(kind, id), PushRegion(label), PopRegion,
        Allocate(allocation(side, 0)), Deallocate(allocation(side, 0)), Mark(label), Metadata(label, label),
        BeginCopy(DeepCopy { to: side, from: side, bytes: 0 }), EndCopy,
        BeginFence(Fence { label, device }), EndFence(id),
        CreateSection(label), StartSection(0), StopSection(0), DestroySection(0),
        DualViewModify(dual_view(side)), DualViewSync(dual_view(side)),
        DeclareVariable(&tuning::Variable { id: 0, name, is_output: true, candidates }), BeginContext(0),
        DeclareGoal(0, tuning::Goal::Minimize(0)), RequestValues(0, &[], &Vec::new().into()), EndContext(0, None),
    ].into_iter().for_each(each));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Allocation;
    use std::sync::Mutex;

    const TITLE: Setting = Setting::new("PATH", "text", "A variable that the real environment has.");

    struct Notes(Mutex<String>);

    impl Notes {
        fn note(&self, what: &str, label: Label<'_>, address: Address) {
            let side = if matches!(address, Address::Host(_)) { "host" } else { "device" };
            *self.0.lock().unwrap() += &format!("; {what} {label} {side} {address}");
        }
    }

    impl Tool for Notes {
        const NAME: &str = "notes";
        const ABOUT: &str = "";

        fn start(startup: &Startup) -> Self {
            startup.announce("Notes");
            Self(Mutex::new(TITLE.parse(|title| Some(title.to_owned())).unwrap_or_default()))
        }

        fn deallocate(&self, allocation: Allocation<'_>) {
            self.note("free", allocation.label, allocation.address);
        }

        fn begin_copy(&self, copy: DeepCopy<'_>) {
            self.note("to", copy.to.label, copy.to.address);
        }

        fn dual_view_sync(&self, side: DualViewEvent<'_>) {
            self.note("sync", side.label, side.address);
        }

        fn report(&self, out: &Output) -> std::io::Result<()> {
            out.print(self.0.lock().unwrap())
        }
    }

    #[test]
    fn events_arrive_typed_and_only_the_given_settings_count() {
        let run = Driver::<Notes>::with_settings(&[(TITLE, "title")]);
        run.deallocate(("Cuda", "a", 16), 8);
        run.copy(("Host", "b", 32), ("Cuda", "a", 16), 8);
        run.dual_view_sync(("HIP", "c", 48));
        assert_eq!(run.report(), "title; free a device 0x10; to b host 0x20; sync c device 0x30");
        assert_eq!(Driver::<Notes>::start().report(), "");
        assert!(TITLE.raw().is_some());
    }

    #[test]
    fn files_can_be_read_and_go_with_the_driver() {
        let run = Driver::<Notes>::start();
        assert_eq!(run.report_on(Occasion::Snapshot), "");
        assert_eq!(run.file(".notes.txt").unwrap(), "KokkosP: partial report (snapshot)\n");
        let folder = run.folder.clone();
        drop(run);
        assert!(!folder.exists());
    }
}
