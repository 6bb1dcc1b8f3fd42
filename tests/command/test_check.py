"""`kokkoscope check`"""

import pytest
from harness import kokkos_program, play
from harness.command import MIB, fence, kokkoscope, profile, region, save, scheduled, space, words
from harness.programs import marked_line
from harness.reports import PROFILE


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scratch")
    kokkoscope(folder, "run", "-o", ".", kokkos_program("time_loop"), "scratch")
    return folder


def check(folder, limits, run, code):
    (folder / "limits.toml").write_bytes(limits if isinstance(limits, bytes) else limits.encode())
    done = kokkoscope(folder, "check", "--limits", "limits.toml", run, code=code)
    return words(done.out + done.err)


def at(mark):
    return f"time_loop.cpp:{marked_line('time_loop', mark)}"


def test_limits_that_are_just_met_pass(tmp_path, scratch):
    limits = """version = 1
        peak_memory.Host = "4.1 MiB"
        per_step = { launches = 3, allocations = 1, bytes_allocated = "4MiB", copies = 1, bytes_copied = 800 }
        region."read input" = { launches = 1, copies = 0 }"""
    assert "0 of 8 limits broken" in check(tmp_path, limits, scratch, 0)


def test_each_broken_limit_is_named_with_its_line(tmp_path, scratch):
    limits = '[peak_memory]\nHost = "1 MiB"\n[per_step]\nallocations = 0\nbytes_copied = 799\nfences = 99\n'
    text = check(tmp_path, limits + '[region."read input"]\nlaunches = 0', scratch, 1)
    assert f'broken peak memory of Host 4.00 MiB from "scratch", in main at {at("scratch")}' in text
    assert f'1 0 broken allocations per step 1 from "scratch" in Host, in main at {at("scratch")}' in text
    assert f'800 B from "before"="now" (Host → Host), in physics::advance at {at("copy")}' in text
    assert "kept fences per step" in text and "broken launches in region read input 1 from mesh" in text
    assert "4 of 5 limits broken" in text


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path, scratch):
    limits = "[per_step]\nallocations = 0\n"
    saved = "\ufeff\r\n" + limits.replace("\n", " \r\n\r\n")
    assert check(tmp_path, saved, scratch, 1) == check(tmp_path, limits, scratch, 1)


@pytest.mark.parametrize(
    ("limits", "error"),
    [
        (
            "[per_step]\n\nfence = 1",
            "limits.toml:3: unknown key `fence`, expected one of `launches`, `fences`",
        ),
        ("[perstep]\nfences = 1", "limits.toml:1: unknown key `perstep`"),
        ("[region.solve]\nfences = 1", "the run has no region `solve`. It has read input"),
        ("[region.solve]", "sets no limit for the region `solve`"),
        ("[peak_memory]\nCuda = 1", "limits.toml:2: peak memory of Cuda: the run has no memory space `Cuda`"),
        ('[peak_memory]\nHost = "lots"', 'a size such as "2 GiB"'),
        *((f"[per_step]\nfences = {it}", "takes a number, 0 or more") for it in ("-1", "nan", '"3"', "[1]")),
        ("[per_step]\nfences = 1\nfences = 2", "limits.toml:3: duplicate key"),
        ("version = 2", "use a newer one"),
        ("# nothing", "sets no limit"),
        (b"\xff\xfe[\0", "UTF-8"),
        pytest.param("#" * (2 << 20), "too large", id="large"),
        pytest.param("a = " + "[" * 100_000, "limits.toml:1", id="deep"),
    ],
)
def test_a_bad_file_is_an_error_that_names_the_cause(tmp_path, scratch, limits, error):
    assert error in check(tmp_path, limits, scratch, 2)


def test_a_run_that_cannot_show_a_limit_does_not_pass_it(tmp_path):
    play(tmp_path / "timer", "kernel_timer", "k.kernel('a')", PROFILE)
    assert "no data for this" in check(tmp_path, "per_step.allocations = 0", "timer", 2)
    assert "no loop" in check(tmp_path, "per_step.fences = 0", "timer", 2)
    save(tmp_path / "cut", profile(1, partial={"rank": 0, "cause": "SIGTERM", "open": []}))
    assert "Partial profile" in check(tmp_path, "per_step.fences = 0", "cut", 2)


def test_counts_are_means_over_ranks_and_a_peak_is_the_highest(tmp_path):
    def rank(number):
        inside = region("solve", 1, fence("wait", 0.5, calls=2 + 2 * number))
        return profile(1, inside, rank=number, spaces=[space("Cuda", rho=(1 + number) * MIB)])

    save(tmp_path / "run", rank(0), rank(1))
    text = check(tmp_path, 'region.solve.fences = 3\npeak_memory.Cuda = "1.5 MiB"', "run", 1)
    assert "3 3 kept" in text and "2.00 MiB 1.50 MiB broken" in text


def test_what_runs_in_some_steps_counts_as_a_fraction(tmp_path):
    steps = [("for", "a", 0.1), ("for", "a2", 0.1)] * 4 + [("for", "rare", 0.01)]
    save(tmp_path / "run", scheduled(*steps * 10, *steps[:8]))
    assert "2.23 2 broken" in check(tmp_path, "per_step.launches = 2", "run", 1)
