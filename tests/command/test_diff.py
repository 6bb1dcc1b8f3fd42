"""`kokkoscope diff`"""

import pytest
from harness import play
from harness.command import MIB, kernel, kokkoscope, on_gpu, profile, save, space, words


def diff(folder, old, new, *options, code=0):
    save(folder / "old", *old)
    save(folder / "new", *new)
    done = kokkoscope(folder, "diff", *options, "old", "new", code=code)
    return words(done.out + done.err)


def run_of(peak=100, wall=10, **kernels):
    roots = (kernel(name, seconds) for name, seconds in kernels.items())
    return [profile(wall, *roots, spaces=[space("Cuda", rho=round(peak * MIB))])]


def test_diff_shows_changed_new_and_vanished_kernels_and_memory(tmp_path):
    text = diff(tmp_path, run_of(a=2, gone=1), run_of(a=3, fresh=0.5, peak=150))
    assert "2.00 s 3.00 s +1.00 s +50.0% 1 a" in text
    assert "New old new change calls - 500 ms +500 ms new 1 fresh" in text
    assert "Vanished old new change calls 1.00 s - -1.00 s gone 1 gone" in text
    assert "100 MiB 150 MiB +50.0 MiB +50.0% Cuda" in text


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        pytest.param(run_of(a=2, b=6), run_of(a=2.3, b=5.7), 1, id="one slower kernel"),
        pytest.param(run_of(a=2), run_of(a=2.1), 0, id="within the limit"),
        pytest.param(run_of(a=2), run_of(a=1), 0, id="faster"),
        pytest.param(run_of(a=2, tiny=0.001), run_of(a=2, tiny=0.01), 0, id="too small to matter"),
        pytest.param(run_of(a=9, tiny=0.001), run_of(a=8, tiny=1), 1, id="grown to matter"),
        pytest.param(run_of(a=2), run_of(renamed=2), 0, id="renamed"),
        pytest.param(run_of(a=2), run_of(a=2, fresh=1), 1, id="costly new kernel"),
        pytest.param(run_of(a=2), run_of(a=2, wall=12), 1, id="slower outside kernels"),
        pytest.param(run_of(a=2), run_of(a=2, peak=120), 1, id="more memory"),
        pytest.param(run_of(a=2, peak=0.1), run_of(a=2, peak=0.5), 0, id="little memory"),
    ],
)
def test_fail_above_fails_only_a_change_that_matters(tmp_path, old, new, code):
    assert ("0 regressions above 10%" in diff(tmp_path, old, new, "--fail-above", 10, code=code)) == (
        code == 0
    )


def test_a_regression_is_shown_however_short_the_table(tmp_path):
    text = diff(tmp_path, run_of(a=8, b=1), run_of(a=4, b=2), "--top=1", "--fail-above=10%", code=1)
    assert "! +100.0% 1 b" in text


def test_device_times_are_judged_and_launch_times_only_shown(tmp_path):
    def gpu_run(launch, device):
        return [profile(10, kernel("a", launch, device=device), **on_gpu(device, 10 - device))]

    text = diff(tmp_path / "launch", gpu_run(1, 8), gpu_run(2, 7), "--fail-above=10")
    assert "+100.0% 1 kernel launches on the host" in text and "GPU idle" in text and "CUPTI" in text
    assert "! +50.0% 1 a" in diff(
        tmp_path / "device", gpu_run(1, 4), gpu_run(1, 6), "--fail-above=10", code=1
    )
    assert "different methods" in diff(tmp_path / "methods", run_of(a=2), gpu_run(1, 2))


def test_runs_of_different_sizes_compare_per_rank(tmp_path):
    two = [profile(10, kernel("a", 2), rank=rank) for rank in (0, 1)]
    assert "2.00 s 2.00 s 0 ns +0.0% 1 a" in diff(tmp_path, run_of(a=2), two, "--fail-above=0")


def test_one_run_on_each_side_cannot_show_noise(tmp_path):
    assert "cannot judge noise" in diff(tmp_path, run_of(a=2), run_of(a=3), "--fail-above=10", code=1)


def test_a_run_that_ended_early_does_not_pass_for_faster(tmp_path):
    cut = [profile(1, partial={"rank": 0, "cause": "SIGSEGV", "open": ["a"]})]
    assert "cannot judge the new run" in diff(tmp_path, run_of(a=2), cut, "--fail-above=10", code=2)


def test_a_run_without_times_does_not_pass_for_faster(tmp_path):
    save(tmp_path / "old", *run_of(a=2))
    play(tmp_path / "new", "dualview_checker", "pass")
    assert "It has no times" in kokkoscope(tmp_path, "diff", "old", "new", "--fail-above=10", code=2).err
