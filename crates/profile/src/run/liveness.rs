//! Whether the process that wrote a snapshot still exists.

use std::os::unix::fs::MetadataExt;
use std::{fs, io};

/// A text that is equal for the processes of one user, in one container, since one boot of one machine.
pub fn pid_scope() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = fs::metadata("/proc/self/ns/pid").ok()?.ino();
    let own = format!("/proc/{}", std::process::id());
    // A /proc that was mounted for another namespace does not list our ids.
    if fs::canonicalize("/proc/self").ok()?.to_str()? != own {
        return None;
    }
    Some(format!("{}/{namespace}/{}", boot.trim(), fs::metadata(own).ok()?.uid()))
}

/// The process must be in our own scope. A zombie counts as ended.
pub fn has_ended(pid: u32) -> bool {
    match fs::read(format!("/proc/{pid}/stat")) {
        Ok(line) => line.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" Z")),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}
