"""Makes up files of findings, as the sanitizer writes them."""

import json

from harness.command import profile


def code(function, line):
    return {"function": function, "file": "heat.cpp", "line": line, "address": None}


def finding(label="u", line=12, index="(3, 2)", **more):
    read = {"role": "read", "description": f"at heat.cpp:{line}, in step", **code("step", line)}
    read["callers"] = [code(f"caller_{depth}", 100 + depth) for depth in range(5)]
    allocated = {"role": "allocated", "description": "at heat.cpp:3, in main", **code("main", 3)}
    content = {"rule": "out-of-bounds", "severity": "error", "label": label, "index": index, "count": 2}
    content |= {"message": f"{index} is outside", "fix": f"stop before {index}", "places": [read, allocated]}
    return content | more


def content(*findings, rank=0, size=1, after=0, form="sanitizer", **more):
    run = profile(1, rank=rank, size=size, after=after)["run"]
    head = {"format": f"kokkoscope-{form}", "version": 1, "run": run, "rank": rank, "partial": None}
    return head | {"events": 0, "kernels": 6, "findings": findings} | more


def store(folder, *findings, form="sanitizer", **more):
    stored = content(*findings, form=form, **more)
    (folder / f"node-{stored['rank']}-{more.get('after', 0)}.{form}.json").write_text(json.dumps(stored))
