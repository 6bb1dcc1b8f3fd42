//! Follows a DualView's marks and syncs, and reports a `discarded-update` if both of its sides are marked.

use crate::call_site::CallSite;
use crate::engine::{DualViewPart, Engine, Thread, counters};
use crate::events::{Agent, DualView, DualViewEvent};
use crate::reports::Key;
use crate::shadow::block::{Block, CHUNK, pieces};
use crate::shadow::cells::{equal, intersection};
use crate::shadow::origin::{Write, WriteKind, WriteStatus};
use crate::shadow::state::{STALE, UNINITIALIZED};
use kokkoscope_findings::{Finding, Severity, View};
use std::ops::Range;
use std::sync::Arc;

impl Engine {
    pub fn dual_view(&mut self, thread: &mut Thread, event: DualViewEvent, view: &DualView) {
        let last_copy = thread.last_copy.take();
        self.syncs.events += u64::from(matches!(event, DualViewEvent::Marked(_) | DualViewEvent::Synced(_)));
        let Some(flags) = self.live_block_with(&(view.flags..view.flags + 8)) else { return };
        let blocks = view.sides.map(|start| self.live_block_with(&(start..start + view.bytes)));
        let Some(name) = blocks.iter().flatten().next_back().map(|it| self.entry(it).name.clone()) else {
            return;
        };
        let sides = match blocks {
            [Some(host), Some(device)] => self.pair([host, device], view, &flags),
            _ => Err(View::UNMANAGED),
        };
        self.syncs.row(&name).limits.extend(sides.as_ref().err());
        let sides = sides.ok();
        match event {
            DualViewEvent::Made => {}
            DualViewEvent::Marked(side) => self.mark(thread, side as usize, view, &flags, sides, &name),
            DualViewEvent::Synced(to) => {
                let Some(copy) =
                    last_copy.or((view.bytes == 0 || sides.is_none()).then_some((view.bytes, 0, false)))
                else {
                    return;
                };
                let site = self.call_site(thread);
                if let Some(sides) = sides {
                    self.drop_marks(&sides[1 - to as usize], &flags, WriteStatus::LeftOutOfSync, &site);
                }
                let marks = &mut self.entry_mut(&flags).marks;
                marks.sites = Default::default();
                marks.turns +=
                    u32::from(marks.last_sync.replace(to as usize).is_some_and(|last| last != to as usize));
                let turns = marks.turns;
                let row = self.syncs.row(&name);
                row.turns = row.turns.max(turns);
                row.add_sync(to as usize, site, copy);
            }
            DualViewEvent::Clearing if counters(&flags) == [0, 0] => {}
            DualViewEvent::Clearing => {
                let site = self.call_site(thread);
                for (block, marks) in sides.iter().flatten().zip(counters(&flags)) {
                    if marks > 0 {
                        self.drop_marks(block, &flags, WriteStatus::Cleared, &site);
                    } else {
                        // The other side's changes are given up, so this side's writes no longer count as scratch.
                        self.revise_side(block, &flags, |write| {
                            (write.status == WriteStatus::OnStaleSide)
                                .then(|| Write { status: WriteStatus::Open, ..write.clone() })
                        });
                    }
                }
                self.entry_mut(&flags).marks.sites = Default::default();
            }
        }
    }

