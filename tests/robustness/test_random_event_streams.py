"""Seeded random events from several threads at once, against a simple model."""

import json
from collections import Counter

import pytest
from harness import play
from harness.reports import PROFILE, calls_by_path, timer_rows
from harness.runtime import CUDA, SERIAL

# Memory events take turns, so that the model knows their order; any thread may free any view.
STREAM = """
import collections, json, random
turn = threading.Lock()
calls, live, peaks = [], collections.defaultdict(dict), {}

def change_memory(rng, path):
    space, address = rng.choice(["Host", "Cuda", "Mine"]), 64 * rng.randrange(1, 40)
    with turn:
        if live[space].pop(address, None) or rng.random() < 0.1:
            return k.free("whatever", address, rng.randrange(99), space)
        label, size = rng.choice("uvw"), rng.randrange(1, 5000)
        k.alloc(label, address, size, space)
        live[space][address] = ["/".join([*path, label]), size]
        total = sum(size for _, size in live[space].values())
        if total > peaks.get(space, [0])[0]:
            peaks[space] = [total, sorted(live[space].values())]

def frames(rng, path, count):
    for _ in range(count):
        kind = rng.choice(["region", "for", "reduce", "scan", "memory", "memory"])
        if kind == "memory":
            change_memory(rng, path)
            continue
        inner = [*path, f"{kind} {rng.randrange(3)}"]
        calls.append("/".join(inner))
        begun = k.push(inner[-1]) if kind == "region" else k.begin(inner[-1], kind)
        frames(rng, inner, rng.randrange(max(1, 5 - len(inner))))
        k.pop() if kind == "region" else k.end(begun)

sys.setswitchinterval(1e-5)
in_threads(4, lambda index: frames(random.Random(f"{os.environ['SEED']} {index}"), [], 200))
with open("model", "w") as model:
    json.dump({"calls": calls, "peaks": peaks}, model)
"""


@pytest.mark.parametrize("seed", range(6))
def test_the_stack_has_the_counts_and_peaks_of_the_model(tmp_path, seed):
    result = play(tmp_path, "space_time_stack", STREAM, PROFILE | {"SEED": seed})
    model, profile = json.loads(result.text("model")), result.json("*.profile.json")
    assert (calls_by_path(profile), result.err) == (Counter(model["calls"]), "")
    paths = list(calls_by_path(profile))

    def views(alive):
        path = alive["label"] if alive["node"] is None else f"{paths[alive['node']]}/{alive['label']}"
        return [[path, alive["bytes"]]] * alive["count"]

    peaks = {
        space["name"]: [
            space["peak"]["bytes"],
            sorted(view for alive in space["alive"] for view in views(alive)),
        ]
        for space in profile["spaces"]
    }
    assert peaks == model["peaks"]


@pytest.mark.parametrize("seed", range(3))
def test_the_timer_has_the_counts_of_the_model(tmp_path, seed):
    result = play(tmp_path, "kernel_timer", STREAM, {"SEED": seed})
    expected = Counter(path.split("/")[-1] for path in json.loads(result.text("model"))["calls"])
    assert {name: row[1] for (name, _), row in timer_rows(result.out).items()} == expected


# A loop whose body changes now and then, and has ends that are late, missing or too many.
LOOP = """
import random
rng, begun = random.Random(os.environ["SEED"]), []
def pick():
    kinds = ["for", "reduce", "fence", "region", "end", "pop", "late end", "memory"]
    kind = rng.choices(kinds, [4, 2, 3, 2, 12, 2, 0.3, 1])
    return kind[0], rng.choice(["", "a", "ab", "b" * 70]), rng.choice([SERIAL, SERIAL - 1])
body = [pick() for _ in range(30)]
k.kernel("first", device=int(os.environ["FIRST_DEVICE"]))
for step in range(300):
    if rng.random() < 0.05: body[rng.randrange(30)] = pick()
    with k.region("step"):
        for kind, label, device in body:
            if kind == "region": k.push(label)
            elif kind == "pop": k.pop()
            elif kind == "memory": k.alloc(label, 64, 8); k.free(label, 64, 8)
            elif "end" not in kind: begun.append(k.begin(label, kind, device))
            elif begun: k.end(begun.pop(0 if kind == "late end" else -1))
        while begun: k.end(begun.pop())
"""


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("tool", ["kernel_timer", "space_time_stack"])
def test_the_fast_path_counts_what_the_general_one_does(tmp_path, tool, seed):
    def counts(first_device):
        env = PROFILE | {"SEED": seed, "FIRST_DEVICE": first_device}
        result = play(tmp_path / str(first_device), tool, LOOP, env)
        profile = result.json("*.profile.json")
        keys = ("parent", "kind", "name", "reason")
        nodes = [(*map(it.get, keys), it["host"]["calls"]) for it in profile["nodes"]]
        gaps = Counter((it.get("after"), it.get("before"), it["host"]["calls"]) for it in profile["gaps"])
        return nodes, gaps, result.warnings

    # After a kernel on a GPU, no event takes the fast path.
    assert counts(SERIAL) == counts(CUDA)
