//! Turns stored stacks into functions, files and lines, from the binaries as they are now.

use crate::code::{self, Code};
use crate::elf::{debug_file, open};
use crate::stacks::{Binary, StackId, Stacks, build_of};
use addr2line::Loader;
use object::{File, Object, ObjectSymbol, SymbolKind};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// How many frames of the application a profile shows of a stack.
const MAX_SHOWN: usize = 3;

/// Opens each binary when a stack first needs it.
pub struct Resolver<'a> {
    stacks: &'a Stacks,
    opened: HashMap<&'a str, OnceCell<Option<Opened>>>,
    notices: RefCell<BTreeSet<String>>,
}

struct Opened {
    path: PathBuf,
    /// Sorted by their start.
    functions: Vec<(Range<u64>, Vec<u8>)>,
    has_symbols: bool,
    lines: Option<Loader>,
    built: Option<SystemTime>,
}

impl<'a> Resolver<'a> {
    pub fn new(stacks: &'a Stacks) -> Self {
        let opened = stacks.binaries.keys().map(|key| (key.as_str(), OnceCell::new())).collect();
        Self { stacks, opened, notices: RefCell::default() }
    }

    /// The innermost frames outside Kokkos and the standard libraries, all in one binary.
    pub fn application_code(&self, stack: StackId) -> Vec<Code> {
        for (key, offsets) in self.stacks.frames.get(&stack).into_iter().flatten() {
            // The frames further out would name a caller, and not the place.
            let Some(binary) = self.binary(key) else { break };
            let frames: Vec<_> = offsets.iter().flat_map(|&offset| binary.frames_at(offset)).collect();
            if frames.iter().all(|(_, is_system)| *is_system) {
                continue;
            }
            let is_named = |(code, _): &(Code, bool)| code.function.is_some() || code.line.is_some();
            let own = code::of_application(frames.into_iter().filter(is_named), MAX_SHOWN);
            if own.first().is_none_or(|code| code.line.is_none()) {
                let lacks = if binary.has_symbols { "lines" } else { "lines, and most functions," };
                let why =
                    if binary.has_symbols { "was built without debug information" } else { "is stripped" };
                let (name, fix) =
                    (code::file_name(&binary.path), "Build it with -g1, which does not slow it.");
                self.notices
                    .borrow_mut()
                    .insert(format!("Code in {name} {why}, so its {lacks} are unknown. {fix}"));
            }
            return own;
        }
        Vec::new()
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
        let tell = |why| {
            let notice = format!("{} {why}, so its functions and lines are left out.", binary.path);
            self.notices.borrow_mut().insert(notice);
        };
        self.opened.get(key)?.get_or_init(|| Opened::new(binary).map_err(tell).ok()).as_ref()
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
        })
    }

    /// A stripped file keeps few symbols, and the nearest of those is mostly another function's.
    fn symbol_at(&self, offset: u64) -> &[u8] {
        let before = &self.functions[..self.functions.partition_point(|(range, _)| range.start <= offset)];
        before.last().filter(|(range, _)| range.contains(&offset)).map_or(&[], |(_, name)| name)
    }

    /// The functions at an address, inlined ones first, and whether each is the system's.
    fn frames_at(&self, offset: u64) -> Vec<(Code, bool)> {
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
        let bare = Code::at(&self.path, offset);
        inlined.into_iter().map(|(name, file, line)| bare.with(&name, file, line)).collect()
    }
}
