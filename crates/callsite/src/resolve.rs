//! Turns stored stacks into functions, files and lines, from the binaries as they are now.

use crate::elf::{debug_file, open};
use crate::source_location::{self, SourceLocation};
use crate::stacks::{Binary, StackId, Stacks, build_of};
use addr2line::Loader;
use object::{File, Object, ObjectSymbol, SymbolKind};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A function of the application or of a library that it uses, outside Kokkos and the standard libraries.
#[derive(Clone, Debug)]
pub struct StackFrame<'a> {
    pub code: SourceLocation,
    /// The path of its program or library. `None` for a line of Python.
    pub binary: Option<&'a str>,
}

/// Opens each binary when a stack first needs it.
pub struct Resolver<'a> {
    stacks: &'a Stacks,
    opened: HashMap<&'a str, OnceCell<Option<Opened>>>,
    notices: RefCell<BTreeSet<String>>,
}

struct Opened {
    path: PathBuf,
    /// The functions, sorted by their start.
    functions: Vec<(Range<u64>, Vec<u8>)>,
    has_symbols: bool,
    lines: Option<Loader>,
    built: Option<SystemTime>,
    /// The frames at each address, and whether each is the system's. They are cached, since most stacks share their
    /// outer addresses.
    known: RefCell<HashMap<u64, Vec<(SourceLocation, bool)>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(stacks: &'a Stacks) -> Self {
        let opened = stacks.binaries.keys().map(|key| (key.as_str(), OnceCell::new())).collect();
        Self { stacks, opened, notices: RefCell::default() }
    }

    /// The stack's frames, innermost first and up to `main`. Frames without a name are left out.
    pub fn frames(&self, stack: StackId) -> Vec<StackFrame<'a>> {
        let mut all = Vec::new();
        for (key, offsets) in self.stacks.frames.get(&stack).into_iter().flatten() {
            // The frames further out would name a caller, and not the call site.
            let Some(binary) = self.binary(key) else { return all };
            let frames = offsets.iter().flat_map(|&offset| binary.frames_at(offset));
            let is_named =
                |(code, _): &(SourceLocation, bool)| code.function.is_some() || code.line.is_some();
            let path = Some(self.stacks.binaries[key].path.as_str());
            let own = source_location::of_application(frames.filter(is_named), usize::MAX);
            all.extend(own.into_iter().map(|code| StackFrame { code, binary: path }));
        }
        let script = self.stacks.scripts.get(&stack).into_iter().flatten().map(|it| SourceLocation {
            function: Some(it.function.clone()),
            file: Some(it.file.clone()),
            line: Some(it.line),
            address: None,
        });
        all.extend(script.map(|code| StackFrame { code, binary: None }));
        all
    }

    /// Adds a notice of why a stack has given no line. It is about `binary`, or without one about the stack's
    /// outermost binary.
    pub fn explain_missing_line(&self, stack: StackId, binary: Option<&str>) {
        let keys = self.stacks.frames.get(&stack).into_iter().flatten().map(|(key, _)| key.as_str());
        let mut opened = keys.filter_map(|key| self.opened.get(key)?.get()?.as_ref());
        let Some(opened) = opened.rfind(|it| binary.is_none_or(|path| it.path == Path::new(path))) else {
            return;
        };
        let (why, lacks) = match opened.has_symbols {
            true if binary.is_none() => return,
            true => ("was built without debug information", "lines"),
            false => ("is stripped", "lines, and most functions,"),
        };
        let (name, fix) =
            (source_location::file_name(&opened.path), "Build it with -g1, which does not slow it.");
        self.notices.borrow_mut().insert(format!("Code in {name} {why}, so its {lacks} are unknown. {fix}"));
    }

    /// When the binaries that a stack runs through were last written.
    pub fn built(&self, stack: StackId) -> Option<SystemTime> {
        let keys = self.stacks.frames.get(&stack)?.iter().map(|(key, _)| key.as_str());
        keys.filter_map(|key| self.opened.get(key)?.get()?.as_ref()?.built).max()
    }

    /// Why some of the stacks that were asked for have no line.
    pub fn notices(&self) -> Vec<String> {
        self.notices.borrow().iter().cloned().collect()
    }

    fn binary(&self, key: &str) -> Option<&Opened> {
        let binary = self.stacks.binaries.get(key)?;
        let add_notice = |why| {
            let notice = format!("{} {why}, so its functions and lines are left out.", binary.path);
            self.notices.borrow_mut().insert(notice);
        };
        self.opened.get(key)?.get_or_init(|| Opened::new(binary).map_err(add_notice).ok()).as_ref()
    }
}

impl Opened {
    fn new(binary: &Binary) -> Result<Self, &'static str> {
        const CHANGED: &str = "has been rebuilt since the run";
        let path = Path::new(&binary.path);
        let data = open(path).ok_or("is missing or cannot be read")?;
        let file = File::parse(&data).or(Err(CHANGED))?;
        if build_of(path, file.build_id().ok().flatten()) != binary.build {
            return Err(CHANGED);
        }
        let debug_path = debug_file(path, &file).unwrap_or(path.into());
        let debug_data = open(&debug_path).ok_or(CHANGED)?;
        let debug = File::parse(&debug_data).or(Err(CHANGED))?;
        let symbols = debug.symbols().chain(file.dynamic_symbols());
        let mut functions: Vec<_> = symbols
            .filter(|it| it.kind() == SymbolKind::Text && it.size() > 0)
            .filter_map(|it| {
                Some((it.address()..it.address().checked_add(it.size())?, it.name_bytes().ok()?.to_vec()))
            })
            .collect();
        functions.sort_by_key(|(range, _)| range.start);
        Ok(Self {
            path: path.into(),
            functions,
            has_symbols: debug.symbol_table().is_some(),
            lines: Loader::new(&debug_path).ok(),
            built: path.metadata().and_then(|it| it.modified()).ok(),
            known: RefCell::default(),
        })
    }

    /// A stripped file keeps few symbols, and the nearest of those is mostly another function's.
    fn symbol_at(&self, offset: u64) -> &[u8] {
        let before = &self.functions[..self.functions.partition_point(|(range, _)| range.start <= offset)];
        before.last().filter(|(range, _)| range.contains(&offset)).map_or(&[], |(_, name)| name)
    }

    /// The functions at an address, inlined ones first, and whether each is the system's.
    fn frames_at(&self, offset: u64) -> Vec<(SourceLocation, bool)> {
        self.known.borrow_mut().entry(offset).or_insert_with(|| self.look_up(offset)).clone()
    }

    fn look_up(&self, offset: u64) -> Vec<(SourceLocation, bool)> {
        let mut inlined = Vec::new();
        if let Some(mut frames) = self.lines.as_ref().and_then(|lines| lines.find_frames(offset).ok()) {
            while let Ok(Some(frame)) = frames.next() {
                let name = frame.function.and_then(|it| Some(it.raw_name().ok()?.into_owned()));
                let (file, line) =
                    frame.location.map_or((None, None), |it| (it.file.map(Into::into), it.line));
                inlined.push((name.unwrap_or_default().into_bytes(), file, line.filter(|&line| line > 0)));
            }
        }
        // Debug information may give the outermost function without its class.
        match (inlined.last_mut(), self.symbol_at(offset)) {
            (Some(_), []) => {}
            (Some(outermost), symbol) => outermost.0 = symbol.into(),
            (None, symbol) => inlined.push((symbol.into(), None, None)),
        }
        let bare = SourceLocation::at(&self.path, offset);
        inlined.into_iter().map(|(name, file, line)| bare.with(&name, file, line)).collect()
    }
}
