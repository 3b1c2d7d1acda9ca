"""Draws the picture in docs/extents.md, from the answers of real queries."""

from __future__ import annotations

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

import zset

GREY, BLUE, ORANGE = "#b8b8b8", "#1f6fb4", "#e07b00"


def draw(path: str) -> None:
    rng = np.random.default_rng(4)
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(10.5, 3.1), layout="constrained")
    start = np.array([0, 1, 3, 2, 6, 7.5, 8, 5.8])
    end = np.array([2, 6.8, 4, 3, 7, 9, 10, 8.2])
    spans = zset.IntervalIndex(start, end)
    shown = {
        left: dict.fromkeys(spans.overlapping(3, 6).tolist(), BLUE),
        middle: {},
    }
    del spans[1]
    for direction, colour in ("backward", BLUE), ("forward", ORANGE):
        id = spans.nearest(5, direction=direction).ids
        shown[middle][id] = colour
        middle.text((start[id] + end[id]) / 2, id + 0.25, direction, color=colour, ha="center")
    for axes, rows in (left, range(len(start))), (middle, list(spans)):
        for id in rows:
            colour = shown[axes].get(id, GREY)
            axes.plot([start[id], end[id]], [id, id], "-o", color=colour, lw=2.5, ms=6)
            axes.plot(end[id], id, "o", color=colour, mfc="white", ms=6)
        axes.set(yticks=[], ylim=(-0.6, 8))
    left.axvspan(3, 6, color=BLUE, alpha=0.1, lw=0)
    left.set_title('overlapping(3, 6), closed="left"')
    middle.axvline(5, color="black", lw=1)
    middle.set_title("nearest(5)")

    low = rng.random((26, 2)) * 8.5
    high = low + 0.4 + rng.random((26, 2)) ** 2 * 2.5
    boxes, window = zset.BoxIndex(low, high), ([2.5, 2.5], [7.5, 7.5])
    colours = dict.fromkeys(boxes.overlapping(*window).tolist(), BLUE)
    colours |= dict.fromkeys(boxes.inside(*window).tolist(), ORANGE)
    for id in boxes:
        size = high[id] - low[id]
        right.add_patch(Rectangle(low[id], *size, color=colours.get(id, GREY), alpha=0.55))
    right.add_patch(Rectangle((2.5, 2.5), 5, 5, fill=False))
    right.set(xlim=(0, 11), ylim=(0, 11), xticks=[], yticks=[])
    right.set_title("overlapping (blue), also inside (orange)")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    draw(sys.argv[1])
