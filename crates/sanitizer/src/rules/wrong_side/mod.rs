//! `wrong-side`: the host uses a view in device memory, or a kernel uses host memory.

mod host_memory;

use crate::call_site::CallSite;
use crate::engine::{Engine, Thread};
use crate::events::{Access, Agent, Space};
use crate::reports::{Draft, line_of};
use crate::shadow::block::Block;
use crate::shadow::origin::NO_ORIGIN;
use kokkoscope_findings::{Finding, Severity};

const USE_A_MIRROR: &str = "copy it to the host first, with create_mirror_view_and_copy(HostSpace(), view) or, \
    for a DualView, sync_host() and view_host(); or do this in a kernel";
const FILL_A_MIRROR: &str = "write to a host mirror from create_mirror_view(), and then deep_copy() it to the view; \
    or do this in a kernel";

fn is_forbidden(thread: &Thread, space: Space) -> bool {
    match space {
        Space::Host => thread.launch.is_some(),
        Space::Device | Space::Scratch => thread.launch.is_none(),
        Space::Shared => false,
    }
}

impl Engine {
    /// Returns whether the access has a finding.
    pub(crate) fn check_side(&mut self, thread: &mut Thread, block: &Block, access: &Access) -> bool {
        if matches!(access.agent, Agent::CopyEngine | Agent::Mpi(_)) || !is_forbidden(thread, block.space) {
            return false;
        }
        let key = Self::key("side", access.agent, Some(block), NO_ORIGIN);
        if !self.reports.count(&key) {
            let site = self.call_site_of(thread, access.agent);
            self.reports.add(key, || Some(of_memory(block, access, &site)));
        }
        true
    }

    /// Kokkos on a GPU aborts at a view whose type is of the other side, even if its memory is not.
    pub fn check_type_of_view(&mut self, thread: &mut Thread, data: usize, instruction: usize) {
        let (block, is_on_device) = (self.block_at(data), thread.launch.is_some());
        // Where the memory is of the other side too, the access itself has the finding.
        if block
            .as_ref()
            .map_or(is_on_device && !thread.own_stack().contains(&data), |it| is_forbidden(thread, it.space))
        {
            return;
        }
        let key = Self::key("type", Agent::Code(instruction), block.as_deref(), NO_ORIGIN);
        if self.reports.count(&key) {
            return;
        }
        let site = self.call_site_of(thread, Agent::Code(instruction));
        self.reports.add(key, || {
            let (user, space) =
                if is_on_device { ("a device kernel", "host") } else { ("host code", "device") };
            let message = format!(
                "{user} used a view whose type is in {space} memory, at which Kokkos aborts on a GPU"
            );
            let fix = "give the view the memory space of the memory that it wraps".into();
            let label = block.map_or("[unmanaged]".into(), |it| it.label.to_string());
            let location = site.location("used");
            let cause_keys = vec![format!("side {:?}", (&label, &location.code.function))];
            Some((
                Finding::new("wrong-side", Severity::Error, label, message, fix, vec![location]),
                cause_keys,
            ))
        });
    }
}

fn of_memory(block: &Block, access: &Access, site: &CallSite) -> Draft {
    let verb = access.verb();
    let (message, fix) = if block.space == Space::Host {
        (
            format!("a device kernel {verb} host memory, which a GPU cannot reach"),
            "give the kernel the device view, such as view_device(), or run it on DefaultHostExecutionSpace"
                .into(),
        )
    } else if let Some(stub) = site.stack.functions().find(|name| name.starts_with("MPI_")) {
        (
            format!("{stub} {verb} device memory on the host, which crashes on a GPU"),
            "this MPI is a stub, or not GPU-aware: build with a GPU-aware MPI, or pass it a host mirror"
                .into(),
        )
    } else {
        let who = if let Agent::Function(name, _) = access.agent { name } else { "host code" };
        let fix = if verb == "read" { USE_A_MIRROR } else { FILL_A_MIRROR };
        (format!("{who} {verb} device memory, which crashes on a GPU"), fix.into())
    };
    let locations = vec![site.location(access.role()), block.allocated.location("allocated")];
    let location = &locations[0];
    let cause_keys = vec![
        format!("side {:?}", (&block.label, &location.kernel, &location.code.function)),
        format!("side {}", line_of(location)),
    ];
    let mut finding =
        Finding::new("wrong-side", Severity::Error, block.label.to_string(), message, fix, locations);
    finding.index = block.index_at(access.bytes.start);
    (finding, cause_keys)
}
