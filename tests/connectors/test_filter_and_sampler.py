"""The kernel filter and the sampler hold back kernels from the tools after them."""

import pytest
from harness import play
from harness.probe_tools import EVERY_EVENT, calls, kernels, probe

SKIP, PROB, SEED = "KOKKOS_TOOLS_SAMPLER_SKIP", "KOKKOS_TOOLS_SAMPLER_PROB", "KOKKOS_TOOLS_RANDOM_SEED"
LABELS = ["dot", "dot2", "a dot", "axpy", "", "Step<int>"]


def launch(labels):
    return f"for label in {labels!r}: k.kernel(label)"


def patterns(folder, text):
    (folder / "kernels.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    return {"KOKKOSP_KERNEL_FILTER": "kernels.txt"}


def filtered(folder, text, labels=LABELS):
    result = play(folder, ["kernel_filter", probe("a")], launch(labels), patterns(folder, text))
    return kernels(result, "a"), result.warnings


def sampled(folder, env, count=2000):
    result = play(
        folder, ["kokkos_sampler", probe("a")], f"for n in range({count}): k.kernel(str(n + 1))", env
    )
    return [int(label) for label in kernels(result, "a")]


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ("dot", ["dot"]),
        ("dot|axpy\n", ["dot", "axpy"]),
        (".*dot\ndot\\d\n", ["dot", "dot2", "a dot"]),
        ("\ufeffdot\r\n\r\n  \r\naxpy \r\n", ["dot", "axpy"]),
        ("dot\raxpy\r", ["dot", "axpy"]),
        ("^Step\\<\\w+\\>$", ["Step<int>"]),
    ],
)
def test_a_pattern_matches_the_whole_label(tmp_path, text, passed):
    assert filtered(tmp_path, text) == (passed, [])


def test_labels_beyond_ascii_match(tmp_path):
    assert filtered(tmp_path, "Größe.*", ["Größe\tλ", "Grosse"]) == (["Größe\tλ"], [])


def test_a_label_matches_as_sent_or_demangled(tmp_path):
    labels = ["N7Physics4StepE", "N7Physics5OtherE"]
    assert filtered(tmp_path, "N7Physics4.*", labels) == (labels[:1], [])
    assert filtered(tmp_path, "Physics::Other", labels) == (labels[1:], [])


def test_a_bad_pattern_is_named_by_file_and_line_and_the_rest_count(tmp_path):
    passed, warnings = filtered(tmp_path, "dot\r\n\r\n(axpy\r\na)(xpy\r\n")
    assert passed == ["dot"]
    assert warnings[0].endswith('kernels.txt:3: the pattern "(axpy" is left out: unclosed group')
    assert "kernels.txt:4: " in warnings[1]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\n", "kernels.txt has no usable pattern"),
        ("dot".encode("utf-16"), "cannot read kernels.txt: stream did not contain valid UTF-8"),
        ("dot\n" * 300_000, "kernels.txt is larger than 1 MiB"),
    ],
    ids=["empty", "utf-16", "huge"],
)
def test_without_usable_patterns_every_kernel_passes(tmp_path, text, problem):
    assert filtered(tmp_path, text) == (
        LABELS,
        [f"KokkosP: kernel-filter: warning: {problem}; every kernel passes"],
    )


@pytest.mark.parametrize(("name", "problem"), [("gone.txt", "cannot read gone.txt"), ("", "names no file")])
def test_without_a_file_every_kernel_passes(tmp_path, name, problem):
    result = play(tmp_path, ["kernel_filter", probe("a")], launch(LABELS), {"KOKKOSP_KERNEL_FILTER": name})
    assert kernels(result, "a") == LABELS
    assert problem in result.err


def test_a_filter_that_matched_nothing_says_so(tmp_path):
    passed, (warning,) = filtered(tmp_path, "do")
    assert passed == []
    assert "no kernel matched" in warning


def test_every_event_but_a_kernel_always_passes(tmp_path):
    env = patterns(tmp_path, ".*") | {SKIP: 0}
    alone = calls(play(tmp_path, probe("unfenced"), EVERY_EVENT), "unfenced")
    tools = ["kernel_filter", "kokkos_sampler", probe("unfenced")]
    assert calls(play(tmp_path, tools, EVERY_EVENT, env), "unfenced") == alone
    closed = calls(play(tmp_path, tools, EVERY_EVENT, env | {PROB: 0}), "unfenced")
    others = [call.split()[0] for call in alone if "_parallel_" not in call and "_single" not in call]
    assert [call.split()[0] for call in closed] == others


