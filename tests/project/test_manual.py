"""The manual is true: its commands run and print what it shows, and its names and links exist.

Each code block is run, or is listed here with the reason why it cannot be.
"""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import time

import manual
import pytest
from harness import DEPS, RELEASE, ROOT, environment, kokkos_program, run
from harness.command import KOKKOSCOPE, kokkoscope
from harness.mpi import mpirun, prefix, ranks_program
from manual import CHANGELOG, DOCS, README, blocks, code_spans, stable

PAGES = [README, CHANGELOG, *DOCS]
RULES = ROOT / "docs" / "rules.md"
MOST_WORDS = 18_000
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

REBUILDS = "compiles the whole project again; `make test-install` installs in each way"
COPIES_THE_TEMPLATE = "test_template.py takes these steps, from a repository of the working files"
NEEDS_A_GPU = "needs a CUDA GPU; `make test-gpu` covers it"
NEEDS_MODULES = "needs Environment Modules or Lmod"
# Their flags, variables and targets are still checked. The output that a page shows for one is not.
COMMANDS_NOT_RUN = {
    "cargo install --locked --path cli": REBUILDS,
    "make demo": "builds in the checkout; the README's other commands run its programs",
    "make test": "is what runs this test",
    "make bench PEER=FOLDER": "takes minutes of a quiet machine",
    "make install PREFIX=/opt/kokkoscope": "writes outside the test's folder; test_install.py covers it",
    "module use /opt/kokkoscope/share/modulefiles": NEEDS_MODULES,
    "module load kokkoscope": NEEDS_MODULES,
    "kokkoscope fake-kokkos --source ~/kokkos --prefix ~/fake-kokkos": "builds Kokkos; `make deps` runs it",
    "kokkoscope run -- build-cuda/app": NEEDS_A_GPU,
    "KOKKOSCOPE_DUALVIEW_KERNELS=1 kokkoscope run --tool dualview -- build-cuda/app": NEEDS_A_GPU,
    "KOKKOS_TOOLS_LIBS=$LIB/libkp_nvtx_connector.so ncu --nvtx --nvtx-include 'solve/' ./app": NEEDS_A_GPU,
    "url=$(git remote get-url origin)": COPIES_THE_TEMPLATE,
    "cp -r template ~/my-tool && cd ~/my-tool": COPIES_THE_TEMPLATE,
    'cargo add kokkoscope-common --git "$url"': COPIES_THE_TEMPLATE,
    "cargo test": COPIES_THE_TEMPLATE,
    "cargo build --release": COPIES_THE_TEMPLATE,
}
# By their first line.
BLOCKS_NOT_RUN = {
    "find_package(Kokkoscope REQUIRED)    # with -DKokkoscope_ROOT=PREFIX": "test_static_library.py uses it",
    "#include <kokkoscope/tools.hpp>": "a fragment; test_static_library.py builds a whole program",
    "fn begin_copy(&self, copy: DeepCopy<'_>) {": "a fragment, which would need a Rust build",
    "name: GPU bugs": "a job for GitHub Actions; its commands are those of its page",
}
# Blocks that quote a file of the repository, by their first line.
QUOTED = {'let run = Driver::<LaunchCounter>::with_settings(&[(ROWS, "2")]);': "template/src/tests.rs"}
# Output of a program that the tests do not have. These parts must be in it, and in the stand-in's output.
OUTPUT_OF_OTHER_PROGRAMS = {
    "Faster: the loop takes 16.4% less time (-23.6% to -8.6%).": ["Faster: the", "These counts have changed:"]
}
# Every other command exits with 0.
STATUSES = {
    "build-fake/app": [66],
    "KOKKOSCOPE_SANITIZE=all kokkoscope run --tool sanitizer --output findings "
    "-- ctest --test-dir build-fake": [8],
    "kokkoscope check --limits limits.toml --run last profile": [1],
    # On a busy machine, a row of the faster program can be slower.
    "kokkoscope compare --fail-above 5 --format markdown ./old ./new > comment.md": [0, 1],
    "kokkoscope diff --fail-above 5 before after": [0, 1],
}

