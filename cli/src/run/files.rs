//! The files that the command writes to the output folder. None takes the place of another.

use kokkoscope_report::formats::html;
use kokkoscope_report::{Error, Result};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Makes an empty file of the first of these names that is free.
fn create_first(folder: &Path, names: impl IntoIterator<Item = String>) -> io::Result<PathBuf> {
    for path in names.into_iter().map(|name| folder.join(name)) {
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return created.map(|_| path),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// Makes the empty file `STEM.ENDING`, or if that exists `STEM-2.ENDING`, and so on.
pub fn create_new(folder: &Path, stem: &str, ending: &str) -> io::Result<PathBuf> {
    let numbered = (2_u64..).map(|number| format!("{stem}-{number}.{ending}"));
    create_first(folder, [format!("{stem}.{ending}")].into_iter().chain(numbered))
}

fn draft(folder: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let mut draft = builder.suffix(".tmp").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    fill(draft.as_file_mut())?;
    // A network file system reports a full disk only now.
    draft.as_file().sync_data()?;
    Ok(draft)
}

fn cannot_be_written(path: &Path, error: &io::Error) -> Error {
    Error::about(path, format_args!("cannot be written: {error}"))
}

/// Writes a file whose name no other content can have. The file appears whole, or not at all.
pub fn write_unique(folder: &Path, name: &str, content: &str) -> Result<()> {
    let path = folder.join(name);
    let write =
        || draft(folder, |out| out.write_all(content.as_bytes()))?.persist(&path).map_err(io::Error::from);
    write().map(drop).map_err(|error| cannot_be_written(&path, &error))
}

/// Writes `STEM.ENDING`, or the first name with a number that is free.
pub fn write_new(folder: &Path, stem: &str, ending: &str, content: &str) -> Result<PathBuf> {
    let write = || {
        let draft = draft(folder, |out| out.write_all(content.as_bytes()))?;
        let path = create_new(folder, stem, ending)?;
        draft.persist(&path)?;
        Ok(path)
    };
    write().map_err(|error| cannot_be_written(&folder.join(format!("{stem}.{ending}")), &error))
}

/// The newest page is `STEM.html`, where scripts look for it, and an earlier page moves aside.
/// If any other file has that name, the file stays and the page gets a number.
pub fn write_page(
    folder: &Path,
    stem: &str,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<PathBuf> {
    let usual = folder.join(format!("{stem}.html"));
    let write = || {
        let draft = draft(folder, fill)?;
        if html::is_page(&usual) {
            let aside =
                create_first(folder, (1_u64..).map(|number| format!("{stem}-earlier-{number}.html")))?;
            if fs::rename(&usual, &aside).is_err() {
                // Another run was quicker, or the page is another user's.
                fs::remove_file(aside)?;
            }
        }
        let page = create_new(folder, stem, "html")?;
        draft.persist(&page)?;
        Ok(page)
    };
    write().map_err(|error| cannot_be_written(&usual, &error))
}
