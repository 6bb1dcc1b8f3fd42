"""What a program may do around any connector, alone or chained, and come to no harm."""

import re
import signal

import pytest
from harness import c_program, library, play, run
from harness.probe_tools import nvtx_profiler
from harness.reports import PROFILE, calls_by_path, nodes_by_path, timer_rows

RECORDERS = ["kernel_timer", "space_time_stack"]
WITH_KERNEL_NAMES = [*RECORDERS, "kernel_logger", "chrome_tracing"]
OTHERS = ["memory_events", "memory_usage", "hwm", "dualview_checker", "nvtx_connector", "launch_counter"]
LISTS = [[tool] for tool in WITH_KERNEL_NAMES + OTHERS] + [
    ["kernel_filter", "kernel_timer"],
    ["kokkos_sampler", "space_time_stack"],
    ["chain", *WITH_KERNEL_NAMES, *OTHERS],
]
CATCH = {"KOKKOSCOPE_CATCH_SIGNALS": 1}

every_list = pytest.mark.parametrize("tools", LISTS, ids=lambda tools: tools[0])
with_and_without_signals = pytest.mark.parametrize("env", [{}, CATCH | PROFILE], ids=["default", "signals"])


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """Settings with which the filter and the sampler pass every kernel, and NVTX has a profiler."""
    patterns = tmp_path_factory.mktemp("filter") / "patterns"
    patterns.write_text(".*")
    pass_all = {"KOKKOSP_KERNEL_FILTER": patterns, "KOKKOS_TOOLS_SAMPLER_SKIP": 0}
    return pass_all | nvtx_profiler() | {"KOKKOSCOPE_STACK_THRESHOLD": 0}


def host(folder, tools, behaviour, env, before=(), flags=(), name=None, code=0):
    # A C++ program has libm and libgcc_s loaded from its start.
    program = c_program("demanding_host", [*flags, "-Wl,--no-as-needed", "-lm", "-lgcc_s"], name)
    return run(folder, tools, [*before, program, library(tools[0]), behaviour], env, code=code)


def everything(result):
    return result.out + "".join(path.read_text() for path in result.files() if path.is_file())


def names_kernels(tools):
    return any(tool in WITH_KERNEL_NAMES for tool in tools)


@every_list
@with_and_without_signals
@pytest.mark.parametrize("behaviour", ["contends", "traps_floats", "finalizes_on_a_fiber"])
def test_errno_float_traps_and_a_small_stack_are_respected(tmp_path, settings, tools, env, behaviour):
    result = host(tmp_path, tools, behaviour, settings | env)
    assert result.warnings == [] and ("work" in everything(result) or not names_kernels(tools))


@every_list
def test_the_programs_own_signal_handler_has_its_whole_stack(tmp_path, settings, tools):
    result = host(tmp_path, tools, "has_a_large_handler", settings | CATCH)
    assert "work" in everything(result) or not names_kernels(tools)


@every_list
@with_and_without_signals
@pytest.mark.parametrize("behaviour", ["has_little_memory", "takes_all_memory"])
def test_short_of_memory_a_tool_says_so_once_and_the_program_goes_on(
    tmp_path, settings, tools, env, behaviour
):
    result = host(tmp_path, tools, behaviour, settings | env)
    said = [line for line in result.warnings if "memory is running out" in line]
    assert len(said) == len(set(said)) and all("memory" in line for line in result.warnings)
    if tools[-1] in RECORDERS:
        assert said and (behaviour == "takes_all_memory" or "[other labels]" in result.out)


@pytest.mark.parametrize("tool", [*WITH_KERNEL_NAMES, "memory_events", "dualview_checker"])
def test_a_tool_reserves_tens_of_mib_whatever_it_stores(tmp_path, tool):
    env = CATCH | {"KOKKOSCOPE_PROFILE": "only", "KOKKOSCOPE_LOGGER_FILE": "log"}
    result = host(tmp_path, [tool], "allocates_late_under_a_limit", env)
    idle, later = map(int, re.findall(r"untouched (\d+)", result.out))
    assert idle <= 32 and later <= 64 and result.warnings == []
    assert tool not in RECORDERS or calls_by_path(result.json("*.profile.json"))["step 19999/work"] == 1


