"""Runs the `kokkoscope` command, and builds profile files for it with known numbers."""

import json

from .paths import RELEASE
from .running import run

KOKKOSCOPE = RELEASE / "kokkoscope"
START_NS = 1_700_000_000 * 10**9
MIB = 1 << 20


def kokkoscope(folder, *arguments, **options):
    return run(folder, (), [KOKKOSCOPE, *arguments], **options)


def stats(seconds, calls=1):
    total = round(seconds * 1e9)
    each = total // max(calls, 1)
    return {"calls": calls, "total_ns": total, "min_ns": each, "max_ns": each, "squares": calls * each**2.0}


def node(kind, name, seconds, *children, calls=1, device=None, **more):
    timed = {"kind": kind, "name": name, "host": stats(seconds, calls), "children": children}
    return timed | ({"device": stats(device, calls)} if device else {}) | more


def kernel(name, seconds, *children, **more):
    return node("for", name, seconds, *children, **more)


def region(name, seconds, *children, **more):
    return node("region", name, seconds, *children, **more)


def fence(name, seconds, reason="global", **more):
    return node("fence", name, seconds, reason=reason, **more)


def copy(name, seconds, source="Host", to="Cuda", size=MIB, **more):
    return node("copy", name, seconds, transfer={"to": to, "from": source, "bytes": size}, **more)


def space(name, **views):
    """All `views` (label=bytes) are alive at a peak after 0.25 s."""
    peak = sum(views.values())
    alive = [{"node": None, "label": label, "bytes": size, "count": 1} for label, size in views.items()]
    history = [[0, peak // 2], [250_000_000, peak], [500_000_000, 0]]
    peaks = {"peak": {"bytes": peak, "rank": 0}, "peak_at_ns": 250_000_000}
    return {"name": name, **peaks, "alive": alive, "history": history}


def on_gpu(busy, idle, dropped=0):
    """The keys of a profile with device timing."""
    use = {"busy_ns": round(busy * 1e9), "idle_ns": round(idle * 1e9), "dropped_records": dropped}
    return {"timing": ["device"], "device": use}


def profile(seconds, *roots, rank=0, size=None, job=None, program="app", after=0, **more):
    """A process that starts `after` seconds later than the default one."""
    nodes, pending = [], [(None, root) for root in reversed(roots)]
    while pending:
        parent, item = pending.pop()
        pending += [(len(nodes), child) for child in reversed(item["children"])]
        nodes.append({"parent": parent} | {key: value for key, value in item.items() if key != "children"})
    start = START_NS + round(after * 1e9)
    names = {"job": job, "program": program, "host": "node", "pid": 100 + rank, "ranks": [[rank, rank]]}
    return {
        "format": "kokkoscope-profile",
        "version": 1,
        "run": names | {"size": size, "start_unix_ns": start, "end_unix_ns": start + round(seconds * 1e9)},
        "wall": stats(seconds),
        "kernel_ns": sum(item["host"]["total_ns"] for item in nodes if item["kind"] == "for"),
        "timing": ["host"],
        "process_peak": {"bytes": 0, "rank": rank},
        "nodes": nodes,
        "spaces": [],
        "allocations": [],
        "sections": [],
        "metadata": {},
    } | more


def scheduled(*events, **more):
    """A profile with histories and gaps. An event is (kind, name, seconds), or the seconds of a gap."""
    frames, gaps, now, since, previous = {}, {}, 0, 0, None
    for event in [*events, None]:
        if isinstance(event, (int, float)):
            now += round(event * 1e9)
            continue
        index = event and list(frames | {event[:2]: None}).index(event[:2])
        gaps.setdefault((previous, index), []).append((since, now))
        if event:
            since, previous = now + round(event[2] * 1e9), index
            frames.setdefault(event[:2], []).append((now, since))
            now = since

    def timed(calls):
        history = [[start, end, 1, *[end - start] * 3, 0] for start, end in calls]
        lengths = [call[3] for call in history]
        extremes = {"min_ns": min(lengths), "max_ns": max(lengths)}
        return {"host": stats(sum(lengths) / 1e9, len(calls)) | extremes, "history": history}

    nodes = [node(kind, name, 0) | timed(calls) for (kind, name), calls in frames.items()]
    gaps = [{"after": after, "before": before} | timed(calls) for (after, before), calls in gaps.items()]
    return profile(now / 1e9, *nodes, gaps=gaps, **more)


def save(folder, *profiles):
    """Writes each profile as the next file of `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(profiles, len(list(folder.glob("*.profile.json")))):
        (folder / f"node-{number}.profile.json").write_text(json.dumps(content))
    return folder


def without_lines(played, folder):
    """Saves the profile of a script without its stacks, so that gaps go by their neighbours."""
    content = played.json("*.profile.json")
    return save(folder, {key: value for key, value in content.items() if key != "stacks"})


def save_findings(folder, label, process=0, rank=0):
    """A file of the DualView checker with one finding."""
    finding = {"rule": "missing-sync", "severity": "error", "label": label, "count": 3}
    finding |= {"message": f"{label} is stale", "fix": "Call sync_host()."}
    finding |= {"places": [{"role": "modified", "description": f"kernel {label}"}]}
    content = {"format": "kokkoscope-dualview", "version": 1, "rank": rank, "partial": None, "events": 9}
    content |= {"findings": [finding], "views": []}
    (folder / f"node-{process}.dualview.json").write_text(json.dumps(content))


def report(folder, form="text", *more, **options):
    """The report of the files in `folder`."""
    return kokkoscope(folder, "report", "--format", form, *more, ".", **options).out


def analysis(folder, *more):
    return json.loads(report(folder, "json", *more))["analysis"]


def words(text):
    """`text` without its line breaks and alignment."""
    return " ".join(text.split())
