//! Compiles only while each public item keeps its path and signature.

#![allow(dead_code, unused_imports, deprecated)]

use kokkoscope_common::testing::{Driver, Place};
use kokkoscope_common::*;
use std::{borrow::Cow, io, path::PathBuf, sync::Mutex};

/// A tool may have an allocator of its own.
#[global_allocator]
static ALLOCATOR: std::alloc::System = std::alloc::System;

struct Everything;

impl Tool for Everything {
    const NAME: &str = "everything";
    const ABOUT: &str = "";
    const SETTINGS: &[Setting] = settings::SHARED;

    fn start(startup: &Startup) -> Self {
        let _: (&Output, i32, u64) = (&startup.output, startup.sequence, startup.interface_version);
        startup.announce("Everything");
        Self
    }
    fn report(&self, _: &Output) -> io::Result<()> { Ok(()) }
    fn wants_fences(&self, backend: Backend) -> bool { backend.is_asynchronous() }
    fn arguments(&self, _: &[String]) {}
    fn begin_kernel(&self, Kernel { kind: _, label: _, device: _, .. }: Kernel<'_>) -> KernelId { 1.into() }
    fn end_kernel(&self, _: FrameType, id: KernelId) { let _: u64 = id.get(); }
    fn push_region(&self, _: Label<'_>) {}
    fn pop_region(&self) {}
    fn allocate(&self, Allocation { space: _, label: _, address: _, bytes: _, .. }: Allocation<'_>) {}
    fn deallocate(&self, _: Allocation<'_>) {}
    fn begin_copy(&self, DeepCopy { to: CopySide { space: _, label: _, address: _, .. }, from: _, bytes: _, .. }: DeepCopy<'_>) {}
    fn end_copy(&self) {}
    fn begin_fence(&self, Fence { label: _, device: _, .. }: Fence<'_>) -> KernelId { KernelId::default() }
    fn end_fence(&self, _: KernelId) {}
    fn create_section(&self, _: Label<'_>) -> u32 { 0 }
    fn start_section(&self, _: u32) {}
    fn stop_section(&self, _: u32) {}
    fn destroy_section(&self, _: u32) {}
    fn mark(&self, _: Label<'_>) {}
    fn dual_view_modify(&self, DualViewEvent { label: _, address: _, .. }: DualViewEvent<'_>) {}
    fn dual_view_sync(&self, _: DualViewEvent<'_>) {}
    fn metadata(&self, _: &str, _: &str) {}
}

export_tool!(Everything: kernels, regions, memory, copies, fences, sections, markers, dual_views, metadata,);

struct Count(u64);

impl ThreadState for Count {
    fn new(_: usize) -> Self { Self(0) }
    fn thread_ended(&mut self) {}
}

#[test]
fn the_driver_sends_every_kind_of_event() {
    let (run, place): (_, Place<'_>) = (Driver::<Everything>::start(), ("Host", "a", 16));
    run.region("r", || run.kernel("k"));
    run.fence("f");
    run.allocate(place, 8);
    run.deallocate(place, 8);
    run.copy(place, place, 8);
    run.dual_view_modify(place);
    run.dual_view_sync(place);
    run.tool().pop_region();
    assert_eq!(run.begin_kernel(FrameType::Scan, "k", DeviceId(1)).get(), 1);
    assert_eq!((run.report(), run.report_on(Occasion::Exit), run.file("x")), ("".into(), "".into(), None));
}

fn labels_and_addresses(label: Label<'_>, address: Address, handle: SpaceHandle, device: DeviceId) {
    let _: (&[u8], String, &str, Cow<'_, str>) = (label.bytes(), label.name(), Label::UNNAMED, demangle(""));
    let _: &u8 = LabelMap::default().get(Label::new(b""), |_: Label<'_>| 1);
    let _: (DeviceValue<usize>, bool) = (address.opaque().offset(-1), address.is_null());
    let _: Option<usize> = DeviceValue::new(1).bytes_past(DeviceValue::new(0));
    let _ = (Address::Host(HostValue::new(HostValue::new(1).get())), Address::Device(DeviceValue::new(1)));
    let _: unsafe fn(DeviceValue<usize>) -> HostValue<usize> = DeviceValue::assume_host;
    let _ = (SpaceHandle::new(""), SpaceHandle::from_bytes(handle.bytes()), handle.is_named(b""), handle.is_host());
    let _: (String, bool, &str) = (handle.name(), handle.space() == Space::parse(""), Space::CudaUvm.name());
    let ExecutionSpace { backend: _, device: _, instance: _ } = device.decode(abi::INTERFACE_VERSION);
    let _: (Backend, SyncReason, bool) = (device.backend(), device.sync_reason(), FrameType::For.is_kernel());
    let _ = [FrameType::name, FrameType::log_name, FrameType::table_name, FrameType::constant_name];
    let _ = format!("{label} {label:?} {address} {handle:?} {} {}", FrameType::Device, SyncReason::Global);
}

fn threads_and_regions(counts: PerThread<Count>, mut regions: RegionStack<u8>) {
    let _: Option<u64> = PerThread::<Count>::default().with(|count| count.0);
    counts.visit(|count| count.0 += *lock(&Mutex::new(1)));
    let _: (bool, Option<u8>, u64, bool) = (regions.push(1), regions.pop(), regions.depth(), regions.is_too_deep());
    let _: (&[u8], usize, RegionStack<u8>) = (regions.clone().open(), MAX_DEPTH, RegionStack::default());
}

fn output(out: &Output, mut stream: Stream, occasion: Occasion) -> io::Result<PathBuf> {
    let _: (Occasion, Option<&Launcher>, u32, &str) = (out.occasion(), out.launcher(), out.rank(), out.stem());
    let _: [Stream; 2] = [out.clone().file_stream(""), out.stdout_stream()];
    let _ = [Occasion::Finalize, Occasion::Exit, Occasion::Signal(""), Occasion::Snapshot];
    let _: [Option<String>; 2] = [occasion.partial_line(&[]), occasion.partial_log_line(&[])];
    let _: (Option<&str>, Option<&std::path::Path>) = (occasion.partial_cause(), stream.path());
    let _ = Launcher::detect().map(|it| (it.has_peers(), it.rank, it.size, it.job));
    stream.buffer().push(0);
    stream.flush();
    stream.flush_with_trailer(b"");
    stream.release();
    out.banner("");
    out.remove_files();
    out.print("").and(out.print_naming(&[], "")).and(out.print_stderr(""))?;
    out.write_file("", |file: &mut dyn io::Write| file.flush())
}

fn modules(line: &mut Vec<u8>, address: Address) {
    let clock::Clock { start_ticks: _, start_unix_ns: _, .. } = clock::Clock::start();
    let reading @ clock::Reading { ticks: _, elapsed_ns: _, ns_per_tick: _ } = clock::Clock::start().read();
    let _: (u64, String, u64) = (reading.ns(clock::ticks()), process::host_name(), process::peak_resident_bytes());
    let _: (Option<PathBuf>, Vec<PathBuf>) = (process::own_library(), process::loaded_libraries());
    let [flag, ..] = [Setting::flag("", ""), Setting::new("", "", ""), settings::OUTPUT_DIR, settings::QUIET];
    let _ = [settings::CATCH_SIGNALS.name(), settings::SNAPSHOT_SECONDS.name()];
    let _ = (flag.raw(), flag.parse(|text| Some(text.len())), flag.switch(), flag.is_on(), flag.number(0..=1));
    let _: (Cow<'_, str>, String, String) = (text::printable(""), text::file_name_part(b""), text::partial_line("", &[]));
    text::push_aligned(line, b"", 1);
    text::push_number(line, -1_i64, 1, 1);
    text::push_address(line, address, 1);
    warnings::warn("", "");
    warnings::warn_of(&io::Error::other(""));
    warnings::warn_of_open_frames(&[String::new()]);
    [warnings::POP_WITHOUT_PUSH, warnings::END_WITHOUT_BEGIN, warnings::TOO_DEEP, warnings::DEEPER_FRAMES].map(warnings::count);
}

use abi::{
    Begin, BeginContext, BeginDeepCopy, CandidateValueType, Candidates, CreateSection, DeclareGoal, DeclareMetadata,
    DeclareType, DeviceInfo, DualView, End, EndContext, Init, Labelled, Memory, OptimizationGoal, OptimizationType,
    ParseArgs, Plain, PrintHelp, ProvideInterface, RequestSettings, RequestValues, Section, SpaceHandle as _,
    StatisticalCategory, ToolFence, ToolProgrammingInterface, ToolSettings, TuningString, Value, ValueRange, ValueSet,
    ValueType, Values, VariableInfo, VariableValue,
};
