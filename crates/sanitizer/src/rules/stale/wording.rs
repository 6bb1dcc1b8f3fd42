//! Words the finding of a stale read: which rule it breaks, where, and which call is missing.

use crate::call_site::CallSite;
use crate::events::{Agent, Space};
use crate::reports::{Draft, line_of};
use crate::shadow::block::Block;
use crate::shadow::origin::{Write, WriteKind, WriteStatus};
use kokkoscope_callsite::SourceLocation;
use kokkoscope_findings::Severity::{Error, Warning};
use kokkoscope_findings::{Finding, Location, Severity};
use std::sync::Arc;

pub struct StaleRead<'a> {
    pub block: &'a Block,
    pub address: usize,
    pub name: Arc<str>,
    pub site: &'a CallSite,
    pub write: Write,
    pub has_current_copy: bool,
    pub dual_view: Option<DualViewFacts>,
    pub is_resize: bool,
}

/// A DualView's marks at the time of the read, as seen from the side that is read.
#[derive(Default)]
pub struct DualViewFacts {
    pub is_other_marked: bool,
    /// Both sides are marked, and this one last.
    pub is_overruled: bool,
    pub own_mark: Option<Arc<CallSite>>,
}

impl DualViewFacts {
    /// The same instruction and write make different findings under different marks.
    pub fn marks_as_text(&self) -> &'static str {
        ["unmarked", "marked", "overruled"]
            [usize::from(self.is_other_marked) + usize::from(self.is_overruled)]
    }
}

