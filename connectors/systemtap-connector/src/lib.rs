//! Offers each Kokkos event as a static probe of the provider `kokkos`. Until a tracer attaches, a probe is one `nop`.

#![forbid(unsafe_code)]

use kokkoscope_common::boundary::arguments::pointer;
use kokkoscope_common::{Allocation, Backend, DeepCopy, Event, FrameType, Kernel, KernelId, Label, Occasion};
use kokkoscope_common::{Output, Startup, Tool, export_tool};
use probe::probe;
use std::ptr::from_ref;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
struct Probes {
    kernels: AtomicU64,
    sections: AtomicU64,
}

/// A label that came from a hook is followed by its zero byte.
fn text(label: Label<'_>) -> *const u8 {
    label.bytes().as_ptr()
}

impl Tool for Probes {
    const NAME: &str = "systemtap-connector";
    const ABOUT: &str = "Offers the events as static probes, for SystemTap, bpftrace and gdb.";

    fn start(startup: &Startup) -> Self {
        probe!(kokkos, init_library, startup.sequence, startup.interface_version, 0, 0);
        Self::default()
    }

    fn wants_fences(&self, _: Backend) -> bool {
        true
    }

    // The method is not inlined, so that each probe has one address.
    #[inline(never)]
    fn event(&self, event: Event<'_>) -> KernelId {
        match event {
            Event::BeginKernel(Kernel { kind, label, device }) => {
                let id = self.kernels.fetch_add(1, Relaxed);
                let (label, device, place_of_id) = (text(label), device.0, from_ref(&id));
                match kind {
                    FrameType::Reduce => probe!(kokkos, begin_parallel_reduce, label, device, place_of_id),
                    FrameType::Scan => probe!(kokkos, begin_parallel_scan, label, device, place_of_id),
                    _ => probe!(kokkos, begin_parallel_for, label, device, place_of_id),
                }
                return id.into();
            }
            Event::EndKernel(FrameType::Reduce, id) => probe!(kokkos, end_parallel_reduce, id.get()),
            Event::EndKernel(FrameType::Scan, id) => probe!(kokkos, end_parallel_scan, id.get()),
            Event::EndKernel(_, id) => probe!(kokkos, end_parallel_for, id.get()),
            Event::PushRegion(label) => probe!(kokkos, push_profile_region, text(label)),
            Event::PopRegion => probe!(kokkos, pop_profile_region),
            Event::Allocate(Allocation { space, label, address, bytes }) => {
                probe!(kokkos, allocate_data, from_ref(space), text(label), pointer(address), bytes)
            }
            Event::Deallocate(Allocation { space, label, address, bytes }) => {
                probe!(kokkos, deallocate_data, from_ref(space), text(label), pointer(address), bytes)
            }
            Event::BeginCopy(DeepCopy { to, from, bytes }) => {
                let [a, b] = [to, from].map(|it| (from_ref(it.space), text(it.label), pointer(it.address)));
                probe!(kokkos, begin_deep_copy, a.0, a.1, a.2, b.0, b.1, b.2, bytes)
            }
            Event::EndCopy => probe!(kokkos, end_deep_copy),
            Event::CreateSection(label) => {
                let id = self.sections.fetch_add(1, Relaxed) as u32;
                probe!(kokkos, create_profile_section, text(label), from_ref(&id));
                return u64::from(id).into();
            }
            Event::StartSection(id) => probe!(kokkos, start_profile_section, id),
            Event::StopSection(id) => probe!(kokkos, stop_profile_section, id),
            Event::DestroySection(id) => probe!(kokkos, destroy_profile_section, id),
            Event::Mark(label) => probe!(kokkos, profile_event, text(label)),
            _ => {}
        }
        KernelId::default()
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        if out.occasion() == Occasion::Finalize {
            probe!(kokkos, finalize_library);
        }
        Ok(())
    }
}

export_tool!(Probes: kernels, regions, memory, copies, sections, markers);