    /// Links sides that the program has made itself. The error says why they cannot be checked.
    fn pair(
        &mut self,
        sides: [Arc<Block>; 2],
        view: &DualView,
        flags: &Arc<Block>,
    ) -> Result<[Arc<Block>; 2], &'static str> {
        let [host, device] = &sides;
        let [on_host, on_device] = view.sides.map(|start| start..start + view.bytes);
        if sides.iter().any(|it| self.entry(it).is_shared) {
            return Err(View::SHARED);
        }
        self.dissolve_manual_mirror(host);
        self.dissolve_manual_mirror(device);
        if view.bytes > 0 && self.links(host).to(&on_host, on_device.start).is_none() {
            let others =
                Vec::from_iter(self.links(host).over(on_host.clone()).map(|(_, link)| link.peer.clone()));
            if !others.is_empty()
                || Arc::ptr_eq(host, device)
                || self.dual_view_at(device, on_device.start).is_some()
            {
                for other in &others {
                    self.unlink(host, other);
                }
                self.entry_mut(host).is_shared = true;
                return Err(View::SHARED);
            }
            self.link(host, on_host.clone(), device, on_device.start);
            self.assume_current(host, on_host.clone());
            self.entry_mut(host).name = self.entry(device).name.clone();
            self.entry_mut(flags).marks.wrapped = Some(sides.clone());
        }
        for (side, bytes) in [on_host, on_device].into_iter().enumerate() {
            let parts = &mut self.entry_mut(&sides[side]).dual_views;
            parts.retain(|it| !it.flags.is_freed());
            match parts.iter_mut().find(|it| Arc::ptr_eq(&it.flags, flags)) {
                Some(part) => part.bytes = part.bytes.start.min(bytes.start)..part.bytes.end.max(bytes.end),
                None => parts.push(DualViewPart { bytes, side, flags: flags.clone() }),
            }
        }
        Ok(sides)
    }

    fn mark(
        &mut self,
        thread: &mut Thread,
        side: usize,
        view: &DualView,
        flags: &Block,
        sides: Option<[Arc<Block>; 2]>,
        name: &Arc<str>,
    ) {
        let counters = counters(flags);
        let (own, other) = (counters[side], counters[1 - side]);
        // Kokkos counts on from the higher of the two, so only the first mark of a side is one above the other.
        let is_first = own == other + 1;
        if !is_first && self.entry(flags).marks.sites[side].is_some() {
            return;
        }
        let site = self.call_site(thread);
        let sites = &mut self.entry_mut(flags).marks.sites;
        sites[side] = Some(site.clone());
        let earlier = sites[1 - side].clone();
        if other > 0 && is_first {
            self.report_both_marked(name, side, &site, earlier, view.aborts_if_both_are_marked);
        } else if other == 0
            && let Some(sides) = sides
        {
            self.adopt_uninstrumented_writes(thread, &sides[side], Agent::CopyEngine);
            self.adopt_differences(
                &sides[side],
                view.sides[side]..view.sides[side] + view.bytes,
                view.sides[1 - side],
                site,
            );
        }
    }

    /// A mark says that the program has changed this side. So where both sides seem current and yet differ, this side
    /// is newer.
    fn adopt_differences(
        &mut self,
        block: &Block,
        bytes: Range<usize>,
        other_start: usize,
        mark: Arc<CallSite>,
    ) {
        let links = self.links(block);
        let Some(link) = links.to(&bytes, other_start) else { return };
        let is_same =
            |part: &Range<usize>| equal(block.data(part.clone()), link.peer.data(link.range_in_peer(part)));
        let is_peer_stale =
            |part: &Range<usize>| intersection(link.peer.states(link.range_in_peer(part))) & STALE != 0;
        for chunk in pieces(bytes, CHUNK).filter(|it| !is_peer_stale(it) && !is_same(it)) {
            for part in pieces(chunk, block.granule()) {
                if !block.has_any(part.clone(), STALE | UNINITIALIZED)
                    && !is_peer_stale(&part)
                    && !is_same(&part)
                {
                    links.write(block, part, || {
                        self.origins.of_write(Write::new(
                            WriteKind::Uninstrumented,
                            Some(mark.clone()),
                            block.space,
                        ))
                    });
                }
            }
        }
    }

    /// Notes that the marks of `block` are gone, while the other side may still lack its writes.
    fn drop_marks(&mut self, block: &Block, flags: &Arc<Block>, status: WriteStatus, site: &Arc<CallSite>) {
        self.revise_side(block, flags, |write| {
            matches!(write.status, WriteStatus::Open | WriteStatus::OnStaleSide | WriteStatus::Sent)
                .then(|| Write { status, status_site: Some(site.clone()), ..write.clone() })
        });
    }

    fn revise_side(&mut self, block: &Block, flags: &Arc<Block>, revise: impl Fn(&Write) -> Option<Write>) {
        let part = self.entry(block).dual_views.iter().find(|it| Arc::ptr_eq(&it.flags, flags));
        if let Some(bytes) = part.map(|it| it.bytes.clone()) {
            self.revise_writes(block, bytes, revise);
        }
    }

    /// A side that is sent without a mark may be only a send buffer.
    pub(crate) fn note_sent(&mut self, block: &Block, bytes: Range<usize>) {
        if self.dual_view_at(block, bytes.start).is_some_and(|(_, [own, _])| own == 0) {
            self.revise_writes(block, bytes, |write| {
                matches!(write.status, WriteStatus::Open | WriteStatus::OnStaleSide)
                    .then(|| Write { status: WriteStatus::Sent, ..write.clone() })
            });
        }
    }

    fn report_both_marked(
        &mut self,
        name: &Arc<str>,
        side: usize,
        site: &CallSite,
        earlier: Option<Arc<CallSite>>,
        aborts: bool,
    ) {
        let key = Key::new("both marked", site.stack.digest(), Some(name.clone()), 0);
        if self.reports.count(&key) {
            return;
        }
        self.reports.add(key, || {
            let (side, other) = (["host", "device"][side], ["host", "device"][1 - side]);
            let by = if earlier.is_some() { "" } else { " by a resize" };
            let (severity, ending) =
                if aborts { (Severity::Error, "Kokkos aborts at that") } else { (Severity::Warning, "Kokkos aborts at that from 4.7 on") };
            let message = format!("the {side} side was marked as modified while the {other} side is marked{by}; {ending}");
            let fix = format!("call sync_{side}() before the write, or clear_sync_state() if the {other} side's changes are not needed");
            let locations = [Some(site.location("marked")), earlier.map(|it| it.location("marked before"))];
            let finding = Finding::new("discarded-update", severity, name.to_string(), message, fix, locations.into_iter().flatten().collect());
            Some((finding, Vec::new()))
        });
    }
}
