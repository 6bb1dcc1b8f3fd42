"""The chain gives each of its tools the events that the tool would get alone."""

import shutil

import pytest
from harness import library, play
from harness.probe_tools import EVERY_EVENT, calls, kernels, probe

SCRIPTS = {
    "every event": EVERY_EVENT,
    "two runtimes": 'k.init(); k.kernel("a"); k.finalize(); k.kernel("b")',
    "a second init after finalize": 'k.finalize(); k.init(); k.kernel("a")',
    "help": 'k.call("print_help", b"program")',
    "no finalize": 'k.kernel("a"); k.runtimes = 0',
    "fork": 'if os.fork() == 0: k.kernel("in the child"); os._exit(0)\nos.wait()',
}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_each_tool_gets_what_it_gets_alone(tmp_path, script, names):
    together = play(tmp_path, ["chain", *map(probe, names)], SCRIPTS[script])
    assert together.err == ""
    for name in names:
        alone = play(tmp_path, probe(name), SCRIPTS[script])
        assert calls(together, name) == calls(alone, name) != []
        assert together.out.count(f"{name} init ") == alone.out.count(f"{name} init ")


def test_begins_run_from_the_left_and_ends_from_the_right(tmp_path):
    out = play(tmp_path, ["chain", probe("a"), probe("b")], EVERY_EVENT).out
    first = {}
    for who, call, *_ in map(str.split, out.splitlines()):
        first.setdefault(call, who)
    ends = {"pop", "deallocate", "stop", "destroy", "finalize"} | {call for call in first if "end_" in call}
    assert {call for call, who in first.items() if who == "b"} == ends
    assert "a init 1 20240906\nb init 2 20240906\n" in out
    assert "chosen 2000000" in out


def test_ids_stay_right_when_kernels_nest_overlap_and_change_threads(tmp_path):
    script = """
        import random
        handed_over = []
        def work(index):
            choose, begun = random.Random(index), []
            for step in range(600):
                begun.append(k.begin(f"{index}-{step}", choose.choice(list(HOOKS))))
                while begun and choose.random() < 0.45:
                    k.end(begun.pop(choose.randrange(len(begun))))
            handed_over.extend(begun)
        in_threads(4, work)
        assert len(handed_over) > 100
        for begun in handed_over:
            k.end(begun)
    """
    result = play(tmp_path, ["chain", probe("a"), probe("b")], script)
    assert len(kernels(result, "a")) == len(kernels(result, "b")) == 2400
    assert result.err == ""


def test_an_end_without_a_begin_reaches_no_tool(tmp_path):
    script = (
        'begun = k.begin("once"); k.end(begun); k.end(begun); k.end(("for", 12345)); k.section("stop", 7)'
    )
    result = play(tmp_path, ["chain", probe("a"), probe("b")], script)
    assert kernels(result, "a") == ["once"]
    assert not any(call.startswith("stop") for call in calls(result, "a"))
    assert "had not begun; the end is ignored (2 times)" in result.err


@pytest.mark.parametrize("position", ["first", "last"])
@pytest.mark.parametrize(("name", "fencing"), [("a", True), ("unfenced", False)])
def test_fencing_is_on_if_any_tool_needs_it(tmp_path, name, fencing, position):
    tools = [probe(name), "kernel_logger"] if position == "first" else ["kernel_logger", probe(name)]
    play(tmp_path, ["chain", *tools], f"assert k.global_fencing is {fencing}")


def test_every_tool_can_call_the_tool_fence(tmp_path):
    script = """
        k.mark("call the tool fence")
        assert k.tool_fences == 1
        k.kernel("on a device", device=CUDA)
        assert k.tool_fences == 3
    """
    play(tmp_path, ["chain", "kernel_logger", probe("unfenced")], script)


def test_our_tools_report_at_an_exit_without_finalize(tmp_path):
    result = play(tmp_path, ["chain", "kernel_logger", probe("a")], "k.runtimes = 0")
    assert result.out.count("finalization called") == 1
    assert "a finalize" not in result.out


def test_help_comes_from_the_chain_and_every_tool(tmp_path):
    out = play(tmp_path, ["chain", "kokkos_sampler", "kernel_logger"], SCRIPTS["help"]).out
    titles = [line.split(":")[0] for line in out.splitlines() if line.startswith("Kokkoscope ")]
    assert titles == ["Kokkoscope chain", "Kokkoscope sampler", "Kokkoscope kernel-logger"]


def test_bare_names_resolve_beside_the_chain(tmp_path):
    env = {"KOKKOS_TOOLS_LIBS": f"{library('chain')};; libkp_kernel_logger.so;"}
    result = play(tmp_path, [], 'k.mark("found")', env)
    assert "Marker: found" in result.out
    assert result.err == ""


# An entry of the list, in which {probe} and {chain} stand for the paths of those libraries, and its problem.
BAD_ENTRIES = {
    "missing.so": "cannot be loaded: cannot open shared object file",
    "./text.so": "cannot be loaded: ",
    "libm.so.6": "is no Kokkos tool",
    "{probe}": "is listed twice",
    "./link.so": "is listed twice",
    "{chain}": "is the chain itself",
    "./copy.so": "is the chain itself",
}


def with_paths(entry):
    return entry.format(probe=probe("a"), chain=library("chain"))


@pytest.fixture(scope="module")
def with_bad_entries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("entries")
    (folder / "text.so").write_text("no library")
    (folder / "link.so").symlink_to(probe("a"))
    shutil.copy(library("chain"), folder / "copy.so")
    entries = [library("chain"), probe("a"), *map(with_paths, BAD_ENTRIES), probe("b")]
    return play(folder, [], 'k.kernel("x")', {"KOKKOS_TOOLS_LIBS": ";".join(map(str, entries))})


@pytest.mark.parametrize("entry", BAD_ENTRIES)
def test_a_bad_entry_gets_a_message(with_bad_entries, entry):
    warnings = dict(zip(BAD_ENTRIES, with_bad_entries.warnings, strict=True))
    assert warnings[entry].startswith(f"KokkosP: chain: warning: {with_paths(entry)} {BAD_ENTRIES[entry]}")


def test_the_tools_beside_bad_entries_run_once(with_bad_entries):
    assert kernels(with_bad_entries, "a") == kernels(with_bad_entries, "b") == ["x"]
    assert with_bad_entries.out.count("a init") == 1


def test_a_chain_without_tools_gets_a_warning(tmp_path):
    assert "no tool follows it" in play(tmp_path, "chain", EVERY_EVENT).err


def test_a_tool_that_another_tool_loads_is_not_initialized_again(tmp_path):
    result = play(tmp_path, ["chain", probe("loads_next"), probe("a"), probe("b")], 'k.kernel("x")')
    assert result.out.count("a init 2") == result.out.count("a init") == 1
    assert kernels(result, "b") == ["x"]


def test_a_connector_that_is_first_says_that_the_rest_will_not_load(tmp_path):
    (warning,) = play(tmp_path, ["kernel_logger", probe("a")], "").warnings
    assert "the rest will not load; put libkp_chain.so first" in warning
    assert play(tmp_path, ["chain", "kernel_logger", probe("a")], "").err == ""
