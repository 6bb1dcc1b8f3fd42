//! The events of the fake GPU, as `fake-gpu/Kokkos_FakeGpu_Sanitizer.hpp` declares them.
//!
//! The `repr(C)` types here and in `in_launch` mirror that header. Each event goes to both the engine and the traffic
//! meter, and the one that is not running ignores it.

use super::{in_launch, transfers};
use crate::masks::Masks;
use crate::meter::{self, with_meter};
use crate::runtime::{self, with_engine, with_event, with_own_thread};
use crate::{lifecycle, reporter};
use kokkoscope_callsite::Stack;
use kokkoscope_common::runtime::{enter, on_own_stack};
use kokkoscope_common::settings::QUIET;
use kokkoscope_common::{Launcher, clock, text};
use kokkoscope_sanitizer::shadow::pages;
use kokkoscope_sanitizer::{
    self as sanitizer, Agent, DualViewEvent, KernelName, OutOfMemory, Side, Space, Wait,
};
use std::cell::OnceCell;
use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;
use std::sync::LazyLock;

/// The assumed size of a kernel's stack: on the thread's own stack, and on one that the program has allocated.
const DEEPEST_STACK: usize = 64 << 20;
const DEEPEST_FOREIGN_STACK: usize = 64 << 10;

#[repr(C)]
struct Shape {
    element_bytes: usize,
    rank: usize,
    strides: [usize; 8],
    extents: [usize; 8],
}

#[repr(C)]
struct DualView {
    sides: [usize; 2],
    bytes: usize,
    flags: usize,
    aborts_if_both_are_marked: bool,
}

#[repr(C)]
struct Launch {
    stack_end: usize,
    functor: *const usize,
    functor_bytes: usize,
    instance: u32,
    kokkos_version: u32,
    iterations: in_launch::Iterations,
}

#[repr(C)]
struct Index {
    data: usize,
    element: usize,
    element_bytes: usize,
    rank: usize,
    indices: [i64; 8],
    extents: [usize; 8],
}

type Text = *const c_char;

#[repr(C)]
struct Sanitizer {
    checks: bool,
    allocate: unsafe extern "C" fn(c_int, Text, usize, usize, &Shape) -> usize,
    deallocate: extern "C" fn(usize),
    copy: unsafe extern "C" fn(u32, *mut u8, *const u8, usize),
    zero: unsafe extern "C" fn(u32, *mut u8, usize),
    mirror: extern "C" fn(usize, usize, usize),
    dual_view: extern "C" fn(c_int, &DualView),
    resize: extern "C" fn(bool),
    make_instance: extern "C" fn(u32, usize),
    end_instance: extern "C" fn(u32),
    wait: unsafe extern "C" fn(u32, c_int, Text),
    begin_kernel: unsafe extern "C" fn(Text, Text, Text),
    end_kernel: extern "C" fn(),
    push_region: unsafe extern "C" fn(Text),
    pop_region: extern "C" fn(),
    enter_device: unsafe extern "C" fn(&Launch),
    leave_device: extern "C" fn(),
    begin_iteration: extern "C" fn(u64) -> u64,
    team_step: extern "C" fn(&in_launch::TeamStep) -> bool,
    renew_scratch: extern "C" fn(usize),
    add_team_stack: extern "C" fn(usize, usize),
    index_outside: extern "C" fn(&Index),
    wrong_side: extern "C" fn(usize, usize),
    launch_limit: unsafe extern "C" fn(Text, Text, bool),
    source_location: unsafe extern "C" fn(*mut u8, usize),
}

#[unsafe(no_mangle)]
extern "C" fn kokkoscope_sanitizer_v3() -> &'static Sanitizer {
    static SANITIZER: LazyLock<Sanitizer> = LazyLock::new(|| Sanitizer {
        checks: enter(start),
        allocate,
        deallocate,
        copy,
        zero,
        mirror,
        dual_view,
        resize,
        make_instance,
        end_instance,
        wait,
        begin_kernel,
        end_kernel,
        push_region,
        pop_region,
        enter_device,
        leave_device,
        begin_iteration: in_launch::begin_iteration,
        team_step: in_launch::team_step,
        renew_scratch,
        add_team_stack,
        index_outside,
        wrong_side,
        launch_limit,
        source_location,
    });
    &SANITIZER
}

fn start() -> bool {
    if let Err(why) = runtime::start() {
        // Under `kokkoscope run`, which sets the quiet mode, the tool prints this notice.
        if !QUIET.is_on() && Launcher::detect().is_none_or(|launcher| launcher.rank == 0) {
            reporter::print(&format!("nothing is checked: {why}"));
        }
        return false;
    }
    lifecycle::prepare();
    transfers::cover_system();
    true
}

/// # Safety
/// `text` is a C string. The backend passes only those.
unsafe fn bytes_of<'a>(text: Text) -> &'a [u8] {
    // SAFETY: the caller promises a C string.
    unsafe { CStr::from_ptr(text) }.to_bytes()
}

