"""A report as tables."""

import html
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from . import _command, _live

Table = list[dict[str, str | int | float | None]]
"""A dictionary of plain values for each row: `pandas.DataFrame(table)`."""

FRAME_HEIGHT = 720


@dataclass(frozen=True, repr=False)
class Profile:
    """One run. `seconds` are means per rank, as in a report; `calls`, `bytes` and `*_ns` are sums."""

    program: str
    seconds: float
    steps: int | None
    kernels: Table
    regions: Table
    copies: Table
    fences: Table
    mpi: Table
    gaps: Table
    allocations: Table
    memory: Table
    ranks: Table
    warnings: list[str]
    json: dict[str, Any]
    """All of `kokkoscope report --format json`."""
    _page_arguments: list[str] = field(compare=False)

    def __repr__(self) -> str:
        return f"<kokkoscope.Profile of {self.program!r}: {self.seconds:.3g} s, {len(self.kernels)} kernels>"

    def _repr_html_(self) -> str:
        """The page of `kokkoscope run`, in a frame that keeps it apart from the notebook."""
        page = html.escape(_command.run("report", "--format=html", *self._page_arguments).decode())
        style = f"width: 100%; height: {FRAME_HEIGHT}px; border: 0"
        return f'<iframe title="Report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    """Makes columns of what is nested. Lists stay in `Profile.json`."""
    cells: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            prefix = "" if key == "metrics" else key.removesuffix("_at") + "_"
            cells |= {prefix + name: cell for name, cell in _cells(value).items()}
        elif not isinstance(value, list):
            cells[key] = value
    return cells


def _table(rows: list[dict[str, Any]], processes: int) -> Table:
    """Gives each row all columns."""
    table: Table = [
        _cells(row) | ({"seconds": row["total_ns"] / processes / 1e9} if "total_ns" in row else {})
        for row in rows
    ]
    blank = dict.fromkeys(column for cells in table for column in cells)
    return [blank | cells for cells in table]


def _profile(report: list[str], embed_source: bool) -> Profile:
    whole = json.loads(_command.run("report", "--format=json", *report))
    found, processes = whole["analysis"], max(1, whole["wall"]["calls"])
    rows = {name: found[name] for name in ("kernels", "regions", "copies", "fences", "gaps", "allocations")}
    rows["mpi"] = [place for function in found["mpi"] for place in function["places"]]
    rows["memory"] = [
        {"space": it["name"], "peak_bytes": it["peak"]["bytes"], "rank": it["peak"]["rank"]}
        for it in whole["spaces"]
    ]
    rows["ranks"] = [
        {key + "_ns" * (key not in ("rank", "steps")): value for key, value in it.items()}
        for it in found["ranks"]
    ]
    return Profile(
        program=whole["run"]["program"],
        seconds=whole["wall"]["total_ns"] / processes / 1e9,
        steps=found["loop"] and found["loop"]["steps"],
        warnings=found["warnings"],
        json=whole,
        _page_arguments=[*["--embed-source"] * embed_source, *report],
        **{name: _table(each, processes) for name, each in rows.items()},
    )


def read(
    path: _command.StrPath | None = None,
    *,
    loop: bool = False,
    region: str | None = None,
    rank: int | None = None,
    run: int | Literal["last", "all"] | None = None,
    embed_source: bool = False,
    step: str | None = None,
) -> Profile:
    """Reads a folder or file, or with no path this process so far. The options are those of `report`."""
    own = _live.own_folder()
    source = own if path is None else Path(path).resolve()
    is_live = source == own and own is not None and _live.save_so_far()
    if source is None or (path is None and not is_live):
        raise _command.Error(
            "this process has no profile: give a path, or call enable() and start Kokkos first"
        )
    choices = {
        "region": region,
        "rank": rank,
        "step": step,
        "run": "last" if is_live and run is None else run,
    }
    options = [f"--{name}={value}" for name, value in choices.items() if value is not None]
    return _profile([*options, *["--loop"] * loop, str(source)], embed_source)
