//! `out-of-bounds` and `use-after-free`: an index beyond an extent, a pointer beyond an allocation, or a freed view.
//!
//! Taking the address `&v(n)` is no bug. So an index that is out of bounds is only noted, and is reported if one of the
//! thread's next accesses uses its element.

use crate::call_site::CallSite;
use crate::engine::{Engine, Thread};
use crate::events::{Access, Agent, Index, Space};
use crate::reports::{Draft, line_of};
use crate::shadow::block::Block;
use crate::shadow::origin::NO_ORIGIN;
use kokkoscope_findings::{Finding, Severity};

/// An element that is not used within this many accesses of its index was wanted only for its address.
const USE_WINDOW: u32 = 16;
const MOST_DEFERRED: usize = 8;

impl Thread {
    pub fn note_index(&mut self, index: Index) {
        if self.indices.len() == MOST_DEFERRED {
            self.indices.pop_front();
        }
        self.indices.push_back((index, 0));
    }
}

impl Engine {
    /// Returns whether the access is to an element whose index was out of bounds.
    pub(crate) fn check_indices(&mut self, thread: &mut Thread, access: &Access) -> bool {
        let used = thread.indices.iter().position(|(index, _)| index.element.contains(&access.bytes.start));
        let used = used.and_then(|at| thread.indices.remove(at));
        thread.indices.retain_mut(|(_, accesses)| {
            *accesses += 1;
            *accesses < USE_WINDOW
        });
        let Some((index, _)) = used else { return false };
        let (block, element) = (self.block_at(index.data), index.element.clone());
        let key = Self::key("index", access.agent, block.as_deref(), NO_ORIGIN);
        if !self.reports.count(&key) {
            let site = self.call_site_of(thread, access.agent);
            self.reports.add(key, || Some(of_index(&index, block.as_deref(), access, &site)));
        }
        // The write of a `+=` follows its read, and must not be taken for that of a raw pointer. So the
        // index is kept for two more accesses.
        if access.role() == "read" && block.is_none_or(|block| !block.holds(&element)) {
            thread.indices.push_back((index, USE_WINDOW - 2));
        }
        true
    }

    /// Returns whether the other rules should skip the access: it has a finding here, or is Kokkos's own to a header.
    pub(crate) fn check_bounds(&mut self, thread: &mut Thread, block: &Block, access: &Access) -> bool {
        // Kokkos copies the label into its header.
        let is_of_header = block.header <= access.bytes.start
            && access.bytes.end <= block.range.start
            && (access.bytes.start == block.header || !matches!(access.agent, Agent::Code(_)));
        if !block.is_freed() && (block.holds(&access.bytes) || is_of_header) {
            return is_of_header;
        }
        let key = Self::key(
            if block.is_freed() { "freed" } else { "bounds" },
            access.agent,
            Some(block),
            NO_ORIGIN,
        );
        if !self.reports.count(&key) {
            let site = self.call_site_of(thread, access.agent);
            self.reports.add(key, || {
                Some(block.freed.get().map_or_else(
                    || of_pointer(block, access, &site),
                    |freed| of_freed(block, access, &site, freed),
                ))
            });
        }
        true
    }
}

fn in_parentheses<T: ToString>(numbers: &[T]) -> String {
    format!("({})", Vec::from_iter(numbers.iter().map(T::to_string)).join(", "))
}

/// One wrong loop bound overruns each view that its line or its kernel uses, so those findings share a cause key.
fn out_of_bounds(
    block: Option<&Block>,
    access: &Access,
    site: &CallSite,
    message: String,
    fix: &str,
) -> Draft {
    let mut locations = vec![site.location(access.role())];
    locations.extend(block.map(|it| it.allocated.location("allocated")));
    let label = block.map_or("[unmanaged]".into(), |it| it.label.to_string());
    let mut cause_keys = vec![format!("bounds {}", line_of(&locations[0]))];
    cause_keys.extend(
        locations[0]
            .kernel
            .as_ref()
            .map(|kernel| format!("bounds {:?}", (kernel, &locations[0].code.function, &label))),
    );
    (Finding::new("out-of-bounds", Severity::Error, label, message, fix.into(), locations), cause_keys)
}

fn of_index(index: &Index, block: Option<&Block>, access: &Access, site: &CallSite) -> Draft {
    let Index { indices, extents, .. } = index;
    let is_outside = |at: &usize| usize::try_from(indices[*at]).ok().is_none_or(|it| it >= extents[*at]);
    let dimension = (0..indices.len()).find(is_outside).unwrap_or(0);
    let (wrong, extent) = (indices[dimension], extents[dimension]);
    let (message, fix) = if index.data == 0 && extent == 0 {
        ("the view is empty, since it was never allocated".into(), "allocate the view before this use")
    } else {
        let whole = if indices.len() > 1 {
            format!("; the view's extents are {}", in_parentheses(extents))
        } else {
            "".into()
        };
        (
            format!("index {wrong} is outside dimension {dimension}, whose extent is {extent}{whole}"),
            "mend the index or the loop's bound, or make the view larger",
        )
    };
    let (mut finding, mut cause_keys) = out_of_bounds(block, access, site, message, fix);
    let location = &finding.locations[0];
    cause_keys.push(format!("index {:?}", (&location.kernel, &location.code.function, wrong, extent)));
    finding.index = Some(in_parentheses(indices));
    (finding, cause_keys)
}

fn of_pointer(block: &Block, access: &Access, site: &CallSite) -> Draft {
    let (size, verb, length) = (block.range.len(), access.verb(), access.bytes.len());
    let offset = access.bytes.start.wrapping_sub(block.range.start) as isize;
    let who = match access.agent {
        Agent::Code(_) => "a pointer",
        Agent::Function(name, _) => name,
        Agent::Mpi(_) => "MPI",
        Agent::CopyEngine => "a copy or fill of Kokkos",
    };
    let message = format!("{who} {verb} {length} bytes at offset {offset} of an allocation of {size} bytes");
    let fix = match block.space {
        Space::Scratch => "ask for enough with set_scratch_size(), or mend the index",
        _ => "mend the index or the length, or make the view larger",
    };
    let (mut finding, cause_keys) = out_of_bounds(Some(block), access, site, message, fix);
    finding.index =
        block.index_at(if offset < 0 { access.bytes.start } else { access.bytes.start.max(block.range.end) });
    (finding, cause_keys)
}

fn of_freed(block: &Block, access: &Access, site: &CallSite, freed: &CallSite) -> Draft {
    let locations =
        vec![site.location(access.role()), freed.location("freed"), block.allocated.location("allocated")];
    let cause_keys = vec![format!("freed {:?}", (&block.label, line_of(&locations[1])))];
    let message = format!("the memory was {} after its last view was gone", access.role());
    let fix = match block.space {
        Space::Scratch => "use scratch only inside its own kernel",
        _ => "keep a managed view until this use, or take the pointer again after a resize or realloc",
    };
    let mut finding = Finding::new(
        "use-after-free",
        Severity::Error,
        block.label.to_string(),
        message,
        fix.into(),
        locations,
    );
    finding.index = block.index_at(access.bytes.start);
    (finding, cause_keys)
}