unsafe extern "C" fn allocate(
    space: c_int,
    label: Text,
    bytes: usize,
    header_bytes: usize,
    shape: &Shape,
) -> usize {
    enter(transfers::intercept_in_new_libraries);
    let dimensions = shape.extents.into_iter().zip(shape.strides).take(shape.rank).collect();
    let allocation = sanitizer::Allocation {
        space: [Space::Host, Space::Device, Space::Shared, Space::Scratch][space as usize],
        // SAFETY: see `bytes_of`.
        label: text::decode(unsafe { bytes_of(label) }).into(),
        bytes: bytes - header_bytes,
        header_bytes,
        shape: sanitizer::Shape { element_bytes: shape.element_bytes, dimensions },
    };
    if let Some(header) = with_meter(|meter, _| meter.allocate(&allocation)) {
        return header.unwrap_or(0);
    }
    match with_event(|engine, thread| engine.allocate(thread, &allocation)) {
        Some(Ok(header)) => header,
        Some(Err(OutOfMemory::ForShadow)) => lifecycle::fail(&format!(
            "cannot allocate the shadow memory for \"{}\" ({bytes} bytes), so the run cannot be checked; \
             it needs up to three times the memory of the views, so try a smaller input",
            allocation.label
        )),
        Some(Err(OutOfMemory::ForView)) | None => 0,
    }
}

extern "C" fn deallocate(header: usize) {
    with_event(|engine, thread| engine.deallocate(thread, header));
    with_meter(|meter, _| meter.deallocate(header));
}

/// The backend passes 0 for no instance, and for all instances.
fn one_instance(instance: u32) -> Option<u32> {
    (instance != 0).then_some(instance)
}

unsafe extern "C" fn copy(instance: u32, to: *mut u8, from: *const u8, bytes: usize) {
    // A source on the stack is not followed, since its bytes soon belong to other variables.
    let source = Some(from.addr()..from.addr() + bytes).filter(|it| !stack_of_thread().contains(&it.start));
    with_event(|engine, thread| {
        engine.order_copy(thread, one_instance(instance), to.addr()..to.addr() + bytes, source);
        engine.copy(thread, to.addr(), from.addr(), bytes, Agent::CopyEngine);
    });
    // SAFETY: the source and the target both have `bytes` bytes.
    let is_equal = || unsafe { libc::memcmp(to.cast(), from.cast(), bytes) } == 0;
    with_meter(|meter, is_device| {
        meter.copy(is_device, one_instance(instance), to.addr()..to.addr() + bytes, from.addr(), is_equal);
    });
    let start = clock::ticks();
    // SAFETY: Kokkos has asked for this copy.
    unsafe { std::ptr::copy(from, to, bytes) };
    with_own_thread(|thread| thread.time_last_copy(clock::ticks().saturating_sub(start)));
}

unsafe extern "C" fn zero(instance: u32, to: *mut u8, bytes: usize) {
    with_event(|engine, thread| {
        engine.order_copy(thread, one_instance(instance), to.addr()..to.addr() + bytes, None);
        engine.fill(thread, to.addr()..to.addr() + bytes, Agent::CopyEngine);
    });
    with_meter(|meter, _| meter.fill(one_instance(instance), to.addr()..to.addr() + bytes));
    // SAFETY: Kokkos has asked for this fill.
    unsafe { to.write_bytes(0, bytes) };
}

extern "C" fn mirror(mirror: usize, source: usize, bytes: usize) {
    with_event(|engine, _| engine.mirror(mirror, source..source + bytes));
}

extern "C" fn dual_view(
    event: c_int,
    &DualView { sides, bytes, flags, aborts_if_both_are_marked }: &DualView,
) {
    use {DualViewEvent::*, Side::*};
    let event = [Made, Marked(Host), Marked(Device), Synced(Host), Synced(Device), Clearing][event as usize];
    let view = sanitizer::DualView { sides, bytes, flags, aborts_if_both_are_marked };
    with_event(|engine, thread| engine.dual_view(thread, event, &view));
}

extern "C" fn resize(is_under_way: bool) {
    with_own_thread(|thread| thread.set_resizing(is_under_way));
}

extern "C" fn make_instance(instance: u32, position: usize) {
    with_event(|engine, thread| engine.make_instance(thread, instance, position));
}

extern "C" fn end_instance(instance: u32) {
    with_event(|engine, _| engine.end_instance(instance));
    with_meter(|meter, _| meter.end_instance(instance));
}

unsafe extern "C" fn wait(instance: u32, why: c_int, label: Text) {
    let why = [Wait::Fence, Wait::ResultOnHost, Wait::CopyOnHost][why as usize];
    with_event(|engine, thread| engine.wait(thread, one_instance(instance), why));
    with_meter(|meter, _| {
        // SAFETY: see `bytes_of`.
        let label = (!label.is_null()).then(|| text::decode(unsafe { bytes_of(label) }));
        meter.wait(one_instance(instance), label.as_deref());
    });
}

