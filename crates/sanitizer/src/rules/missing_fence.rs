//! `missing-fence`: memory is used while queued work, or a message in flight, may still use it too.

use crate::call_site::CallSite;
use crate::engine::{Engine, RunningLaunch, Thread};
use crate::events::{Access, Agent, Instance, Space, Wait};
use crate::happens_before::Step;
use crate::happens_before::history::RecordKind;
use crate::happens_before::instructions::Instruction;
use crate::happens_before::pending::{QueuedAccess, Span, Work};
use crate::happens_before::queues::Queue;
use crate::reports::{Draft, Key, line_of};
use crate::shadow::block::Block;
use crate::shadow::origin::NO_ORIGIN;
use kokkoscope_findings::{Finding, Location, Severity};
use std::sync::Arc;

/// What makes the later access.
pub enum Accessor<'a> {
    /// The host, or a copy on that instance.
    Call(&'a Access, Option<Instance>),
    Kernel(&'a Instruction, &'a RunningLaunch),
}

/// One of the two accesses.
struct Participant<'a> {
    site: Arc<CallSite>,
    is_write: bool,
    queue: Option<&'a Queue>,
    instruction: Option<&'a Instruction>,
}

impl Participant<'_> {
    fn location(&self) -> Location {
        self.site.location(if self.is_write { "written" } else { "read" })
    }

    fn kernel(&self) -> String {
        self.site.kernel.as_ref().map_or("a kernel".into(), |it| format!("kernel \"{}\"", it.short()))
    }
}

impl Engine {
    /// Checks an access of the host. No fence mends its use of device memory, which is a `wrong-side` finding.
    pub(crate) fn check_host(&mut self, thread: &mut Thread, access: &Access) {
        if self.block_at(access.bytes.start).is_none_or(|it| it.space != Space::Device) {
            self.check_pending(thread, access, None);
        }
    }

    /// Checks an access of the host, or a copy, against all queued work but that of its own instance.
    pub(crate) fn check_pending(&mut self, thread: &mut Thread, access: &Access, own: Option<Instance>) {
        if self.busy.is_empty() && self.outside_views.spans.is_empty() {
            return;
        }
        let block = self.block_at(access.bytes.start);
        let (pending, bytes) = match &block {
            Some(block) => (&self.entry(block).pending, block.clip(&access.bytes)),
            None => (&self.outside_views, access.bytes.clone()),
        };
        let kind = RecordKind::of(access.kind.is_write(), access.is_atomic());
        let kernels = pending.busy_histories(&self.queues, own).filter_map(|(history, first)| {
            let (address, record) = history.first_conflict(bytes.clone(), kind, first)?;
            Some((address, QueuedAccess::Kernel(history.instance, record)))
        });
        // The host's own use of a message's buffer is left out, since that is just as wrong without a GPU.
        let spans = (pending.busy_spans(&self.queues, own))
            .filter(|span| span.position_in_queue().is_some() || access.agent == Agent::CopyEngine)
            .filter_map(|span| {
                Some((span.conflict(&bytes, kind.is_write())?, QueuedAccess::Span(span.clone())))
            });
        let first = kernels.chain(spans).next();
        if let Some((address, queued)) = first {
            self.report_missing_fence(
                thread,
                block.as_deref(),
                address,
                &Accessor::Call(access, own),
                &queued,
            );
        }
    }

