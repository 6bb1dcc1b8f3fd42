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

/// `pair.cpp:12`
fn line_in_words(code: &Code) -> Option<String> {
    Some(format!("{}:{}", code.file.as_deref()?.rsplit('/').next()?, code.line?))
}

/// `Pair::compute at pair.cpp:12`
fn in_words(code: &Code) -> String {
    let function = code.function.as_deref();
    let function =
        function.map(|name| name.rmatch_indices("::").nth(1).map_or(name, |(at, _)| &name[at + 2..]));
    Vec::from_iter(function.map(String::from).into_iter().chain(line_in_words(code))).join(" at ")
}

impl Place {
    /// The frame that says most about who called.
    fn own(&self) -> &Code {
        self.caller.as_ref().unwrap_or(&self.code)
    }

    /// `in Pair::compute at pair.cpp:12, via launch.h:80`
    pub fn in_words(&self) -> String {
        let wrapper =
            line_in_words(&self.code).filter(|_| self.caller.is_some()).map(|line| format!(", via {line}"));
        format!("in {}{}", in_words(self.own()), wrapper.unwrap_or_default())
    }
}

/// `after f at a.cpp:3, before g at a.cpp:9`
pub(crate) fn between(after: Option<&Place>, before: Option<&Place>) -> Option<String> {
    Some(match (after.map(Place::own), before.map(Place::own)) {
        (Some(after), Some(before)) if after.function == before.function && after.file == before.file => {
            let to = before.line.filter(|_| before.line != after.line).map(|line| format!(" to {line}"));
            format!("in {}{}", in_words(after), to.unwrap_or_default())
        }
        (Some(after), Some(before)) => format!("after {}, before {}", in_words(after), in_words(before)),
        (Some(after), None) => format!("after {}", in_words(after)),
        (None, before) => format!("before {}", in_words(before?)),
    })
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
