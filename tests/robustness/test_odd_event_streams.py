"""Unbalanced, nested, overlapping and late events, odd labels, and the limits."""

import pytest
from harness import play
from harness.reports import PROFILE, calls_by_path, nodes_by_path, stack_peaks, stack_rows, timer_rows

RECORDERS = ["kernel_timer", "space_time_stack"]
WITH_REGIONS = [*RECORDERS, "kernel_logger", "memory_events"]
LABELS = ["x", "f/d", "Pi", 'a "quote"', "C:\\new", "50%s %n", "Δx <i>格</i>", "=2+2, so", "y" * 400]


def profile_of(tmp_path, tool, script):
    result = play(tmp_path, tool, script, PROFILE)
    return result.json("*.profile.json"), result


@pytest.mark.parametrize("tool", WITH_REGIONS)
def test_extra_pops_give_one_warning_with_their_count(tmp_path, tool):
    result = play(
        tmp_path,
        tool,
        'k.push("a"); k.pop(); k.pop(); k.pop(); k.alloc("work", 8, 8); k.kernel("work", 0.002)',
    )
    [warning] = result.warnings
    assert "popped while none was open" in warning and warning.endswith("(2 times)")
    assert 'the last region closed before it was "a"' in warning
    assert "work" in result.out + "".join(file.read_text() for file in result.files())


@pytest.mark.parametrize("tool", WITH_REGIONS)
def test_an_open_region_is_closed_at_the_end_with_a_warning(tmp_path, tool):
    result = play(tmp_path, tool, 'k.push("solve"); k.kernel("work", 0.002)', PROFILE)
    [warning] = result.warnings
    assert '"solve"' in warning
    if tool in RECORDERS:
        assert calls_by_path(result.json("*.profile.json")) == {"solve": 1, "solve/work": 1}


def test_nested_kernels_keep_every_share_within_the_whole(tmp_path):
    script = 'outer = k.begin("outer"); k.kernel("inner", 0.02); k.end(outer)'
    result = play(tmp_path, "kernel_timer", script)
    assert [(row[1], max(row[3:]) <= 100) for row in timer_rows(result.out).values()] == [(1, True)] * 2
    assert ": -" not in result.out.replace("   ->", "")
    rows = stack_rows(play(tmp_path, "space_time_stack", script).out)
    assert [(row[:2], max(row[4]) <= 100) for row in rows] == [((0, "outer"), True), ((1, "inner"), True)]


@pytest.mark.parametrize("tool", RECORDERS)
def test_overlapping_kernels_pair_by_id_and_become_siblings(tmp_path, tool):
    script = """
        a = k.begin("a"); time.sleep(0.01)
        b = k.begin("b"); time.sleep(0.02)
        k.end(a); time.sleep(0.1); k.end(b)
    """
    profile, result = profile_of(tmp_path, tool, script)
    a, b = (nodes_by_path(profile)[name]["host"]["total_ns"] for name in "ab")
    assert calls_by_path(profile) == {"a": 1, "b": 1} and result.err == ""
    assert 0.03e9 <= a < profile["kernel_ns"] - 0.099e9 and 0.12e9 <= b < profile["kernel_ns"] < a + b


def test_kernels_that_keep_overlapping_do_not_deepen_the_tree(tmp_path):
    script = """
        running = [k.begin("a"), k.begin("a")]
        for _ in range(3000):
            running.append(k.begin("a")); k.end(running.pop(0))
        for begun in running: k.end(begun)
    """
    profile, result = profile_of(tmp_path, "kernel_timer", script)
    assert (
        len(profile["nodes"]) <= 3 and timer_rows(result.out)["a", "ParFor"][1] == 3002 and result.err == ""
    )


