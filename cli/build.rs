//! `cargo install` installs only programs, so a command that is built alone embeds the connectors.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(variable("OUT_DIR"));
    let embeds = env::var_os("CARGO_FEATURE_LIBRARIES_BESIDE").is_none() && variable("PROFILE") == "release";
    let libraries = if embeds { build_connectors(&out.join("connectors"))? } else { Vec::new() };
    let mut hasher = DefaultHasher::new();
    let mut entries = String::new();
    for path in &libraries {
        fs::read(path)?.hash(&mut hasher);
        entries += &format!("({:?}, include_bytes!({path:?})),", path.file_name().unwrap_or_default());
    }
    let code = format!(
        "const EMBEDDED: &[(&str, &[u8])] = &[{entries}];\nconst FINGERPRINT: &str = \"{:016x}\";\n",
        hasher.finish()
    );
    fs::write(out.join("embedded.rs"), code)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// The manifest's package and library, if it is a connector's.
fn connector(manifest: &str) -> Option<(String, String)> {
    let mut names = manifest.lines().filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"'));
    let (package, library) = (names.next()?, names.next()?);
    (manifest.contains("\"cdylib\"") && library.starts_with("kp_"))
        .then(|| (package.into(), format!("lib{library}.so")))
}

fn build_connectors(target_dir: &Path) -> io::Result<Vec<PathBuf>> {
    let (workspace, target) = (Path::new(&variable("CARGO_MANIFEST_DIR")).join(".."), variable("TARGET"));
    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(&workspace).args(["build", "--release", "--locked", "--target", &target]);
    cargo.arg("--target-dir").arg(target_dir).env("CARGO_BUILD_BUILD_DIR", target_dir);
    println!("cargo::rerun-if-changed=../Cargo.toml\ncargo::rerun-if-changed=../Cargo.lock");
    let mut libraries = Vec::new();
    println!("cargo::rerun-if-changed=../crates");
    for entry in fs::read_dir(&workspace)?.chain(fs::read_dir(workspace.join("connectors"))?) {
        let folder = entry?.path();
        let Ok(manifest) = fs::read_to_string(folder.join("Cargo.toml")) else { continue };
        println!("cargo::rerun-if-changed={}", folder.display());
        if let Some((package, library)) = connector(&manifest).filter(|_| !folder.ends_with("template")) {
            cargo.args(["--package", &package]);
            libraries.push(target_dir.join(&target).join("release").join(library));
        }
    }
    assert!(!libraries.is_empty(), "the connectors' sources are missing from {}", workspace.display());
    assert!(cargo.stdout(io::stderr()).status()?.success(), "the connectors did not build");
    libraries.sort();
    Ok(libraries)
}