unsafe extern "C" fn begin_kernel(label: Text, functor: Text, tag: Text) {
    // SAFETY: see `bytes_of`.
    let owned = |text: Text| Box::from(unsafe { bytes_of(text) });
    let name = KernelName {
        label: owned(label),
        functor: owned(functor),
        tag: (!tag.is_null()).then(|| owned(tag)),
    };
    if meter::is_running() {
        meter::replace_kernel(Some(name));
    } else {
        with_event(|engine, thread| engine.begin_kernel(thread, name));
    }
}

extern "C" fn end_kernel() {
    with_event(|engine, thread| engine.end_kernel(thread));
    if meter::is_running() {
        meter::replace_kernel(None);
    }
}

unsafe extern "C" fn push_region(label: Text) {
    // SAFETY: see `bytes_of`.
    with_own_thread(|thread| thread.push_region(unsafe { bytes_of(label) }));
}

extern "C" fn pop_region() {
    with_own_thread(sanitizer::Thread::pop_region);
}

unsafe extern "C" fn enter_device(
    &Launch { stack_end, functor, functor_bytes, instance, kokkos_version, ref iterations }: &Launch,
) {
    let iterations = iterations.under(kokkos_version);
    if meter::is_running() {
        Masks::with(|masks| masks.is_device.set(true));
        with_meter(|meter, _| meter.begin_launch(meter::replace_kernel(None), instance, &iterations));
        return;
    }
    let whole = stack_of_thread();
    let [below, above] = if whole.contains(&stack_end) {
        [(stack_end - whole.start).min(DEEPEST_STACK), whole.end - stack_end]
    } else {
        [DEEPEST_FOREIGN_STACK; 2]
    };
    // SAFETY: the functor has `functor_bytes` bytes.
    let words = (0..functor_bytes / size_of::<usize>()).map(|at| unsafe { functor.add(at).read_unaligned() });
    let (stack, host_stack) = (stack_end - below..stack_end, stack_end..stack_end + above);
    let functor = words.collect();
    let launch =
        sanitizer::Launch { stack, host_stack, functor, instance, iterations, peek: in_launch::peek };
    with_event(|engine, thread| engine.enter_device(thread, launch));
}

fn stack_of_thread() -> Range<usize> {
    thread_local!(static STACK: OnceCell<Range<usize>> = const { OnceCell::new() });
    // SAFETY: the calls fill what they are given, and zero is valid for all of it.
    let ask = || unsafe {
        let (mut attributes, mut start, mut bytes) = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut bytes);
            libc::pthread_attr_destroy(&mut attributes);
        }
        start.addr()..start.addr() + bytes
    };
    STACK.with(|stack| stack.get_or_init(|| enter(ask)).clone())
}

extern "C" fn leave_device() {
    with_event(|engine, thread| engine.leave_device(thread));
    Masks::with(|masks| masks.is_device.set(false));
    with_meter(|meter, _| meter.end_launch());
}

extern "C" fn renew_scratch(scratch: usize) {
    with_engine(|engine, thread| engine.renew_scratch(thread, scratch));
    with_meter(|meter, _| meter.renew_scratch(scratch));
}

extern "C" fn add_team_stack(stack: usize, bytes: usize) {
    pages::map_as_stack(stack..stack + bytes);
}

extern "C" fn index_outside(&Index { data, element, element_bytes, rank, indices, extents }: &Index) {
    let element = element..element.saturating_add(element_bytes);
    let index =
        sanitizer::Index { data, element, indices: indices[..rank].into(), extents: extents[..rank].into() };
    with_own_thread(|thread| thread.note_index(index));
}

extern "C" fn wrong_side(data: usize, caller: usize) {
    with_engine(|engine, thread| engine.check_type_of_view(thread, data, caller));
}

unsafe extern "C" fn launch_limit(message: Text, fix: Text, is_refused: bool) {
    // SAFETY: see `bytes_of`.
    let [message, fix] = [message, fix].map(|it| text::decode(unsafe { bytes_of(it) }).into_owned());
    with_event(|engine, thread| engine.report_launch(thread, message, fix, is_refused));
}

unsafe extern "C" fn source_location(text: *mut u8, room: usize) {
    let stack = Stack::here();
    let code = enter(|| on_own_stack(|| stack.application_code().into_iter().next()));
    let Some((file, line)) = code.and_then(|code| code.file.zip(code.line)) else { return };
    let location = format!("at {}:{line}\0", text::printable(&file));
    if location.len() <= room {
        // SAFETY: the backend's buffer has `room` bytes.
        unsafe { text.copy_from(location.as_ptr(), location.len()) };
    }
}
