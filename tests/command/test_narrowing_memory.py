"""A narrowed report has the memory and the bytes of its own part of the run."""

import json

import pytest
from harness import play
from harness.command import MIB, analysis, kokkoscope, report
from harness.reports import PROFILE

# The script allocates so often that a slot of the history of memory spans several steps.
SCRIPT = """
    MIB = 1 << 20
    def brief(label, size, address=0x9000):
        k.alloc(label, address, size); k.free(label, address, size)
    k.alloc("field", 0x1000, MIB)
    with k.region("set-up"):
        k.alloc("mesh", 0x9000, 99 * MIB); time.sleep(0.05); k.free("mesh", 0x9000, 99 * MIB)
    for step in range(600):
        with k.region("step"):
            k.alloc("halo", 0x5000, 2 * MIB)
            with k.region("exchange"): k.free("halo", 0x5000, 2 * MIB)
            with k.region("solve"): k.kernel("sweep", 0.0001)
            with k.region("smooth"):
                with k.region("inner"): brief("scratch", 4 * MIB)
            brief("output", 8 * MIB)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return play(tmp_path_factory.mktemp("run"), "space_time_stack", SCRIPT, PROFILE).folder


def peak(folder, *options):
    [host] = json.loads(report(folder, "json", *options))["spaces"]
    return host["peak"]["bytes"] / MIB


@pytest.mark.parametrize(
    ("region", "mib"),
    [("set-up", 100), ("step", 9), ("exchange", 3), ("solve", 1), ("smooth", 5), ("inner", 5)],
)
def test_the_peak_of_a_region_is_the_most_held_while_it_was_open(folder, region, mib):
    assert peak(folder, "--region", region) == mib


def test_the_loop_does_not_get_a_peak_that_ended_just_before_it(folder):
    assert (peak(folder), peak(folder, "--loop"), peak(folder, "--loop", "--region=solve")) == (100, 9, 1)


@pytest.mark.parametrize("option", ["--region=solve", "--loop", "--from=0.06"])
def test_what_is_known_only_of_the_whole_run_is_left_out(folder, option):
    assert all(word in report(folder) for word in ("Resident memory", "mesh"))
    assert not any(word in report(folder, "text", option) for word in ("Resident memory", "mesh"))


def test_a_file_without_the_peaks_of_regions_gives_the_levels_during_their_calls(folder, tmp_path):
    [path] = folder.glob("*.profile.json")
    (tmp_path / path.name).write_text(json.dumps(json.loads(path.read_text()) | {"region_peaks": []}))
    assert (peak(tmp_path, "--region=set-up"), peak(tmp_path, "--region=step")) == (100, 9)


def test_a_region_of_several_ranks_has_the_peak_of_the_rank_where_that_is_highest(tmp_path):
    for rank, (inside, outside) in enumerate([(1, 50), (2, 0)]):
        script = f"""
            with k.region("solve"): k.alloc("u", 0x1000, {inside * MIB})
            k.alloc("output", 0x9000, {outside * MIB})
        """
        play(tmp_path / "ranks", "space_time_stack", script, {"PMI_RANK": rank, "PMI_SIZE": 2})
    (tmp_path / "merged.profile.json").write_text(report(tmp_path / "ranks", "json"))
    for folder in tmp_path / "ranks", tmp_path:
        [host] = json.loads(report(folder, "json", "--region=solve"))["spaces"]
        assert host["peak"] == {"bytes": 2 * MIB, "rank": 1}


def test_a_copy_of_a_view_to_itself_moves_no_bytes(tmp_path):
    script = """
        with k.region("same"): k.copy(("Host", "u", 0x1080), ("Host", "u", 0x1080), 800)
        with k.region("halves"): k.copy(("Host", "u", 0x1080), ("Host", "u", 0x1210), 400)
    """
    play(tmp_path, "space_time_stack", script, PROFILE)
    assert [(it["calls"], it["bytes"]) for it in analysis(tmp_path)["copies"]] == [(2, 400)]
    (tmp_path / "limits.toml").write_text("region.same.bytes_copied = 0")
    assert "0 of 1 limit broken" in kokkoscope(tmp_path, "check", "--limits=limits.toml", ".").out


def test_a_region_in_the_loop_of_a_merged_profile_has_its_own_peak(tmp_path):
    for rank in 0, 1:
        play(tmp_path / "ranks", "space_time_stack", SCRIPT, {"PMI_RANK": rank, "PMI_SIZE": 2})
    (tmp_path / "merged.profile.json").write_text(report(tmp_path / "ranks", "json"))
    assert (peak(tmp_path, "--loop"), peak(tmp_path, "--loop", "--region=solve")) == (9, 1)
