//! A location in the source, with its callers and its role in a finding.

use crate::project;
use kokkoscope_callsite::{SourceLocation, Stack};
use serde::{Deserialize, Serialize};

/// Where in the program something happened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    /// What happened here, such as `read` or `allocated`.
    pub role: String,
    pub description: String,
    pub region: Option<String>,
    pub kernel: Option<String>,
    pub after_kernel: Option<String>,
    pub before_kernel: Option<String>,
    #[serde(flatten)]
    pub code: SourceLocation,
    pub callers: Vec<SourceLocation>,
    /// The folder to which descriptions of files are relative.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

impl Location {
    /// This is slow, since it reads debug information.
    pub fn new(role: &str, stack: Option<&Stack>, kernel: Option<String>, region: Option<String>) -> Self {
        let mut callers = stack.map(Stack::application_code).unwrap_or_default();
        for caller in &mut callers {
            caller.file = caller.file.take().map(project::real_path);
        }
        let code = if callers.is_empty() { SourceLocation::default() } else { callers.remove(0) };
        // Where the program has lines, a frame without one is a library's, such as a test framework.
        callers.retain(|caller| caller.line.is_some() || code.line.is_none());
        let project = code.file.as_ref().and(project::root()).map(|it| it.to_string_lossy().into_owned());
        Self { role: role.into(), region, kernel, code, callers, project, ..Self::default() }.described()
    }

    /// Adds the kernels around a location that is outside any kernel.
    pub fn between(self, after_kernel: Option<String>, before_kernel: Option<String>) -> Self {
        Self { after_kernel, before_kernel, ..self }.described()
    }

    pub fn has_code(&self) -> bool {
        self.code != SourceLocation::default()
    }

    /// The text of the line, if the source is at hand.
    pub fn source_line(&self) -> Option<String> {
        let source = std::fs::read(self.code.file.as_ref()?).ok()?;
        String::from_utf8_lossy(&source)
            .lines()
            .nth((self.code.line? as usize).checked_sub(1)?)
            .map(String::from)
    }

    pub fn file_in_project(&self) -> Option<&str> {
        self.code.file.as_deref().map(|file| project::relative(file, self.project.as_deref()))
    }

    /// Describes the location's own code or that of a caller, as in `at src/main.cpp:12, in solve`.
    pub fn describe(&self, code: &SourceLocation) -> String {
        let file = code.file.as_deref().map(|file| project::relative(file, self.project.as_deref()).into());
        SourceLocation { file, ..code.clone() }.description()
    }

    fn described(self) -> Self {
        let quoted =
            |words: &str, name: &Option<String>| name.as_ref().map(|name| format!("{words} \"{name}\""));
        let is_nowhere = !self.has_code() && self.region.is_none();
        let parts = [
            self.has_code().then(|| self.describe(&self.code)),
            quoted("in kernel", &self.kernel),
            quoted("in region", &self.region),
            is_nowhere.then(|| "outside any region".into()),
            quoted("after kernel", &self.after_kernel).filter(|_| self.code.line.is_none()),
            quoted("before kernel", &self.before_kernel),
        ];
        Self { description: parts.into_iter().flatten().collect::<Vec<_>>().join(", "), ..self }
    }
}

/// A kernel's demangled label as the profiler shows it. Of a functor's type, only the user's part is kept.
pub fn short_kernel_name(label: &str) -> String {
    kokkoscope_profile::cpp_type::short_name(label)
}
