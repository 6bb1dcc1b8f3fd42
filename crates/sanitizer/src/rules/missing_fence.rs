//! Memory is used while queued work, or a message in flight, may still use it too.

use crate::call_site::Site;
use crate::engine::{Engine, Running, Thread};
use crate::events::{Access, Agent, Instance, Space, Wait};
use crate::happens_before::Step;
use crate::happens_before::history::Sort;
use crate::happens_before::instructions::Instruction;
use crate::happens_before::pending::{Rival, Span, Work};
use crate::happens_before::queues::Queue;
use crate::reports::{Draft, Key, line_of};
use crate::shadow::block::Block;
use crate::shadow::origin::NO_ORIGIN;
use kokkoscope_findings::{Finding, Location, Severity};
use std::sync::Arc;

/// Who makes the later access.
pub enum User<'a> {
    /// The host, or a copy on that instance.
    Call(&'a Access, Option<Instance>),
    Kernel(&'a Instruction, &'a Running),
}

/// One of the two accesses.
struct Party<'a> {
    site: Arc<Site>,
    is_write: bool,
    queue: Option<&'a Queue>,
    instruction: Option<&'a Instruction>,
}

impl Party<'_> {
    fn location(&self) -> Location {
        self.site.location(if self.is_write { "written" } else { "read" })
    }

    fn kernel(&self) -> String {
        self.site.kernel.as_ref().map_or("a kernel".into(), |it| format!("kernel \"{}\"", it.short()))
    }
}

impl Engine {
    /// No fence mends the host's use of device memory, which has a finding of its own.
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
        let sort = Sort::of(access.kind.is_write(), access.is_atomic());
        let kernels = pending.busy_histories(&self.queues, own).filter_map(|(history, first)| {
            let (address, mark) = history.rival(bytes.clone(), sort, first)?;
            Some((address, Rival::Kernel(history.instance, mark)))
        });
        // What the host itself does to a message is as wrong without a GPU.
        let spans = (pending.busy_spans(&self.queues, own))
            .filter(|span| span.place_in_queue().is_some() || access.agent == Agent::CopyEngine)
            .filter_map(|span| Some((span.conflict(&bytes, sort.is_write())?, Rival::Span(span.clone()))));
        let first = kernels.chain(spans).next();
        if let Some((address, rival)) = first {
            self.report_missing_fence(thread, block.as_deref(), address, &User::Call(access, own), &rival);
        }
    }

    pub(crate) fn report_missing_fence(
        &mut self,
        thread: &mut Thread,
        block: Option<&Block>,
        address: usize,
        user: &User,
        rival: &Rival,
    ) {
        let own = match user {
            User::Call(access, _) => Self::key("", access.agent, None, NO_ORIGIN).1,
            User::Kernel(instruction, _) => instruction.number.into(),
        };
        let (other, place) = match rival {
            Rival::Kernel(instance, mark) => (mark.instruction() as u64, Some((*instance, mark.step()))),
            Rival::Span(span) => (span.site.stack.digest(), span.place_in_queue()),
        };
        let queue = place.and_then(|(instance, step)| Some((self.queues.0.get(&instance)?, step)));
        let is_ordered_on_some = queue.is_some_and(|(queue, step)| step < queue.completed_on_some.0);
        let label = block.map(|it| it.label.clone());
        let key = Key("fence", own.rotate_left(32) ^ other, label, is_ordered_on_some.into());
        if self.reports.count(&key) {
            return;
        }
        let queue_of = |instance: Option<Instance>| self.queues.0.get(&instance?);
        let later = match *user {
            User::Call(access, instance) => Party {
                site: self.here(thread),
                is_write: access.kind.is_write(),
                queue: queue_of(instance),
                instruction: None,
            },
            User::Kernel(instruction, running) => Party {
                site: instruction.site(&running.site).into(),
                is_write: instruction.kind.is_write(),
                queue: queue_of(Some(running.instance)),
                instruction: Some(instruction),
            },
        };
        let earlier = match rival {
            Rival::Kernel(_, mark) => {
                // Another thread of the host may have waited meanwhile.
                let Some((queue, launch)) = queue.and_then(|(it, step)| Some((it, it.launch_at(step)?)))
                else {
                    return;
                };
                let instruction = &*self.instructions.all[mark.instruction()];
                let (site, is_write) = (instruction.site(launch).into(), instruction.kind.is_write());
                Party { site, is_write, queue: Some(queue), instruction: Some(instruction) }
            }
            Rival::Span(span) => Party {
                site: span.site.clone(),
                is_write: span.is_written,
                queue: queue.map(|it| it.0),
                instruction: None,
            },
        };
        let case = Case { block, address, user, rival, later, earlier, step: queue.map_or(0, |it| it.1) };
        self.reports.add(key, || case.draft());
    }
}