    pub(crate) fn report_missing_fence(
        &mut self,
        thread: &mut Thread,
        block: Option<&Block>,
        address: usize,
        accessor: &Accessor,
        queued: &QueuedAccess,
    ) {
        let later_code = match accessor {
            Accessor::Call(access, _) => Self::key("", access.agent, None, NO_ORIGIN).code,
            Accessor::Kernel(instruction, _) => instruction.number.into(),
        };
        let (queued_code, position) = match queued {
            QueuedAccess::Kernel(instance, record) => {
                (record.instruction() as u64, Some((*instance, record.step())))
            }
            QueuedAccess::Span(span) => (span.site.stack.digest(), span.position_in_queue()),
        };
        let queue = position.and_then(|(instance, step)| Some((self.queues.0.get(&instance)?, step)));
        let is_ordered_implicitly = queue.is_some_and(|(queue, step)| {
            let (first_unfinished, _) = queue.completed_implicitly;
            step < first_unfinished
        });
        let label = block.map(|it| it.label.clone());
        let key =
            Key::new("fence", later_code.rotate_left(32) ^ queued_code, label, is_ordered_implicitly.into());
        if self.reports.count(&key) {
            return;
        }
        let queue_of = |instance: Option<Instance>| self.queues.0.get(&instance?);
        let later = match *accessor {
            Accessor::Call(access, instance) => Participant {
                site: self.call_site(thread),
                is_write: access.kind.is_write(),
                queue: queue_of(instance),
                instruction: None,
            },
            Accessor::Kernel(instruction, running) => Participant {
                site: instruction.site(&running.site).into(),
                is_write: instruction.kind.is_write(),
                queue: queue_of(Some(running.instance)),
                instruction: Some(instruction),
            },
        };
        let earlier = match queued {
            QueuedAccess::Kernel(_, record) => {
                // Another thread of the host may have waited meanwhile.
                let Some((queue, launch)) = queue.and_then(|(it, step)| Some((it, it.launch_at(step)?)))
                else {
                    return;
                };
                let instruction = &*self.instructions.all[record.instruction()];
                let (site, is_write) = (instruction.site(launch).into(), instruction.kind.is_write());
                Participant { site, is_write, queue: Some(queue), instruction: Some(instruction) }
            }
            QueuedAccess::Span(span) => Participant {
                site: span.site.clone(),
                is_write: span.is_written,
                queue: queue.map(|it| it.0),
                instruction: None,
            },
        };
        let case =
            Case { block, address, accessor, queued, later, earlier, step: queue.map_or(0, |it| it.1) };
        self.reports.add(key, || case.draft());
    }
}

struct Case<'a> {
    block: Option<&'a Block>,
    address: usize,
    accessor: &'a Accessor<'a>,
    queued: &'a QueuedAccess,
    later: Participant<'a>,
    earlier: Participant<'a>,
    /// The step of the earlier access in its queue.
    step: Step,
}