@every_list
@pytest.mark.parametrize(
    "env",
    [{}, CATCH | PROFILE, CATCH | PROFILE | {"HANDLER_FIRST": 1}, {"KOKKOSCOPE_DUALVIEW_GUARD": 1}],
    ids=["default", "signals", "handler first", "guard"],
)
def test_a_handler_may_finalize_after_an_abort_inside_malloc(tmp_path, settings, tools, env):
    # Without the threads' caches, each call of malloc takes the lock.
    env = env | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    result = host(tmp_path, tools, "finalizes_after_an_abort_in_malloc", settings | env, code=-signal.SIGABRT)
    assert "work" in everything(result) or not names_kernels(tools)


@every_list
def test_a_kernel_keeps_its_name_inside_300_000_numbered_regions(tmp_path, settings, tools):
    env = settings | {"KOKKOSCOPE_STACK_THRESHOLD": 100, "KOKKOSCOPE_LOGGER_FLUSH": 0} | PROFILE
    result = host(tmp_path, tools, "numbers_its_steps", env)
    assert all("[other labels]" in line or "[too many labels]" in line for line in result.warnings)
    if set(tools) & set(RECORDERS):
        nodes = result.json("*.profile.json")["nodes"]
        assert sum(node["host"]["calls"] for node in nodes if node["name"] == "work") == 300_000


@every_list
def test_a_file_that_takes_over_a_closed_descriptor_gets_nothing_of_ours(tmp_path, settings, tools):
    script = """
        def work(label):
            for index in range(3000): k.alloc(label, 64 * index + 64, 8); k.kernel(label)
            for index in range(3000): k.free(label, 64 * index + 64, 8)
        work("before")
        os.closerange(3, 1024)
        own = [os.open(f"own{index}", os.O_WRONLY | os.O_CREAT) for index in range(16)]
        work("after")
        k.finalize()
        for descriptor in own: os.write(descriptor, b"42")
    """
    result = play(tmp_path, tools, script, settings | {"KOKKOSCOPE_LOGGER_FILE": "log"})
    assert [path.read_text() for path in result.files("own*")] == ["42"] * 16 and result.warnings == []
    for path in result.files("*.mem_events") + result.files("log") + result.files("*-0.json"):
        assert path.read_text().count("before") == path.read_text().count("after") > 0


@every_list
def test_both_stages_of_a_process_that_replaces_itself_are_reported(tmp_path, settings, tools):
    script = """
        stage = os.environ.get("STAGE", "first")
        k.alloc(f"{stage} stage", 64, 8); k.kernel(f"{stage} stage"); k.finalize()
        if stage == "first": os.execve(sys.executable, sys.orig_argv, os.environ | {"STAGE": "second"})
    """
    result = play(tmp_path, tools, script, settings | PROFILE)
    assert len(result.files("*-run2*")) * 2 == len(result.files()) and result.warnings == []
    assert not names_kernels(tools) or all(f"{it} stage" in everything(result) for it in ("first", "second"))


each_ending_signal = pytest.mark.parametrize(
    "name", ["SIGALRM", "SIGUSR2", "SIGXCPU", "SIGHUP", "SIGBUS", "SIGFPE", "SIGILL"]
)


def ended_by(folder, tools, name, settings, start=""):
    script = f'k.push("solve"); k.alloc("mesh", 64, 8); k.kernel("work"); kill("{name}"); time.sleep(5)'
    return play(folder, tools, start + script, settings | CATCH, code=-signal.Signals[name])


@pytest.mark.parametrize("tools", [it for it in LISTS if it != ["nvtx_connector"]], ids=lambda it: it[0])
@each_ending_signal
def test_each_signal_that_ends_a_job_leaves_a_partial_report(tmp_path, settings, tools, name):
    result = ended_by(tmp_path, tools, name, settings)
    sees_regions = tools not in (["memory_usage"], ["launch_counter"])
    line = f"partial report ({name})" + (", inside: solve" if sees_regions else "")
    assert line in everything(result) + result.err


# A connector to another profiler passes each event on at once and keeps no results, so it has nothing to
# report at a signal. Nor may it call the profiler then, since the signal may have interrupted that profiler.
@each_ending_signal
def test_at_a_signal_the_nvtx_connector_has_passed_on_its_events_and_adds_nothing(tmp_path, settings, name):
    # The stand-in profiler prints each call. Without a buffer, its lines outlast the signal.
    unbuffered = 'libc.setvbuf(c_void_p.in_dll(libc, "stdout"), None, 2, 0); '
    result = ended_by(tmp_path, ["nvtx_connector"], name, settings | {"KOKKOSCOPE_QUIET": 1}, unbuffered)
    assert result.out.splitlines() == [
        "mark Kokkos::Initialization Complete",
        "push solve",
        "push work",
        "pop",
    ]
    assert (result.err, result.files()) == ("", [])


