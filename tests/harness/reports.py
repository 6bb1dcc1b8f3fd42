"""Reads the connectors' reports back."""

import re

NUMBER = r"\d\.\d\de[-+]\d\d"
PROFILE = {"KOKKOSCOPE_PROFILE": 1}


def nodes_by_path(profile):
    """{"step/solve": node}. Of a region and a kernel with one path, the later node is kept."""
    paths = []
    for node in profile["nodes"]:
        paths.append(node["name"] if node["parent"] is None else f"{paths[node['parent']]}/{node['name']}")
    return dict(zip(paths, profile["nodes"], strict=True))


def calls_by_path(profile):
    return {path: node["host"]["calls"] for path, node in nodes_by_path(profile).items()}


def timer_rows(text):
    """{(name, type): [seconds, calls, seconds per call, percent of kernels, percent of run]}"""
    rows = re.findall(r"^- (.*)\n \((\w+)\) +(.*)$", text, re.MULTILINE)
    return {(name, kind): [float(number) for number in numbers.split()] for name, kind, numbers in rows}


def stack_rows(text, tree="TOP-DOWN"):
    """[(depth, name, type, calls, [percentages])]"""
    block = text.split(f"{tree} TIME TREE:")[1].split("\n\n")[0]
    pattern = rf"^([ |]*)\|-> {NUMBER} sec ((?:[\d.]+% )+)(?:------|{NUMBER}) (\d+) (.*) \[(\w+)\]$"
    rows = re.findall(pattern, block, re.MULTILINE)
    assert len(rows) == block.count("|-> "), block
    return [
        (len(indent) // 4, name, kind, int(calls), [float(share[:-1]) for share in shares.split()])
        for indent, shares, calls, name, kind in rows
    ]


def stack_peaks(text):
    """{title: (kB, [lines of allocations])}"""
    pattern = (
        r"^KOKKOS (.*) SPACE:\n=+\nMAX MEMORY ALLOCATED: ([\d.]+) kB\n"
        r"(?:MPI .*\n)?ALLOCATIONS .*:\n((?:  .*\n)*)"
    )
    found = re.findall(pattern, text, re.MULTILINE)
    return {title: (float(kb), [line.strip() for line in lines.splitlines()]) for title, kb, lines in found}