# The reader's project. `app` is the program with bugs, and `examples` is made from docs/rules.md.
CMAKE_LISTS = f"""
cmake_minimum_required(VERSION 3.21)
project(App CXX)
find_package(Kokkos REQUIRED)
link_libraries(Kokkos::kokkos)
enable_testing()
add_executable(app demo/histogram.cpp)
add_test(NAME histogram COMMAND app)
add_executable(poisson EXCLUDE_FROM_ALL demo/poisson.cpp)
target_compile_options(poisson PRIVATE -O3 -DNDEBUG -g1)
add_executable(examples EXCLUDE_FROM_ALL examples.cpp)
target_compile_options(examples PRIVATE -O0 -isystem "{prefix("mpich")}/include")
target_link_libraries(examples "{prefix("mpich")}/lib/libmpi.so")
"""
EXAMPLES = """
#include <mpi.h>
#include <Kokkos_Core.hpp>
#include <Kokkos_DualView.hpp>

using Team = Kokkos::TeamPolicy<>::member_type;
void print(int value) { std::printf("%%d\\n", value); }

void run(const std::string& name, int peer) {
%s
}

int main(int, char** words) {
  const std::string name = words[1];
  const bool sends = name.find("layout") == 0;
  int received[16];
  MPI_Request request;
  if (sends) MPI_Init(nullptr, nullptr), MPI_Irecv(received, 16, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  Kokkos::initialize();
  try {
    run(name, 0);
  } catch (const std::runtime_error&) {  // A refused launch throws.
  }
  Kokkos::finalize();
  if (sends) MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Finalize();
}
"""
IN_A_TEAM = """parallel_for(TeamPolicy<>(1, 32), KOKKOS_LAMBDA(const Team& team) {
const int me = team.team_rank();
%s});
"""
SIMULATION = f"""
import runpy, sys

def run():
    sys.argv = ["", "200", "2"]
    runpy.run_path({str(ROOT / "tests" / "programs" / "dem_settle.py")!r})
"""


def rule_examples():
    return {block.heading.strip("`"): block.text for block in blocks(RULES) if block.language == "diff"}


def examples_source():
    """The declarations of docs/rules.md, and both sides of each of its diffs."""
    (source,) = [block.text for block in blocks(RULES) if block.language == "cpp"]
    for rule, diff in rule_examples().items():
        for sign in "-+":
            code = manual.side_of_diff(diff, sign)
            in_a_team = re.search(r"\b(team|me)\b", diff)
            source += f'if (name == "{rule}{sign}") {{\n{IN_A_TEAM % code if in_a_team else code}}}\n'
    return EXAMPLES % source


def script(path, *words, then=""):
    """Writes a stand-in that runs `words`, and whatever `then` adds to them."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\nexec {shlex.join(map(str, words))} {then}\n")
    path.chmod(0o755)


class Reader:
    """A reader's project and shell. The pages share its builds, and nothing else."""

    def __init__(self, home):
        self.home, self.folder = home, home / "project"
        shutil.copytree(ROOT / "demo", self.folder / "demo")
        (self.folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
        (self.folder / "examples.cpp").write_text(examples_source())
        # `--kokkos` also takes an installed fake Kokkos, which saves building one.
        (home / "kokkos").symlink_to(DEPS / "kokkos-4.5-fake")
        script(home / "bin" / "mpirun", *mpirun("mpich", 2)[:-2], then='"$@"')
        script(home / "bin" / "srun", *mpirun("mpich", 2), then='"$@"')
        path = [home / "bin", RELEASE, DEPS / "venv" / "bin", os.environ["PATH"]]
        self.env = {"HOME": home, "PATH": ":".join(map(str, path)), "LIB": RELEASE, "OMP_NUM_THREADS": 1}
        self.env |= {"CMAKE_GENERATOR": "Ninja", "PYTHONPATH": ROOT / "python"}

    def build(self, target, folder, *configure):
        run(self.folder, (), [*configure, "-B", folder], self.env)
        run(self.folder, (), ["cmake", "--build", folder, "--target", target], self.env, timeout=500)
        return folder / target

    @functools.cached_property
    def poisson(self):
        return self.build("poisson", self.home / "build", "cmake", f"-DKokkos_ROOT={DEPS / 'kokkos-4.5'}")

    def start(self, page):
        """Returns a folder with the programs that `page` uses."""
        folder = self.home / page.stem
        if any("kokkoscope cmake" in block.text for block in blocks(page)):
            folder = self.folder
            for results in folder.glob("kokkoscope-*"):
                shutil.rmtree(results)
        folder.mkdir(exist_ok=True)
        if page.stem == "cluster":
            shutil.copy(ranks_program("mpich"), folder / "ranks")
            script(folder / "app", "bash", "-c", "exec -a app ./ranks MKWkm none 0")
        elif not (folder / "app").exists():
            shutil.copy(self.poisson, folder / "app")
        if page.stem == "compare":
            script(folder / "old", kokkos_program("short_kernels"), 20_000, 2000)
            script(folder / "new", kokkos_program("short_kernels"), 1000, 200)
        if page.stem == "gpu":
            cases = kokkos_program("traffic_cases", "4.5-fake", flags=("-O2",))
            script(folder / "build-fake" / "app", cases, "slow", 256, 6, "row_sums")
        if page.stem == "find-bugs":
            # The reader presses Ctrl-C once the finding is there.
            stop = 'mkfifo errors; "$0" uncleared 2>errors & sed "/suppress with/q" errors >&2; kill -9 $!'
            script(folder / "hanging-app", "sh", "-c", stop, kokkos_program("view_of_views"))
        if page.stem == "profile":
            (folder / "simulation.py").write_text(SIMULATION)
            # Fresh pages for each allocation keep its advice above the threshold on a busy machine.
            script(folder / "app", "env", "MALLOC_MMAP_THRESHOLD_=65536", self.poisson)
        if page.stem == "writing-a-tool":
            (folder / "target").symlink_to(RELEASE.parent)
        return folder


def leave_a_stuck_job(folder):
    """Ends a job of three ranks, of which one hangs in a kernel, once `folder` has their snapshots."""
    folder.mkdir()
    command = [*map(str, mpirun("mpich", 3)), ranks_program("mpich"), "MKkm", "hang", "0"]
    env = environment("space_time_stack", {"KOKKOSCOPE_SNAPSHOT_SECONDS": 0.2, "KOKKOSCOPE_MPI_CALLS": 1})
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as launcher:
        deadline = time.time() + 60
        while "2 other" not in kokkoscope(folder, "status", ".", code=None).out and time.time() < deadline:
            time.sleep(0.1)
        launcher.terminate()


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("home"))


