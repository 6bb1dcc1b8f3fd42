"""Each format of `kokkoscope report`."""

import csv
import io
import json
import os
import pty
import subprocess

import pytest
from harness import environment, run
from harness.command import (
    KOKKOSCOPE,
    MIB,
    copy,
    fence,
    kernel,
    kokkoscope,
    node,
    on_gpu,
    profile,
    region,
    report,
    save,
    save_findings,
    space,
    words,
)

FORMATS = ["text", "html", "csv", "json", "folded", "hatchet"]
STEP = region(
    "step",
    0.9,
    kernel("update", 0.6, calls=3),
    region("solve", 0.2, kernel("update", 0.15)),
    copy("upload", 0.04),
    fence("wait", 0.01),
)
PLAIN = profile(1, STEP, spaces=[space("Cuda", rho=3 * MIB, u=MIB)])
ON_GPU = profile(
    1,
    region("step", 0.05, kernel("slow", 0.01, device=0.6), kernel("quick", 0.03, device=0.1)),
    node("device", "cublas", 0, device=0.05),
    fence("end", 0.9),
    **on_gpu(busy=0.75, idle=0.25, dropped=12),
)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_text_has_each_table_with_its_columns_aligned(tmp_path):
    save_findings(save(tmp_path, PLAIN), "rho")
    assert (
        report(tmp_path)
        == """\
app: 1.00 s
Host time: kernels 75.0%, copies 4.0%, fences 1.0%, outside Kokkos 20.0%
Timing method: host clock

Kernels
    time  of run  calls  per call  kind  kernel
  750 ms   75.0%      4    188 ms   for  update

Call tree
     time  of run  calls    kind  frame
   900 ms   90.0%      1  region  step
   600 ms   60.0%      3     for    update
   200 ms   20.0%      1  region    solve
   150 ms   15.0%      1     for      update
  40.0 ms    4.0%      1    copy    upload
  10.0 ms    1.0%      1   fence    wait

Memory in Cuda: peak 4.00 MiB after 250 ms
      size  of peak  count  alive at the peak
  3.00 MiB    75.0%      1  rho
  1.00 MiB    25.0%      1  u

Copies by direction
     time  calls      size
  40.0 ms      1  1.00 MiB  Host → Cuda
  40.0 ms      1  1.00 MiB    upload

Fences by reason
     time  calls
  10.0 ms      1  global synchronization
  10.0 ms      1    wait

DualView check: 1 error, 0 warnings in 9 events
  error: missing-sync of "rho" (3 times)
    rho is stale
    modified: kernel rho
    fix: Call sync_host().
"""
    )


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_text_fits_the_terminal(tmp_path, width):
    name = "Pair<" + "Kokkos::View<double*, Kokkos::Cuda>, " * 12 + "int>/TagForce"
    ranks = [profile(9, region(name, 8, kernel(name, 1 + 6 * rank)), rank=rank) for rank in (0, 1)]
    text = report(save(tmp_path, *ranks), env={"COLUMNS": width})
    assert max(map(len, text.splitlines())) <= width
    assert "Pair/TagForce" in text


@pytest.mark.parametrize(("env", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_and_sets_the_width(tmp_path, env, has_colour):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "50", "rows", "24"], stdin=theirs, check=True)
    env = {"TERM": "xterm"} | env
    save(tmp_path, profile(1, kernel("x" * 300, 1)))
    subprocess.run([KOKKOSCOPE, "report", tmp_path], stdout=theirs, env=env, check=True)
    text = os.read(ours, 1 << 16).decode()
    assert ("\x1b[1m" in text) == has_colour
    assert max(len(line) for line in text.splitlines() if "xxx" in line and "\x1b" not in line) == 50


def test_csv_has_a_line_for_each_node(tmp_path):
    lines = table(report(save(tmp_path, PLAIN), "csv"))
    names = {line["id"]: line["name"] for line in lines}
    assert [(names.get(it["parent_id"]), it["name"], it["calls"], it["seconds"]) for it in lines] == [
        (None, "app", "1", "1.0"),
        ("app", "step", "1", "0.9"),
        ("step", "update", "3", "0.6"),
        ("step", "solve", "1", "0.2"),
        ("solve", "update", "1", "0.15"),
        ("step", "upload", "1", "0.04"),
        ("step", "wait", "1", "0.01"),
    ]


def test_folded_stacks_add_up_to_the_run(tmp_path):
    stacks = dict(line.rsplit(" ", 1) for line in report(save(tmp_path, PLAIN), "folded").splitlines())
    assert stacks["app (host clock);step;solve;update"] == "150000000"
    assert stacks["app (host clock);step"] == "50000000"
    assert sum(map(int, stacks.values())) == 10**9


def test_json_can_be_read_again(tmp_path):
    (tmp_path / "saved.json").write_text(report(save(tmp_path / "run", PLAIN), "json"))
    assert kokkoscope(tmp_path, "report", "saved.json").out == report(tmp_path / "run")


