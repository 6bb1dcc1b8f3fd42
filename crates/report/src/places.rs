//! Where in the user's source a frame was called.

use hashbrown::HashMap;
use kokkoscope_callsite::{Code, Resolver};
use kokkoscope_profile::{Profile, StackId};
use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

/// Resolves each stack once, and only when it is asked for.
pub(crate) struct Places<'a> {
    resolver: Resolver<'a>,
    known: RefCell<HashMap<StackId, Option<Rc<Place>>>>,
}

pub(crate) struct Place {
    pub code: Code,
    /// For code in a header, which is often a wrapper that many share: its first caller outside one.
    pub caller: Option<Code>,
    /// A source file that is newer than this may have other lines.
    pub built: Option<SystemTime>,
}

fn is_in_header(code: &Code) -> bool {
    let ending = code.file.as_deref().and_then(|file| Path::new(file).extension()?.to_str());
    ending.is_some_and(|ending| ending.starts_with(['h', 'H']) || ending == "cuh")
}

/// `Pair::compute at pair.cpp:12`
pub(crate) fn in_words(code: &Code) -> String {
    let function = code
        .function
        .as_deref()
        .map(|name| name.rmatch_indices("::").nth(1).map_or(name, |(at, _)| &name[at + 2..]));
    let file = code.file.as_deref().and_then(|file| file.rsplit('/').next());
    let line = file.zip(code.line).map(|(file, line)| format!("{file}:{line}"));
    [function.map(String::from), line].into_iter().flatten().collect::<Vec<_>>().join(" at ")
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&in_words(&self.code))?;
        self.caller.iter().try_for_each(|caller| write!(f, ", from {}", in_words(caller)))
    }
}

impl<'a> Places<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { resolver: Resolver::new(&profile.stacks), known: RefCell::default() }
    }

    pub fn of(&self, stack: Option<StackId>) -> Option<Rc<Place>> {
        let resolve = |&stack: &StackId| {
            let mut frames = self.resolver.application_code(stack).into_iter();
            let code = frames.next()?;
            let caller = frames.find(|caller| is_in_header(&code) && !is_in_header(caller));
            Some(Rc::new(Place { code, caller, built: self.resolver.built(stack) }))
        };
        self.known.borrow_mut().entry(stack?).or_insert_with_key(resolve).clone()
    }

    /// Why some of the places that were asked for have no line.
    pub fn notices(&self) -> Vec<String> {
        self.resolver.notices()
    }
}