def steps_of(page, folder):
    """Pairs the commands of each block with the output that the page shows for them. Writes its files."""
    steps, after_commands = [], False
    for block in blocks(page):
        if block.first_line in BLOCKS_NOT_RUN:
            pass
        elif block.first_line in QUOTED:
            assert stable(block.text) in stable((ROOT / QUOTED[block.first_line]).read_text())
        elif block.language == "sh":
            steps.append([[it for it in block.commands if it not in COMMANDS_NOT_RUN], None])
        elif block.language == "text" and after_commands:
            steps[-1][1] = block if steps[-1][0] else None
        elif block.language == "python":
            (folder / "example.py").write_text(block.text)
            steps.append([[f"{shlex.quote(sys.executable)} example.py"], None])
        elif block.language in ("toml", "text") and (name := re.fullmatch(r"# (\S+)", block.first_line)):
            (folder / name[1]).write_text(block.text)
        else:
            is_a_rule = page == RULES and block.language in ("cpp", "diff")  # These have their own test.
            is_a_diagram = page.stem == "architecture" and block.language == "text"
            assert is_a_rule or is_a_diagram, f"this block is neither run nor listed:\n{block.text}"
        after_commands = block.language == "sh"
    return steps


@each_page
def test_the_commands_of_a_page_run_and_print_what_it_shows(reader, page):
    folder = reader.start(page)
    steps = steps_of(page, folder)
    if page.stem == "cluster":
        leave_a_stuck_job(folder / "profile-4711")
    # Slurm's variable stays in the shell, so that the tools do not take this for a Slurm job.
    commands = ["SLURM_JOB_ID=1", *(command for commands, _ in steps for command in commands)]
    results = iter(manual.run_in_one_shell(folder, commands, reader.env)[1:])
    for commands, shown in steps:
        printed = ""
        for command, (status, output) in zip(commands, results, strict=False):
            assert status in STATUSES.get(command, [0]), f"{command}\n{output[-3000:]}"
            assert "KokkosP: " not in output or ": warning: " not in output, f"{command}\n{output[-3000:]}"
            printed += output
        if shown:
            parts = OUTPUT_OF_OTHER_PROGRAMS.get(shown.first_line) or manual.shown_parts(shown.text)
            for part in parts:
                assert part in stable(shown.text) and part in stable(printed), f"{part}\n{printed[-5000:]}"