def test_a_kernel_may_end_on_another_thread_and_a_stray_end_is_ignored(tmp_path):
    script = (
        'begun = k.begin("a"); in_threads(1, lambda _: k.end(begun)); k.end(begun); k.call("end_deep_copy")'
    )
    profile, result = profile_of(tmp_path, "space_time_stack", script)
    [warning] = result.warnings
    assert calls_by_path(profile) == {"a": 1} and warning.endswith("ignored (2 times)")


def test_a_region_and_a_kernel_of_one_name_are_two_rows(tmp_path):
    rows = timer_rows(play(tmp_path, "kernel_timer", 'with k.region("fft"): k.kernel("fft")').out)
    assert {key: row[1] for key, row in rows.items()} == {("fft", "Region"): 1, ("fft", "ParFor"): 1}


@pytest.fixture(scope="module", params=WITH_REGIONS)
def output_with_odd_labels(request, tmp_path_factory):
    labels = [*LABELS, "", b"bad\xff", "two\nlines\x1b[2J"]
    script = f"""
        k.arguments("0")
        for label in {labels!r}: k.push(label); k.pop()
        k.push(None); k.pop()
    """
    result = play(tmp_path_factory.mktemp("labels"), request.param, script)
    return result.out + "".join(file.read_text() for file in result.files())


@pytest.mark.parametrize(
    "label", [*LABELS, "[unnamed]", r"bad\xff", r"two\x0alines\x1b[2J"], ids=lambda label: label[:20]
)
def test_a_label_comes_back_as_typed_and_stays_on_one_line(output_with_odd_labels, label):
    assert f" {label}\n" in output_with_odd_labels or f" {label} " in output_with_odd_labels


def test_every_json_file_parses_and_keeps_its_labels(tmp_path):
    labels = [*LABELS, "two\nlines\x1b", "trailing\\"]
    script = f'k.arguments("0")\nfor label in {labels!r}: k.kernel(label)'
    timer = play(tmp_path / "timer", "kernel_timer", script, {"KOKKOS_TOOLS_TIMER_JSON": 1}).json("*.json")
    assert {row["kernel-name"] for row in timer["kernel-data"]} == set(labels)
    stack = play(tmp_path, "space_time_stack", script, {"KOKKOS_PROFILE_EXPORT_JSON": 1} | PROFILE)
    assert {row["name"] for row in stack.json("noname.json")["space-time-stack-data"]} == set(labels)
    assert set(nodes_by_path(stack.json("*.profile.json"))) == set(labels)


def test_frees_match_by_space_and_address_only(tmp_path):
    script = """
        k.alloc("empty", 0, 0); k.alloc("empty", 0, 0); k.free("empty", 0, 0)
        k.alloc("scratch", 0x1000, 2048); k.free("scratch", 0x1000, 2048, "Cuda"); k.free("", 0x1000, 8)
        k.free("unknown", 0x5000, 1 << 40)
        k.alloc("next", 0x9000, 2048)
        k.alloc("a", 0x1000, 1024, "CudaHostPinned"); k.alloc("b", 0x1000, 4096, "OpenACCSpace")
        k.alloc("huge", 0x1000, 2**64 - 1, "Odd"); k.alloc("huge", 0x2000, 2**64 - 1, "Odd")
    """
    result = play(tmp_path, "space_time_stack", script)
    peaks = {title: kb for title, (kb, _) in stack_peaks(result.out).items() if kb}
    assert (peaks, result.err) == (
        {"HOST": 2.0, "CUDA": 1.0, "OpenACCSpace": 4.0, "Odd": 2.0**54},
        "",
    )


@pytest.mark.parametrize("tool", ["memory_events", "memory_usage"])
def test_many_spaces_of_any_name_get_a_file_each_with_few_descriptors(tmp_path, tool):
    script = r"""
        import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        for space in [b"../up", b"\xff\n" * 32, b"", *(f"space{index}" for index in range(300))]:
            k.alloc("a", 0x100, 1 << 20, space); k.free("a", 0x100, 1 << 20, space)
    """
    result = play(tmp_path / "run", tool, script)
    assert [len(file.read_text().splitlines()) for file in result.files("*.memspace_usage")] == [4] * 303
    assert (result.err, list(tmp_path.iterdir())) == ("", [result.folder])


