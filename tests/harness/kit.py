"""Builds tools outside the workspace, as their authors do."""

import os
import shutil
import subprocess

from .paths import ROOT

# With the workspace's target folder and profile, Cargo reuses its builds of the dependencies.
REUSE = {"CARGO_TARGET_DIR": str(ROOT / "target"), "CARGO_PROFILE_DEV_DEBUG": "line-tables-only"}
BUILT_TEMPLATE = ROOT / "target" / "debug" / "libkp_launch_counter.so"


def shell(folder, command, succeeds=True):
    done = subprocess.run(
        command, shell=True, cwd=folder, env=os.environ | REUSE, capture_output=True, text=True, check=False
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout


def copy_template(template, folder):
    """Copies the template unchanged to `folder`/tool, beside the `../common` that it names."""
    folder.mkdir(exist_ok=True)
    shutil.copytree(template, folder / "tool", copy_function=shutil.copy)
    shutil.copytree(ROOT / "common", folder / "common")
    manifest = (ROOT / "Cargo.toml").read_text()
    shared = manifest[manifest.index("[workspace.package]") :]
    (folder / "Cargo.toml").write_text(f'[workspace]\nresolver = "3"\nmembers = ["tool"]\n{shared}')
    shutil.copy(ROOT / "Cargo.lock", folder)  # This pins the versions that are downloaded already.
    return folder / "tool"
