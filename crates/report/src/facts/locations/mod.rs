//! Resolves a stack to its location: the line of the user's source that asks for a kernel, copy or other frame.
//!
//! The innermost line of a stack is often the same for all kernels, since it lies in a wrapper or a library. So
//! a location looks past those, and names the one that the user's line calls as `via`. The binaries are read as
//! they are now: one that is missing or was rebuilt gives a notice and no location.

mod libraries;
mod wrappers;

use hashbrown::HashMap;
use kokkoscope_callsite::{Resolver, SourceLocation};
use kokkoscope_profile::{Profile, StackId};
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::time::SystemTime;
use wrappers::Wrappers;

/// A location keeps this many outer stack frames, which tell its callers apart.
const MOST_CALLERS: usize = 2;

/// Resolves each stack once, and only when its location is asked for.
pub(crate) struct UserLocations<'a> {
    profile: &'a Profile,
    resolver: Resolver<'a>,
    wrappers: OnceCell<Wrappers>,
    known: RefCell<HashMap<StackId, Option<Rc<UserLocation>>>>,
}

pub(crate) struct UserLocation {
    /// The line that the user can change.
    pub code: SourceLocation,
    /// The wrapper or the library's function through which that line got there.
    pub via: Option<SourceLocation>,
    /// The user's stack frames further out, the innermost first.
    pub callers: Vec<SourceLocation>,
    /// The line is in a Python script.
    pub is_script: bool,
    /// A source file that is newer than this time may have other lines.
    pub built: Option<SystemTime>,
}

/// Returns text such as `pair.cpp:12`.
pub(crate) fn line_in_words(code: &SourceLocation) -> Option<String> {
    Some(format!("{}:{}", code.file.as_deref()?.rsplit('/').next()?, code.line?))
}

/// Returns text such as `Pair::compute`.
pub(crate) fn function_in_words(code: &SourceLocation) -> Option<&str> {
    let name = code.function.as_deref()?;
    Some(name.rmatch_indices("::").nth(1).map_or(name, |(at, _)| &name[at + 2..]))
}

/// Returns text such as `Pair::compute at pair.cpp:12`.
pub(crate) fn in_words(code: &SourceLocation) -> String {
    Vec::from_iter(function_in_words(code).map(String::from).into_iter().chain(line_in_words(code)))
        .join(" at ")
}

impl UserLocation {
    /// Returns text such as `, via launch at launch.h:80`, or an empty string.
    pub fn via_in_words(&self) -> String {
        self.via.as_ref().map(|via| format!(", via {}", in_words(via))).unwrap_or_default()
    }

    /// Returns text such as `in Pair::compute at pair.cpp:12, via launch at launch.h:80`.
    pub fn in_words(&self) -> String {
        format!("in {}{}", in_words(&self.code), self.via_in_words())
    }
}

impl<'a> UserLocations<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        let (wrappers, known) = Default::default();
        Self { profile, resolver: Resolver::new(&profile.stacks), wrappers, known }
    }

    pub fn of(&self, stack: Option<StackId>) -> Option<Rc<UserLocation>> {
        self.known
            .borrow_mut()
            .entry(stack?)
            .or_insert_with_key(|&stack| self.resolve(stack).map(Rc::new))
            .clone()
    }

    fn resolve(&self, stack: StackId) -> Option<UserLocation> {
        let frames = self.resolver.frames(stack);
        let wrappers = self.wrappers.get_or_init(|| Wrappers::find(self.profile, &self.resolver));
        let (launcher, is_own) = (wrappers.count_in(&frames), libraries::own_frames(&frames));
        // If all of the user's stack frames are wrappers, the outermost of them says most.
        let own = (launcher..frames.len())
            .find(|&at| is_own[at])
            .or(is_own.iter().rposition(|&is| is))
            .unwrap_or(launcher);
        let frame = frames.get(own);
        if frame.is_none_or(|it| it.code.line.is_none()) {
            self.resolver.explain_missing_line(stack, frame.and_then(|it| it.binary));
        }
        let via = if launcher < own { Some(launcher) } else { own.checked_sub(1) };
        let callers = (own + 1..frames.len()).filter(|&at| is_own[at]).take(MOST_CALLERS);
        let code = |at: usize| frames[at].code.clone();
        Some(UserLocation {
            code: frame?.code.clone(),
            via: via.map(code),
            callers: callers.map(code).collect(),
            is_script: frame?.binary.is_none(),
            built: frame?.binary.map_or(Some(self.start()), |_| self.resolver.built(stack)),
        })
    }

    /// A script is read when the run starts.
    fn start(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + std::time::Duration::from_nanos(self.profile.run.start_unix_ns)
    }

    /// Says why some of the locations that were asked for have no line.
    pub fn notices(&self) -> Vec<String> {
        self.resolver.notices()
    }
}
