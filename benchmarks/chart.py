"""The README's chart: each kind of work that is measured on the main sets of points."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from harness import Cells

DATA = {"2-D": "#1f5fa8", "3-D": "#69a9dc", "places": "#e08a2b"}


def draw(results: Iterable[Cells], path: Path) -> None:
    ratios: dict[str, dict[str, float]] = {}
    for result in results:
        work, _, data = result.name.rpartition(", ")
        if data in DATA:
            ratios.setdefault(work, {})[data] = float(result.ratio.removesuffix("x"))
    figure = Figure(figsize=(8, 1.2 + 0.5 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    for offset, (data, colour) in enumerate(DATA.items()):
        rows = {row: by[data] for row, by in enumerate(ratios.values()) if data in by}
        places = [row + 0.28 * (offset - 1) for row in rows]
        bars = axes.barh(places, list(rows.values()), 0.27, color=colour, label=data)
        axes.bar_label(bars, fmt="%.1fx", padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.invert_yaxis()
    axes.set_xlabel("times faster than the fastest peer, on one thread")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, ncols=3, loc="outside upper center")
    figure.savefig(path, dpi=110)