@pytest.mark.parametrize("content", [PLAIN, ON_GPU, profile(1)])
@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_hatchet_loads_the_tree_with_its_times(tmp_path, content):
    import hatchet

    graph = hatchet.GraphFrame.from_literal(json.loads(report(save(tmp_path, content), "hatchet")))
    frame = graph.dataframe
    assert len(frame) == len(content["nodes"]) + 1
    assert frame["time"].sum() == pytest.approx(1) == frame["time (inc)"].max()
    if content is PLAIN:
        paths = {"/".join(it.frame["name"] for it in end.path()) for end in frame.index}
        assert {"app/step/solve/update", "app/step/wait"} <= paths
    if content is ON_GPU:
        assert frame.set_index("name")["device time (inc)"]["step"] == pytest.approx(0.7)


def test_device_times_lead_and_launch_times_stay_apart(tmp_path):
    text = words(report(save(tmp_path, ON_GPU)))
    assert "GPU host of run calls per call kind kernel 600 ms 10.0 ms 60.0% 1 600 ms for slow 100 ms" in text
    assert "700 ms 50.0 ms 70.0% 1 region step" in text and "device cublas" in text
    assert "GPU busy 750 ms, idle 250 ms (25.0%), 12 dropped records" in text
    slow = next(line for line in table(report(tmp_path, "csv")) if line["name"] == "slow")
    assert (slow["seconds"], slow["device_seconds"], slow["host_seconds"]) == ("0.6", "0.6", "0.01")
    folded = report(tmp_path, "folded")
    assert ";[GPU];step;slow 600000000\n" in folded and ";[host];step;slow 10000000\n" in folded


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_names_its_timing_method_and_what_the_profile_lacks(tmp_path, form):
    partial = {"rank": 0, "cause": "SIGTERM", "open": ["step", "slow"]}
    text = words(report(save(tmp_path, ON_GPU | {"partial": partial}), form))
    assert "GPU clock through CUPTI" in text and "12 device records were dropped" in text
    assert "Partial profile (SIGTERM), inside: step > slow" in text


@pytest.mark.parametrize("form", FORMATS)
def test_no_label_or_name_steers_the_terminal(tmp_path, form):
    odd = "\x1b]0;title\x07\x1b[2J\r\n;x"
    partial = {"rank": 0, "cause": odd, "open": [odd]}
    roots = [region(odd, 0.9, kernel(odd, 0.1), copy(odd, 0.1, odd, calls=99), fence(odd, 0.2))]
    content = profile(1, *roots, program=odd, partial=partial, spaces=[space(odd, **{odd: 1})])
    save_findings(save(tmp_path, content), odd)
    text = report(tmp_path, form)
    assert not set(text) & set("\x1b\x07\r")
    if form == "folded":
        assert [line.count(";") for line in text.splitlines()] == [0, 1, 2, 2, 2]


def test_a_formula_stays_text_in_csv(tmp_path):
    names = ["=1+1", "+a", "-b", "@c", " =d", 'plain, "quoted"']
    save(tmp_path, profile(1, *(kernel(name, 0.1) for name in names), program="=app"))
    shown = [line["name"] for line in table(report(tmp_path, "csv"))]
    assert shown == ["'=app", "'=1+1", "'+a", "'-b", "'@c", "' =d", 'plain, "quoted"']


def test_a_file_that_an_editor_saved_reads_the_same(tmp_path):
    ranks = [profile(1, STEP, rank=rank) for rank in (0, 1)]
    edited = save(tmp_path / "edited")
    for number, content in enumerate(ranks):
        text = "\ufeff\n" + json.dumps(content, indent=2, sort_keys=True) + "\n\n"
        (edited / f"{number}.profile.json").write_text(text, newline="\r\n")
    (edited / ".draft.tmp").write_text("{")
    assert report(edited) == report(save(tmp_path / "clean", *ranks))


def test_pipes_work_in_both_directions(tmp_path):
    save(tmp_path, profile(1, *(kernel(f"k{number}", 1e-4) for number in range(5000))))
    script = f"set -o pipefail; {KOKKOSCOPE} report -f csv <(cat *.json) | head -n 1"
    assert run(tmp_path, (), ["bash", "-c", script]).out.startswith("id,parent_id,")
    with open("/dev/full", "w") as full:
        done = subprocess.run([KOKKOSCOPE, "report", tmp_path], stdout=full, env=environment(), check=False)
    assert done.returncode == 2


def test_a_fill_is_not_traffic_from_the_host(tmp_path):
    copies = [copy(f'"x"="{source}" (CUDA->HOST)', 0.1) for source in ("Scalar", "(none)", "x_mirror")]
    text = report(save(tmp_path, profile(1, *copies)))
    assert "2.00 MiB  A value → Cuda" in text and "1.00 MiB  Host → Cuda" in text