def test_the_lists_above_have_only_what_the_manual_has():
    every_block = [block for page in PAGES for block in blocks(page)]
    assert {*COMMANDS_NOT_RUN, *STATUSES} <= {command for block in every_block for command in block.commands}
    assert {*BLOCKS_NOT_RUN, *QUOTED, *OUTPUT_OF_OTHER_PROGRAMS} <= {it.first_line for it in every_block}


@pytest.fixture(scope="module")
def examples(reader):
    configure = [KOKKOSCOPE, "cmake", "--kokkos", reader.home / "kokkos", "-DCMAKE_BUILD_TYPE=Release"]
    return reader.build("examples", reader.folder / "build-fake", *configure)


@pytest.mark.parametrize("rule", rule_examples())
def test_the_example_of_a_rule_has_that_finding_and_its_fix_has_none(tmp_path, examples, rule):
    launcher = mpirun("mpich", 1) if rule == "layout" else []
    for sign, expected in ("-", [rule]), ("+", []):
        err = run(tmp_path, (), [*launcher, examples, rule + sign], code=None).err
        assert re.findall(r"^KokkosP: sanitizer: (?:error|warning): (\S+)", err, re.MULTILINE) == expected, (
            err
        )
        assert re.search(r"sanitizer: \d errors?, \d warnings? in", err), err


def test_every_rule_has_an_example():
    sources = "".join(path.read_text() for path in ROOT.glob("crates/findings/src/**/*.rs"))
    rules = set(
        re.findall(r'"([a-z-]+)"', re.search(r"const RULES\b.*?= &?\[(.*?)\];", sources, re.DOTALL)[1])
    )
    assert rules - set(rule_examples()) == {"ping-pong", "redundant-transfer", "view-of-views"}


@functools.cache
def printed_by(*arguments):
    return kokkoscope(ROOT, *arguments).out


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


@each_page
def test_each_flag_is_in_the_help(page):
    subcommands = re.findall(r"^  ([a-z-]+)  ", printed_by("--help"), re.MULTILINE)
    flags = {name: flags_in(printed_by("help", name)) for name in subcommands}
    lines = [line for block in blocks(page) if block.language != "text" for line in block.text.splitlines()]
    for line in [*lines, *code_spans(page)]:
        for name, words in re.findall(r"(?:^|[ (])kokkoscope ([a-z][a-z-]+)( .*)?", line.split(" #")[0]):
            assert name in flags and flags_in(words.split(" -- ")[0]) <= flags[name], line
    of_others = {
        "--kokkos-tools-help",
        "--kokkos-tools-args",
        "--kokkos-tools-libs",
        "--kokkos-num-threads",
        "--max-stackframe",
    }
    alone = flags_in(" ".join(span for span in code_spans(page) if span.startswith("--")))
    assert alone <= of_others.union(*flags.values())


def test_the_manual_names_each_variable_and_no_other():
    def ours(text):
        return set(re.findall(r"(?:KOKKOSCOPE|KOKKOSP|KOKKOS_TOOLS|KOKKOS_PROFILE)_[A-Z_]*[A-Z]\b", text))

    cmake = "".join(path.read_text() for path in ROOT.glob("fake-gpu/**/*.cmake"))
    existing = ours(printed_by("list")) | set(re.findall(r"option\((KOKKOSCOPE_\w+)", cmake))
    of_kokkos = {"KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"}
    assert ours("".join(page.read_text() for page in [README, *DOCS])) == existing | of_kokkos
    assert ours(CHANGELOG.read_text()) <= existing | of_kokkos


@each_page
def test_each_target_library_and_path_exists(page):
    code = [*code_spans(page), *(command for block in blocks(page) for command in block.commands)]
    targets = re.findall(r"^([\w.-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for text in code:
        if target := re.match(r"make ([\w.-]+)", text):
            assert target[1] in targets, text
        for library in re.findall(r"libkp_\w+\.so", text):
            assert (RELEASE / library).exists(), text
        if re.fullmatch(r"(bench|common|demo|packaging|template|tests)/[\w./-]*", text):
            assert (ROOT / text).exists(), text


@each_page
def test_each_link_leads_somewhere(page):
    for file, anchor in manual.links(page):
        target = page.parent / file if file else page
        assert target.is_file() and (not anchor or anchor in manual.anchors(target)), (file, anchor)


def test_the_readme_leads_to_every_page():
    assert set(DOCS) <= {ROOT / file for file, _ in manual.links(README)}


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in [README, *DOCS]) <= MOST_WORDS