type Diagnosis = (&'static str, Severity, String, String);

/// Returns the name of this space's side, and that of the other side.
pub(super) fn sides(space: Space) -> (&'static str, &'static str) {
    if space == Space::Device { ("device", "host") } else { ("host", "device") }
}

impl StaleRead<'_> {
    pub fn draft(self, agent: Agent) -> Option<Draft> {
        // Kokkos runs the destructors of both copies' elements.
        if self.site.is_in_element_lifecycle() {
            return None;
        }
        let (diagnosis, role) = match &self.dual_view {
            Some(_) if self.is_resize => (self.of_resize(), "resized"),
            Some(facts) => (self.of_dual_view(facts, agent), "read"),
            // The sides have outlived their DualView.
            None if self.write.status == WriteStatus::Cleared && self.write.overwrite.is_none() => {
                (self.of_dual_view(&DualViewFacts::default(), agent), "read")
            }
            None => (self.of_mirror(), "read"),
        };
        Some(self.finish(diagnosis, role))
    }

    pub fn draft_of_overwriting(self) -> Option<Draft> {
        let (side, _) = sides(self.block.space);
        let message = format!("the {side} side was written and never marked, and a sync overwrote it");
        let fix = format!(
            "call sync_{side}() before the write and modify_{side}() with it; if it was scratch, this is meant"
        );
        Some(self.finish(("unmarked-write", Warning, message, fix), "synced"))
    }

    fn of_resize(&self) -> Diagnosis {
        let (side, other) = sides(self.block.space);
        let fix = format!(
            "call modify_{other}() with the write, and sync before the resize; if the contents are not needed, call realloc()"
        );
        (
            "stale-read",
            Warning,
            format!("a resize kept the {side} side, which lacks a write to the {other} side"),
            fix,
        )
    }

    fn of_dual_view(&self, facts: &DualViewFacts, agent: Agent) -> Diagnosis {
        let ((side, other), (written, unwritten)) = (sides(self.block.space), sides(self.write.space));
        let mark_it = format!(
            "call modify_{written}() with the write, and sync_{unwritten}() before the {unwritten} side is used"
        );
        let sync_first = format!("call sync_{unwritten}() before the {unwritten} side is written and marked");
        let never_marked = format!(
            "the {other} side was written and never marked, so the {side} side was read with older values"
        );
        match (&self.write.overwrite, self.write.status) {
            (Some(overwrite), _) if overwrite.was_marked => {
                let message = format!(
                    "a sync put older {unwritten} values over a marked write to the {written} side, and they were read"
                );
                ("discarded-update", Error, message, sync_first)
            }
            (Some(_), _) => {
                let message = format!(
                    "the {written} side was written and never marked, a sync overwrote it, and the result was read"
                );
                ("unmarked-write", Error, message, mark_it)
            }
            _ if facts.is_overruled => {
                let message = format!(
                    "the {side} side was read without a write to the {other} side, whose mark modify_{side}() had replaced"
                );
                ("discarded-update", Error, message, sync_first)
            }
            _ if facts.is_other_marked => {
                let changes = match self.write.kind {
                    WriteKind::MadeMirror => {
                        format!("the data is on the {other} side only, as after a resize")
                    }
                    _ => format!("the {other} side has changes that were not synced"),
                };
                if agent == Agent::CopyEngine {
                    let message = format!("a deep copy read the {side} side while {changes}");
                    return ("stale-read", Error, message, format!("call sync_{side}() before the copy"));
                }
                (
                    "stale-read",
                    Error,
                    format!("the {side} side was read while {changes}"),
                    format!("call sync_{side}() before the read"),
                )
            }
            (_, WriteStatus::Cleared) => {
                let message = format!(
                    "the {side} side was read without changes to the {other} side, whose mark clear_sync_state() had dropped"
                );
                (
                    "stale-read",
                    Warning,
                    message,
                    format!(
                        "call sync_{side}() in place of clear_sync_state(), unless the older values are meant"
                    ),
                )
            }
            (_, WriteStatus::LeftOutOfSync) => {
                let message = format!(
                    "the {side} side was read outside the part that was synced; the sync of a subview clears the mark of the whole view"
                );
                ("stale-read", Error, message, format!("call sync_{side}() on the whole view"))
            }
            (_, WriteStatus::Sent) => (
                "unmarked-write",
                Warning,
                never_marked,
                format!("{mark_it}; if the {other} side is only a send buffer, this is meant"),
            ),
            (_, WriteStatus::OnStaleSide) => (
                "unmarked-write",
                Warning,
                never_marked,
                format!("{mark_it}; if it was scratch, this is meant"),
            ),
            (_, WriteStatus::Open) => ("unmarked-write", Error, never_marked, mark_it),
        }
    }

    /// Whether a function has edited its own mirror after filling it, and now reads the one that it has made anew.
    fn is_of_earlier_call(&self) -> bool {
        let Some(written) = self.write.site.as_ref().filter(|_| !self.has_current_copy) else { return false };
        let [made, written, read] =
            [&*self.block.allocated, written, self.site].map(|it| it.location("").code);
        let is_in_function = |code: &SourceLocation| {
            code.line >= made.line && (&code.file, &code.function) == (&made.file, &made.function)
        };
        self.write.space == self.block.space
            && made.line.is_some()
            && is_in_function(&written)
            && is_in_function(&read)
    }

    fn of_mirror(&self) -> Diagnosis {
        if self.is_of_earlier_call() {
            let message = "this mirror was read without the changes that the same code made to its last mirror, \
                           which was freed without a copy back; on a CPU they would have changed the view";
            let fix = "deep_copy() the changes back to the view; if they are scratch, make the mirror with create_mirror()";
            return ("stale-mirror", Warning, message.into(), fix.into());
        }
        let ((side, _), (written, unwritten)) = (sides(self.block.space), sides(self.write.space));
        let copy_it = format!("deep_copy() from the {written} copy to the {unwritten} copy");
        let is_of_mirror = self.block.space != Space::Device;
        let snapshot = if is_of_mirror {
            "; if the older values are meant, make the mirror with create_mirror()"
        } else {
            ""
        };
        let (message, fix) = match (&self.write.overwrite, self.write.kind) {
            (Some(_), WriteKind::MadeMirror) => (
                format!(
                    "a deep copy put the unfilled {unwritten} mirror over the data on the {written}, and the result was read"
                ),
                format!(
                    "swap the arguments, which are deep_copy(to, from); or {copy_it} before the mirror is edited"
                ),
            ),
            (Some(_), _) => (
                format!(
                    "a deep copy put older {unwritten} values over newer ones on the {written}, and they were read"
                ),
                format!("swap the arguments, which are deep_copy(to, from); or first {copy_it}"),
            ),
            (None, WriteKind::MadeMirror) => (
                format!("the {side} mirror was read, but nothing was copied into it"),
                format!("{copy_it} before the read, or make the mirror with create_mirror_view_and_copy()"),
            ),
            _ if side == written => (
                format!(
                    "this {side} mirror was read without the changes to another {side} mirror of the same view"
                ),
                "use one mirror, or copy the changes to the view and from there to this mirror".into(),
            ),
            _ if !self.has_current_copy => (
                format!(
                    "the {side} copy was read without changes to the {written} copy, which has been freed since"
                ),
                format!(
                    "{copy_it} after the write; if the {written} copy is meant to be apart, make it with create_mirror()"
                ),
            ),
            _ => (
                format!("the {side} copy was read while the {written} copy has newer values"),
                format!("{copy_it} between the write and the read{snapshot}"),
            ),
        };
        ("stale-mirror", Error, message, fix)
    }

    fn finish(&self, (rule, severity, message, fix): Diagnosis, role: &str) -> Draft {
        let Write { kind, site, status, status_site, overwrite, .. } = &self.write;
        let at = |role: &str, site: Option<&Arc<CallSite>>| site.map(|it| it.location(role));
        let cause = match kind {
            WriteKind::Wrote | WriteKind::Received => "written",
            WriteKind::MadeMirror if self.dual_view.is_some() => "side made",
            WriteKind::MadeMirror => "mirror made",
            WriteKind::Uninstrumented => "written, by code that is not instrumented, before",
        };
        let overruling =
            self.dual_view.as_ref().filter(|it| it.is_overruled).and_then(|it| it.own_mark.as_ref());
        let locations = [
            Some(self.site.location(role)),
            at(cause, site.as_ref()),
            at(if *status == WriteStatus::Cleared { "cleared" } else { "synced" }, status_site.as_ref()),
            at("marked", overruling),
            at(
                if self.dual_view.is_some() { "synced" } else { "copied" },
                overwrite.as_ref().and_then(|it| it.site.as_ref()),
            ),
            at("allocated", Some(&self.block.allocated).filter(|it| site.as_ref() != Some(it))),
        ];
        let cause_keys = cause_keys(&self.name, rule, locations[0].as_ref(), locations[1].as_ref());
        let finding = Finding::new(
            rule,
            severity,
            self.name.to_string(),
            message,
            fix,
            locations.into_iter().flatten().collect(),
        );
        (Finding { index: self.block.index_at(self.address), ..finding }, cause_keys)
    }
}

/// One missing call leaves a view stale for many readers, and often all the views that one function wrote for another.
fn cause_keys(name: &str, rule: &str, read: Option<&Location>, written: Option<&Location>) -> Vec<String> {
    let with_callers = |location: &Location| format!("{:?}", (line_of(location), &location.callers));
    let mut cause_keys = Vec::from_iter(
        [read, written].into_iter().flatten().map(|it| format!("stale {name:?} {}", with_callers(it))),
    );
    if let (Some(read), Some(written)) = (read, written)
        && read.code.function != written.code.function
    {
        let function = |location: &Location| {
            format!("{:?}", (&location.code.function, &location.kernel, location.callers.last()))
        };
        cause_keys.push(format!("passage {rule} {} {}", function(read), function(written)));
    }
    cause_keys
}