impl Case<'_> {
    fn draft(&self) -> Option<Draft> {
        let Self { later, earlier, .. } = self;
        if let (Some(one), Some(other)) = (later.instruction, earlier.instruction)
            && (one.is_self_synchronizing()
                || other.is_self_synchronizing()
                || one.is_atomic() && other.is_atomic())
        {
            return None;
        }
        let mut locations = vec![later.location(), earlier.location()];
        let verb = if later.is_write { "wrote" } else { "read" };
        let mut message = format!("{} {verb} it while {}", self.describe_accessor(), self.describe_queued());
        let before = match self.accessor {
            Accessor::Kernel(..) => "this kernel",
            Accessor::Call(Access { agent: Agent::CopyEngine, .. }, _) => "this copy",
            Accessor::Call(Access { agent: Agent::Code(_), .. }, _) if later.site.kernel.is_some() => {
                "this kernel"
            }
            Accessor::Call(Access { agent: Agent::Code(_), .. }, _) if later.is_write => "the write",
            Accessor::Call(Access { agent: Agent::Code(_), .. }, _) => "the read",
            Accessor::Call(..) => "this call",
        };
        let (mut severity, mut fix) =
            (Severity::Error, format!("complete the request with MPI_Wait before {before}"));
        if let Some(queue) = earlier.queue {
            let example = if queue.made.is_none() { ", as in DefaultExecutionSpace().fence()," } else { "" };
            fix = format!("call fence() on {}{example} before {before}", queue.name());
            fix += if later.queue.is_some() { ", or put both on one instance" } else { "" };
            if let Some((_, other, site)) = queue.other_fence.as_ref().filter(|(next, ..)| self.step < *next)
            {
                message += &format!("; the fence between them waited only for {other}");
                locations.push(site.location("fenced"));
            }
            if let Some((backends, hides)) = self.implicit_wait(queue) {
                (severity, message) = (if hides { Severity::Warning } else { severity }, message + backends);
            }
        } else if self.is_copy_of_more_than_message() {
            (severity, message) =
                (Severity::Warning, message + "; that is harmless only if this part is not needed");
        }
        let made = [later.queue, earlier.queue]
            .into_iter()
            .flatten()
            .filter_map(|it| Some((it.name(), it.made.as_ref()?)));
        locations.extend(made.map(|(name, (_, site))| site.location(&format!("{name} made"))));
        let label = self.block.map_or("[unmanaged]".into(), |it| it.label.to_string());
        // One fence mends all later uses of the same work, and all uses by the same kernel or line.
        let work = |location: &Location| location.kernel.clone().unwrap_or_else(|| line_of(location));
        let cause_keys = vec![
            format!("fence before {}", work(&locations[0])),
            format!("fence after {:?}", (work(&locations[1]), &locations[0].code.function)),
        ];
        let mut finding = Finding::new("missing-fence", severity, label, message, fix, locations);
        finding.index = self.block.and_then(|it| it.index_at(self.address));
        Some((finding, cause_keys))
    }

    fn describe_accessor(&self) -> String {
        let [own, other] = [&self.later, &self.earlier].map(|it| it.queue.map(Queue::name));
        let another = if own == other { "another " } else { "" };
        let on = own.map(|name| format!(" on {another}{name}")).unwrap_or_default();
        match self.accessor {
            Accessor::Call(Access { agent: Agent::Function(name, _), .. }, _) => (*name).into(),
            Accessor::Call(Access { agent: Agent::CopyEngine, .. }, _)
                if self.later.site.kernel.is_none() =>
            {
                format!("a copy{on}")
            }
            _ if self.later.queue.is_some() => self.later.kernel() + &on,
            _ if self.later.site.kernel.is_some() => format!("{} on the host", self.later.kernel()),
            _ => "the host".into(),
        }
    }

    fn describe_queued(&self) -> String {
        let verb = if self.earlier.is_write { "writes" } else { "reads" };
        let who = match self.queued {
            QueuedAccess::Span(Span { work: Work::Message(message), .. }) => {
                return format!("{}, which {verb} it, was still in flight", message.function);
            }
            QueuedAccess::Span(Span { work: Work::Copy(..), .. }) => {
                format!("a copy or fill, which {verb} it")
            }
            QueuedAccess::Span(_) => format!("{}, whose result goes there", self.earlier.kernel()),
            QueuedAccess::Kernel(..) => format!("{}, which {verb} it", self.earlier.kernel()),
        };
        format!(
            "{who}, may still have been running on {}",
            self.earlier.queue.map(Queue::name).unwrap_or_default()
        )
    }

    /// Returns the words for a wait that some backends make although Kokkos does not promise it, and whether they
    /// always make it.
    fn implicit_wait(&self, queue: &Queue) -> Option<(&'static str, bool)> {
        let is_pageable_copy = matches!(self.queued, QueuedAccess::Span(Span { work: Work::Copy(..), .. }))
            && self.block.is_none_or(|it| it.space == Space::Host);
        match queue.completed_implicitly {
            (next, Wait::ResultOnHost) if self.step < next => {
                Some(("; CUDA and SYCL wait for a reduction into a view on the host, but HIP does not", true))
            }
            (next, Wait::CopyOnHost) if self.step < next => {
                Some(("; CUDA waits for a copy within the host's memory, but SYCL does not", true))
            }
            _ => is_pageable_copy
                .then_some(("; CUDA often waits for such a copy, but does not promise to", false)),
        }
    }

    /// A program may copy a whole buffer for the sake of the messages that have arrived.
    fn is_copy_of_more_than_message(&self) -> bool {
        let (Accessor::Call(access, _), QueuedAccess::Span(span)) = (self.accessor, self.queued) else {
            return false;
        };
        access.bytes.len() > span.bytes.len()
    }
}
