//! Edits to the files of a copy of Kokkos. None adds a line, so that Kokkos's own line numbers stay.

use std::fs;
use std::path::Path;

pub type Result<T = ()> = std::result::Result<T, String>;

pub struct Tree<'a>(pub &'a Path);

impl Tree<'_> {
    /// Returns whether `change` gave a new text.
    pub fn edit(&self, file: impl AsRef<Path>, change: impl FnOnce(&str) -> Option<String>) -> Result<bool> {
        let path = self.0.join(&file);
        let edited = fs::read(&path).and_then(|old| {
            change(&String::from_utf8_lossy(&old)).map(|new| fs::write(&path, new)).transpose()
        });
        edited.map(|done| done.is_some()).map_err(|error| format!("{}: {error}", file.as_ref().display()))
    }

    /// Returns how many headers in the folder have changed.
    pub fn edit_headers(
        &self,
        path: impl AsRef<Path>,
        change: &dyn Fn(&str) -> Option<String>,
    ) -> Result<usize> {
        let path = path.as_ref();
        if let Ok(entries) = fs::read_dir(self.0.join(path)) {
            return entries
                .flatten()
                .map(|entry| self.edit_headers(path.join(entry.file_name()), change))
                .sum();
        }
        let is_header = path.extension().is_some_and(|ending| ending == "hpp");
        Ok(usize::from(is_header && self.edit(path, change)?))
    }

    pub fn append(&self, file: &str, lines: &str) -> Result {
        self.edit(file, |text| Some(format!("{text}\n{lines}"))).map(drop)
    }

    pub fn replace(&self, file: &str, old: &str, new: &str) -> Result {
        self.require(file, old, |text| text.contains(old).then(|| text.replace(old, new)))
    }

    pub fn begin_bodies(
        &self,
        file: &str,
        function: &str,
        statement: impl Fn(&str) -> Option<String>,
    ) -> Result {
        self.require(file, function, |text| begin_bodies(text, function, statement))
    }

    fn require(&self, file: &str, name: &str, change: impl FnOnce(&str) -> Option<String>) -> Result {
        if self.edit(file, change)? { Ok(()) } else { Err(format!("{file} lacks `{}`", name.trim())) }
    }
}

/// Starts each definition of a function with the statement for its parameters. `None` if there is none.
pub fn begin_bodies(
    text: &str,
    function: &str,
    statement: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let (mut edited, mut done) = (String::new(), 0);
    for (at, name) in text.match_indices(&format!("{function}(")) {
        let is_whole_name = !text[..at].ends_with(|it: char| it.is_alphanumeric() || it == '_');
        let Some((parameters, body)) = definition(text, at + name.len()) else { continue };
        if let Some(statement) = statement(parameters).filter(|_| is_whole_name && body > done) {
            edited += &format!("{} {statement}", &text[done..body]);
            done = body;
        }
    }
    (done > 0).then(|| edited + &text[done..])
}

/// The parameters that begin at `start`, and where the body begins, unless this is a call or a declaration.
fn definition(text: &str, start: usize) -> Option<(&str, usize)> {
    let mut depth = 1;
    let length = text[start..].find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    })?;
    let (between, _) = text[start + length + 1..].split_once('{')?;
    let is_definition = between.split_whitespace().all(|word| ["const", "noexcept"].contains(&word));
    is_definition.then(|| (&text[start..start + length], start + length + between.len() + 2))
}

#[test]
fn only_definitions_get_the_statement() {
    let text = "int f(int a = g());\nint f(int a = g()) const\n{ return f(a) + of(a); }\nint of(int) {}";
    let edited = begin_bodies(text, "f", |parameters| Some(format!("[{parameters}]")));
    assert_eq!(edited.unwrap(), text.replace("{ return", "{ [int a = g()] return"));
    assert_eq!(begin_bodies(text, "g", |_| Some(String::new())), None);
}