@pytest.mark.parametrize("tool", WITH_REGIONS)
def test_regions_past_the_depth_limit_fold_into_one_row(tmp_path, tool):
    script = """
        for _ in range(20000): k.push("r")
        k.kernel("deep", 0.002)
        for _ in range(20000): k.pop()
        k.kernel("after")
    """
    result = play(tmp_path, tool, script, PROFILE)
    [warning] = result.warnings
    assert "more than 512 deep" in warning
    if tool in RECORDERS:
        calls, folded = calls_by_path(result.json("*.profile.json")), "r/" * 512 + "[deeper frames]"
        assert (len(calls), calls[folded], calls[f"{folded}/deep"], calls["after"]) == (
            515,
            20000 - 512,
            1,
            1,
        )


def test_labels_past_the_limit_fold_into_one_row_and_no_call_is_lost(tmp_path):
    script = 'for index in range(200_100): k.kernel(f"step {index}")\nk.kernel("step 7")'
    result = play(tmp_path, "kernel_timer", script)
    rows = timer_rows(result.out)
    assert (len(rows), rows["[other labels]", "ParFor"][1], rows["step 7", "ParFor"][1]) == (200_001, 100, 2)
    assert len(result.warnings) == 1


def test_a_thousand_threads_are_all_counted(tmp_path):
    script = """
        def work(_):
            with k.region("task"): k.kernel("a")
        for _ in range(10): in_threads(100, work)
    """
    assert calls_by_path(profile_of(tmp_path, "space_time_stack", script)[0]) == {
        "task": 1000,
        "task/a": 1000,
    }


def test_the_logger_sees_a_kernel_end_on_another_thread(tmp_path):
    script = 'begun = k.begin("a"); in_threads(1, lambda _: k.end(begun))'
    assert play(tmp_path, "kernel_logger", script).err == ""


def test_a_section_stops_when_it_is_destroyed_and_a_second_start_is_ignored(tmp_path):
    script = """
        destroyed, twice = k.create_section("destroyed"), k.create_section("twice")
        k.section("start", destroyed); k.section("destroy", destroyed)
        k.section("start", twice); k.section("start", twice); k.section("stop", twice)
        running, idle = k.create_section("shared"), k.create_section("shared")
        k.section("start", running); k.section("destroy", idle)
        time.sleep(0.3); k.section("stop", running)
    """
    profile, result = profile_of(tmp_path, "kernel_timer", script)
    hosts = {section["name"]: section["host"] for section in profile["sections"]}
    assert {name: (host["calls"], host["total_ns"] >= 0.29e9) for name, host in hosts.items()} == {
        "destroyed": (1, False),
        "twice": (1, False),
        "shared": (1, True),
    }
    assert len(result.warnings) == 1


@pytest.mark.parametrize("tool", WITH_REGIONS)
def test_a_region_closed_at_the_end_stays_closed_for_the_next_runtime(tmp_path, tool):
    result = play(tmp_path, tool, 'k.push("left"); k.finalize(); k.init(); k.kernel("next")', PROFILE)
    if tool in RECORDERS:
        assert calls_by_path(result.json("*.profile.json")) == {"left": 1, "next": 1}
    elif tool == "memory_events":
        assert result.text("*.mem_events").count("PopRegion") == 1
    else:
        assert result.out.count("left") == 1


def test_the_memory_log_closes_every_region_that_it_opened(tmp_path):
    script = 'in_threads(1, lambda _: k.push("thread"))\nfor _ in range(600): k.push("deep")'
    log = play(tmp_path, "memory_events", script).text("*.mem_events")
    assert (log.count("PushRegion"), log.count("PopRegion")) == (601, 601)