@pytest.mark.parametrize("start", [["chain"], ["chain", "kernel_logger"], []])
def test_a_kernel_is_held_back_from_every_tool_to_the_right(tmp_path, start):
    tools = [*start, "kernel_filter", probe("a"), "kokkos_sampler", probe("b"), probe("unfenced")]
    env = patterns(tmp_path, "keep.*") | {SKIP: 1}
    result = play(tmp_path, tools, launch(["keep1", "drop", "keep2", "keep3", "drop", "keep4"]), env)
    assert kernels(result, "a") == ["keep1", "keep2", "keep3", "keep4"]
    assert kernels(result, "b") == kernels(result, "unfenced") == ["keep2", "keep4"]
    assert result.out.count("    drop") == 2 * ("kernel_logger" in start)
    assert result.out.count(" init ") == result.out.count(" finalize") == 3
    assert result.err == ""


def test_a_chain_may_follow_the_sampler(tmp_path):
    result = play(tmp_path, ["kokkos_sampler", "chain", probe("a"), probe("b")], launch("xy"), {SKIP: 1})
    assert kernels(result, "a") == kernels(result, "b") == ["y"]
    assert result.err == ""


def test_a_library_on_both_sides_of_the_sampler_is_initialized_once(tmp_path):
    tools = ["chain", probe("a"), "kokkos_sampler", probe("a"), "kokkos_sampler", probe("b")]
    result = play(tmp_path, tools, launch("xy"), {SKIP: 1})
    assert (kernels(result, "a"), kernels(result, "b")) == (["x", "y"], ["y"])
    assert ["listed twice" in warning for warning in result.warnings] == [True, True]


def test_a_rejected_kernel_may_hold_admitted_ones_and_the_reverse(tmp_path):
    script = """
        begun = [k.begin(label) for label in ("drop", "keep1", "drop", "keep2")]
        for index in 1, 0, 3, 2:
            k.end(begun[index])
    """
    result = play(tmp_path, ["kernel_filter", probe("unfenced")], script, patterns(tmp_path, "keep."))
    assert calls(result, "unfenced")[2:4] == ["end_parallel_for 3000000", "end_parallel_for 3000001"]


@pytest.mark.parametrize(
    ("name", "env", "per_kernel", "per_region"),
    [("a", {}, 2, 2), ("unfenced", {}, 0, 0), ("unfenced", {"KOKKOS_TOOLS_GLOBALFENCES": 1}, 2, 0)],
)
@pytest.mark.parametrize("start", [[], ["chain"]])
def test_only_admitted_kernels_are_fenced(tmp_path, start, name, env, per_kernel, per_region):
    script = f"""
        assert not k.global_fencing
        k.kernel("skipped", device=CUDA)
        assert k.tool_fences == 0
        k.kernel("sampled", device=CUDA)
        assert k.tool_fences == {per_kernel}
        k.push("region"); k.pop()
        assert k.tool_fences == {per_kernel + per_region}
    """
    play(tmp_path, [*start, "kokkos_sampler", probe(name)], script, env | {SKIP: 1})


def test_no_fence_is_added_where_kokkos_fences_already(tmp_path):
    script = 'k.kernel("x"); k.push("y"); assert k.global_fencing and k.tool_fences == 0'
    play(tmp_path, ["chain", probe("a"), "kokkos_sampler", probe("b")], script, {SKIP: 0})


def test_skip_counts_each_kind_of_kernel_apart(tmp_path):
    assert sampled(tmp_path, {SKIP: 5}, 20) == [6, 12, 18]
    script = 'for n in "1234": k.kernel("for" + n); k.kernel("reduce" + n, kind="reduce")'
    result = play(tmp_path, ["kokkos_sampler", probe("a")], script, {SKIP: 1})
    assert kernels(result, "a") == ["for2", "reduce2", "for4", "reduce4"]


def test_skip_holds_on_several_threads(tmp_path):
    script = 'in_threads(4, lambda _: [k.kernel("x") for _ in range(300)])'
    assert len(kernels(play(tmp_path, ["kokkos_sampler", probe("a")], script, {SKIP: 5}), "a")) == 200


def test_the_probability_overrides_skip_and_a_seed_repeats_the_choice(tmp_path):
    chosen = sampled(tmp_path, {PROB: 25, SKIP: 0, SEED: 1})
    assert 430 < len(chosen) < 570
    assert sampled(tmp_path, {PROB: 25, SEED: 1}) == chosen != sampled(tmp_path, {PROB: 25, SEED: 2})
    assert sampled(tmp_path, {SEED: -1}) != sampled(tmp_path, {SEED: -1})
    assert 150 < len(sampled(tmp_path, {SEED: 1})) < 250
    assert len(sampled(tmp_path, {PROB: 100}, 50)) == 50


def test_a_bad_value_is_named_and_verbose_tells_each_sample(tmp_path):
    env = {PROB: 150, SKIP: 1, "KOKKOS_TOOLS_SAMPLER_VERBOSE": 2}
    result = play(tmp_path, ["kokkos_sampler", probe("a")], launch("xy"), env)
    assert f'{PROB} takes a percentage from 0 to 100, not "150"' in result.err
    assert [line for line in result.out.splitlines() if line.startswith("KokkosP")] == [
        "KokkosP: sampler skips 1 kernels before each sample",
        "KokkosP: sampler passes parallel-for kernel y",
    ]
