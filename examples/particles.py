"""Simulate soft discs that push each other apart until they are evenly spread.

The discs are in a slanted periodic cell. At each step, SpatialIndex.pairs lists those that overlap.
"""

from __future__ import annotations

import argparse

import numpy as np
from matplotlib.figure import Figure

import zset


def main(particles: int, steps: int, picture: str) -> None:
    side = np.sqrt(particles / 1.1)
    cell = side * np.array([[1, 0], [0.4, 1]])
    start = positions = np.random.default_rng(0).random((particles, 2)) @ cell
    index = zset.SpatialIndex(cell=cell)
    ids = np.arange(particles)

    for step in range(steps + 1):
        index.add(positions, ids)  # Move every disc.
        pairs = index.pairs(1.0, vectors=True)
        # Discs have diameter 1, and each pair repels in proportion to its overlap.
        push = pairs.vectors * (1 / pairs.distances - 1)[:, None]
        forces = np.zeros_like(positions)
        np.add.at(forces, pairs.ids, np.stack([-push, push], axis=1))
        positions = positions + 0.25 * forces
        if step in (0, steps):
            energy = ((1 - pairs.distances) ** 2).sum()
            print(f"step {step}: {len(pairs):,} pairs, energy {energy:.1f}")

    figure = Figure(figsize=(14, 5.3), layout="constrained")
    for axes, points, when in zip(figure.subplots(1, 2), [start, positions], [0, steps]):
        wrapped = points @ np.linalg.inv(cell) % 1 @ cell  # Bring each disc back into the cell.
        axes.scatter(*wrapped.T, s=(230 / side) ** 2, color="#1f5fa8", alpha=0.6, lw=0)
        axes.set(xlim=(0, 1.4 * side), ylim=(0, side), aspect=1, title=f"step {when}")
    figure.savefig(picture, dpi=100)
    print(f"A picture is in {picture}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--particles", type=int, default=4000)
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--picture", default="particles.png")
    main(**vars(parser.parse_args()))
