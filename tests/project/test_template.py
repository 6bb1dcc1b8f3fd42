"""Does what docs/writing-a-tool.md tells a user to do."""

import shutil

from harness import ROOT, kokkos_program, run
from harness.kit import BUILT_TEMPLATE, shell


def test_a_copy_builds_against_the_git_url_and_runs_in_a_chain(tmp_path):
    repository, copy = tmp_path / "kokkoscope", tmp_path / "my-tool"

    # A repository of the working files, which need not be committed.
    shutil.copytree(ROOT / "common", repository / "common")
    shutil.copy(ROOT / "Cargo.toml", repository)
    shell(repository, "git init -q && git add . && git -c user.name=test -c user.email= commit -qm test")

    shutil.copytree(ROOT / "template", copy)
    shutil.copy(ROOT / "Cargo.lock", copy)  # This pins the versions that are downloaded already.
    shell(copy, f"cargo add kokkoscope-common --git {repository.as_uri()}")
    assert "path =" not in (copy / "Cargo.toml").read_text()
    assert "1 passed" in shell(copy, "cargo test && cargo build")

    tools = ["chain", BUILT_TEMPLATE, "kernel_logger"]
    result = run(tmp_path, tools, [kokkos_program("stacked_app"), 2], {"LAUNCH_COUNTER_ROWS": 3})
    assert result.out.endswith("Launches  Kernel\n      60  fill\n      60  scale\n      60  sum\n")
    assert result.out.count("    fill\n") == 60
    assert result.warnings == []