@pytest.mark.parametrize("tools", [["memory_events"], ["memory_usage"], LISTS[-1]], ids=lambda it: it[0])
def test_memory_logs_are_on_disk_at_an_early_crash(tmp_path, tools):
    script = 'k.alloc("mesh", 64, 4096); k.alloc("flux", 8192, 1 << 19); kill("SIGABRT")'
    result = play(tmp_path, tools, script, code=-signal.SIGABRT)
    assert result.text("*.memspace_usage").splitlines()[-1].split()[1] == "0.5"
    assert tools == ["memory_usage"] or re.search("mesh\n.*flux\n", result.text("*.mem_events"))


@every_list
def test_a_launch_that_throws_ends_with_its_region(tmp_path, settings, tools):
    script = 'with k.region("try"): k.begin("too large")\nk.kernel("solve", 0.1)'
    result = play(tmp_path, tools, script, settings | PROFILE)
    assert all('"too large" never ended' in line for line in result.warnings)
    assert result.warnings or not names_kernels(tools)
    for path in result.files("*.profile.json"):
        nodes = nodes_by_path(result.json(path.name))
        assert list(nodes) == ["solve", "try", "try/too large"]
        assert nodes["try/too large"]["host"]["total_ns"] <= nodes["try"]["host"]["total_ns"]


@every_list
def test_a_region_may_be_popped_on_another_thread(tmp_path, settings, tools):
    script = """
        for _ in range(600):
            k.push("task"); k.kernel("work"); in_threads(1, lambda _: k.pop())
        in_threads(1, lambda _: k.push("handed over")); k.pop()
    """
    result = play(tmp_path, tools, script, settings | PROFILE)
    assert result.warnings == []
    for path in result.files("*.profile.json"):
        assert calls_by_path(result.json(path.name)) == {"task": 600, "task/work": 600, "handed over": 1}


@every_list
def test_a_deleted_output_folder_is_made_again_with_nothing_lost(tmp_path, settings, tools):
    script = """
        import shutil
        k.alloc("before", 64, 8); k.kernel("before")
        if "DELETE" in os.environ: shutil.rmtree("out", ignore_errors=True)
        k.alloc("after", 128, 8); k.kernel("after")
    """
    env = settings | PROFILE | {"KOKKOSCOPE_OUTPUT_DIR": "out", "KOKKOSCOPE_LOGGER_FILE": "log"}

    def files(more):
        result = play(tmp_path / str(len(more)), tools, script, env | more)
        assert result.warnings == []
        texts = [(path.suffix, path.read_text()) for path in result.files("out/*")]
        return sorted((kind, text.count("\n"), "before" in text, "after" in text) for kind, text in texts)

    assert files({"DELETE": 1}) == files({})


@every_list
@with_and_without_signals
def test_thread_sanitizer_has_nothing_to_report(tmp_path, settings, tools, env):
    # Older versions of ThreadSanitizer cannot cope with the wide address randomization of newer kernels.
    options = {"before": ["setarch", "-R"], "flags": ["-fsanitize=thread"], "name": "demanding_host-tsan"}
    assert "Sanitizer" not in host(tmp_path, tools, "uses_threads", settings | env, **options).err


@pytest.mark.parametrize("tools", LISTS[-3:], ids=lambda tools: tools[0])
@with_and_without_signals
def test_valgrind_has_nothing_to_report(tmp_path, settings, tools, env):
    valgrind = ["valgrind", "--quiet", "--leak-check=full", "--error-exitcode=9"]
    result = host(tmp_path, tools, "uses_threads", settings | env, valgrind)
    assert not re.search(r"^(==|--)\d+", result.err, re.MULTILINE) and "work" in result.out


def test_three_chained_tools_start_one_thread(tmp_path):
    script = 'k.kernel("a"); print("threads:", len(os.listdir("/proc/self/task")), flush=True)'
    env = CATCH | {"KOKKOSCOPE_SNAPSHOT_SECONDS": 60}
    out = play(tmp_path, ["chain", "kernel_timer", "space_time_stack", "memory_events"], script, env).out
    assert "threads: 2\n" in out and timer_rows(out)["a", "ParFor"][1] == 1