struct Case<'a> {
    block: Option<&'a Block>,
    address: usize,
    user: &'a User<'a>,
    rival: &'a Rival,
    later: Party<'a>,
    earlier: Party<'a>,
    /// The earlier access's, in its queue.
    step: Step,
}

impl Case<'_> {
    fn draft(&self) -> Option<Draft> {
        let Self { later, earlier, .. } = self;
        if let (Some(one), Some(other)) = (later.instruction, earlier.instruction)
            && (one.is_self_guarding() || other.is_self_guarding() || one.is_atomic() && other.is_atomic())
        {
            return None;
        }
        let mut places = vec![later.location(), earlier.location()];
        let verb = if later.is_write { "wrote" } else { "read" };
        let mut message = format!("{} {verb} it while {}", self.user(), self.rival());
        let before = match self.user {
            User::Kernel(..) => "this kernel",
            User::Call(Access { agent: Agent::CopyEngine, .. }, _) => "this copy",
            User::Call(Access { agent: Agent::Code(_), .. }, _) if later.site.kernel.is_some() => {
                "this kernel"
            }
            User::Call(Access { agent: Agent::Code(_), .. }, _) if later.is_write => "the write",
            User::Call(Access { agent: Agent::Code(_), .. }, _) => "the read",
            User::Call(..) => "this call",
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
                places.push(site.location("fenced"));
            }
            if let Some((backends, hides)) = self.wait_of_some(queue) {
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
        places.extend(made.map(|(name, (_, site))| site.location(&format!("{name} made"))));
        let label = self.block.map_or("[unmanaged]".into(), |it| it.label.to_string());
        // One fence mends all that uses the same work, and all that one kernel or line uses.
        let work = |place: &Location| place.kernel.clone().unwrap_or_else(|| line_of(place));
        let ties = vec![
            format!("fence before {}", work(&places[0])),
            format!("fence after {:?}", (work(&places[1]), &places[0].code.function)),
        ];
        let mut finding = Finding::new("missing-fence", severity, label, message, fix, places);
        finding.index = self.block.and_then(|it| it.index_at(self.address));
        Some((finding, ties))
    }

    fn user(&self) -> String {
        let [own, other] = [&self.later, &self.earlier].map(|it| it.queue.map(Queue::name));
        let another = if own == other { "another " } else { "" };
        let on = own.map(|name| format!(" on {another}{name}")).unwrap_or_default();
        match self.user {
            User::Call(Access { agent: Agent::Function(name, _), .. }, _) => (*name).into(),
            User::Call(Access { agent: Agent::CopyEngine, .. }, _) if self.later.site.kernel.is_none() => {
                format!("a copy{on}")
            }
            _ if self.later.queue.is_some() => self.later.kernel() + &on,
            _ if self.later.site.kernel.is_some() => format!("{} on the host", self.later.kernel()),
            _ => "the host".into(),
        }
    }

    fn rival(&self) -> String {
        let verb = if self.earlier.is_write { "writes" } else { "reads" };
        let who = match self.rival {
            Rival::Span(Span { work: Work::Message(message), .. }) => {
                return format!("{}, which {verb} it, was still in flight", message.function);
            }
            Rival::Span(Span { work: Work::Copy(..), .. }) => format!("a copy or fill, which {verb} it"),
            Rival::Span(_) => format!("{}, whose result goes there", self.earlier.kernel()),
            Rival::Kernel(..) => format!("{}, which {verb} it", self.earlier.kernel()),
        };
        format!(
            "{who}, may still have been running on {}",
            self.earlier.queue.map(Queue::name).unwrap_or_default()
        )
    }

    /// What some backends do although Kokkos does not promise it, and whether they always do.
    fn wait_of_some(&self, queue: &Queue) -> Option<(&'static str, bool)> {
        let is_pageable_copy = matches!(self.rival, Rival::Span(Span { work: Work::Copy(..), .. }))
            && self.block.is_none_or(|it| it.space == Space::Host);
        match queue.completed_on_some {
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
        let (User::Call(access, _), Rival::Span(span)) = (self.user, self.rival) else { return false };
        access.bytes.len() > span.bytes.len()
    }
}
