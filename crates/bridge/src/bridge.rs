//! The `Tool` that every vendor's connector shares.

use crate::ranges::Ranges;
use crate::vendor::{Fences, GLOBAL_FENCES, Kind, Vendor};
use kokkoscope_common::frames::Frames;
use kokkoscope_common::runtime::is_static;
use kokkoscope_common::{
    Backend, Event, KernelId, Label, Occasion, Output, Sections, Setting, Startup, Tool, lock, warnings,
};
use std::sync::{Arc, Mutex};

const RULE: &str = "-----------------------------------------------------------";

/// Pass this type to `export_tool!`, with the groups that the vendor is to see.
pub struct Bridge<V: Vendor> {
    /// `None` without the profiler.
    attached: Option<(&'static V, Frames<Ranges<V>>)>,
    fences: bool,
    sections: Mutex<Sections<Section<V::Name>>>,
}

struct Section<N> {
    label: Vec<u8>,
    /// Made at its first start, when its id is known.
    name: Option<Arc<N>>,
    range: u64,
}

impl<V: Vendor> Bridge<V> {
    fn follow_section(&self, event: Event<'_>, vendor: &V, frames: &Frames<Ranges<V>>) -> KernelId {
        let switch = |id: u32, section: &mut Section<V::Name>, starts: bool| {
            let kind = Kind::Section(id);
            let name =
                section.name.get_or_insert_with(|| vendor.name(kind, Label::new(&section.label)).into());
            match (V::NESTS_SECTIONS, starts) {
                (false, true) => section.range = vendor.begin(kind, name),
                (false, false) => vendor.end(kind, name, section.range),
                (true, true) => _ = frames.with(|ranges, _| ranges.begin(kind, 0, Arc::clone(name))),
                (true, false) => {
                    frames.visit(|ranges, _| ranges.set_due(kind, 0));
                    frames.with(|ranges, _| ranges.end_what_is_due());
                }
            }
        };
        let new = |label: Label<'_>| Section { label: label.bytes().into(), name: None, range: 0 };
        lock(&self.sections).follow(event, new, switch)
    }
}

impl<V: Vendor> Tool for Bridge<V> {
    const NAME: &str = V::NAME;
    const ABOUT: &str = V::ABOUT;
    const SETTINGS: &[Setting] = if let Fences::Always = V::FENCES { &[] } else { &[GLOBAL_FENCES] };

    fn start(startup: &Startup) -> Self {
        let (Startup { sequence, interface_version, .. }, [title, _]) = (startup, V::TITLES);
        startup.output.banner(format_args!(
            "{RULE}\nKokkosP: {title} (sequence is {sequence}, version: {interface_version})\n{RULE}\n"
        ));
        let vendor = match is_static() {
            true => Err("a statically linked program cannot load the profiler's library".into()),
            false => V::attach(),
        };
        let vendor = vendor.map_err(|why| warnings::once(format!("{why}; the program runs on without it")));
        let attached = vendor.ok().map(|vendor| {
            let vendor: &V = Box::leak(Box::new(vendor));
            (vendor, Frames::new(move |_| Ranges::new(vendor)))
        });
        let fences = match V::FENCES {
            Fences::Always => true,
            Fences::ByDefault(default) => GLOBAL_FENCES.switch().unwrap_or(default),
        };
        Self { fences: fences && attached.is_some(), attached, sections: Mutex::default() }
    }

    fn wants_fences(&self, _: Backend) -> bool {
        self.fences
    }

    #[inline(always)]
    fn event(&self, event: Event<'_>) -> KernelId {
        match &self.attached {
            None => KernelId::default(),
            Some((vendor, frames)) if event.group() == "sections" => {
                self.follow_section(event, vendor, frames)
            }
            Some((_, frames)) => frames.follow(event),
        }
    }

    fn report(&self, out: &Output) -> std::io::Result<()> {
        if out.occasion().partial_cause().is_some() {
            return Ok(());
        }
        if let Some((vendor, frames)) = &self.attached {
            frames.report(out.occasion());
            // At exit, the vendor's library may have shut down.
            if out.occasion() == Occasion::Finalize {
                let running = Vec::from_iter(lock(&self.sections).running().map(|(id, _)| id));
                for id in running {
                    self.event(Event::StopSection(id));
                }
                frames.with(|ranges, _| ranges.end_what_is_due());
                vendor.finish();
            }
        }
        out.banner(format_args!("{RULE}\nKokkosP: Finalization of {}. Complete.\n{RULE}\n", V::TITLES[1]));
        Ok(())
    }
}
