"""No file of ours takes the place of another, and no failure to write changes the exit code."""

import resource

import pytest
from harness import kokkos_program, play, play_command
from harness.command import kokkoscope, words
from harness.programs import c_program

STACK_JSON = {"KOKKOS_PROFILE_EXPORT_JSON": 1}


def profile_kernel(folder, name):
    return kokkoscope(folder, "run", "--output=.", *play_command(f"k.kernel('{name} kernel')"))


@pytest.mark.parametrize("kind", ["file", "link", "folder"])
def test_a_report_html_that_is_not_ours_stays(tmp_path, kind):
    theirs = tmp_path / "report.html"
    make = {"file": lambda: theirs.write_text("thesis"), "link": lambda: theirs.symlink_to("gone")}
    make.get(kind, theirs.mkdir)()
    before = theirs.lstat()
    for name, page in (("first", "report-2.html"), ("second", "report-3.html")):
        done = profile_kernel(tmp_path, name)
        assert f"Page: ./{page}" in done.err and f"{name} kernel" in done.text(page)
    assert (theirs.lstat().st_ino, theirs.lstat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


def test_the_newest_page_has_the_usual_name_and_earlier_ones_are_kept(tmp_path):
    pages = {"first": "report-earlier-1.html", "second": "report-earlier-2.html", "third": "report.html"}
    for name in pages:
        done = profile_kernel(tmp_path, name)
    assert all(f"{name} kernel" in done.text(page) for name, page in pages.items())
    assert len(done.files("*.html")) == 3 and done.files("*.tmp") == []


def test_compare_keeps_the_pages_and_outputs_that_it_finds(tmp_path):
    (tmp_path / "old").mkdir()
    theirs = [tmp_path / "compare.html", tmp_path / "old" / "output.txt"]
    for path in theirs:
        path.write_text("thesis")
    for word in ("first", "second"):
        command = f"echo {word}; {kokkos_program('heat')} > /dev/null"
        done = kokkoscope(tmp_path, "compare", "--runs=2", "--output=.", command, command)
    assert [path.read_text() for path in theirs] == ["thesis"] * 2 and "Page: ./compare-3.html" in done.err
    assert [done.text(f"new/{name}.txt") for name in ("output", "output-2")] == ["first\n", "second\n"]


@pytest.mark.parametrize(("rank", "ending"), [(0, ".json"), (3, ".3.json")])
def test_a_second_run_keeps_noname_json_and_says_where_it_wrote(tmp_path, rank, ending):
    env = STACK_JSON | {"PMI_RANK": rank, "PMI_SIZE": 4}
    first, second = (play(tmp_path, "space_time_stack", f"k.kernel('{it}', 0.01)", env) for it in "ab")
    assert '"a"' in second.text(f"noname{ending}") and '"b"' in second.text(f"noname-run2{ending}")
    assert first.warnings == []
    assert [it.endswith("/noname-run2.json") for it in second.warnings] == [True] * (rank == 0)


def test_a_process_replaces_its_own_noname_json(tmp_path):
    script = "k.kernel('a', 0.01); k.finalize(); k.init(); k.kernel('b', 0.01)"
    result = play(tmp_path, "space_time_stack", script, STACK_JSON)
    assert '"b"' in result.text("noname*") and result.warnings == []


@pytest.mark.parametrize("repeat", [1, 2])
@pytest.mark.parametrize(
    ("limit", "said"),
    [(0, "cannot write to kokkoscope-1"), (200, "cannot write /"), (50_000, "report.html cannot be written")],
)
def test_a_limit_on_file_sizes_leaves_the_exit_code(tmp_path, limit, said, repeat):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = kokkoscope(tmp_path, "run", f"--repeat={repeat}", *play_command("pass"), preexec_fn=restrict)
    assert said in done.err and "File too large" in done.err and "no Kokkos runtime" not in done.err
    assert done.files("*/*.html") == done.files("*/*.tmp") == []


def test_under_a_size_limit_no_report_goes_to_stdout_and_fills_the_programs_log(tmp_path):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    program = play_command("k.kernel('a'); k.finalize(); os.write(1, b'done')")
    with (tmp_path / "log").open("w") as log:
        done = kokkoscope(tmp_path, "run", *program, stdout=log, preexec_fn=restrict)
    assert done.text("log") == "done" and "under the same size limit" in done.err


@pytest.mark.parametrize("options", [[], ["--output=new"], ["--output=."]])
def test_a_full_disk_does_not_keep_the_program_from_running(tmp_path, options):
    env = {"LD_PRELOAD": c_program("full_disk", ("-shared", "-fPIC"), "libfull_disk.so")}
    done = kokkoscope(tmp_path, "run", *options, kokkos_program("heat"), "careful", 7, env=env, code=7)
    assert done.out.startswith("energy ") and "No space left on device" in words(done.err)
    assert "no Kokkos runtime" not in done.err
