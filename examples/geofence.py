"""Report the vehicles that enter a zone, while zones are added and removed.

One ShapeIndex holds the streets, and snaps each noisy GPS position (a "fix") onto the nearest.
Another holds the zones, and finds those that contain each snapped position.
"""

from __future__ import annotations

import argparse
import time

import numpy as np
import shapely

import zset

SIDE, BLOCK = 20_000, 200  # The city's width, and the gap between streets, in metres.
SPEED = 60  # Metres per tick.
NOISE, SNAP_WITHIN = 8, 20  # The GPS error, and the farthest that a fix is moved, in metres.


def street_plan() -> dict[str, shapely.LineString]:
    """Streets that run east, and wind a little."""
    x = np.arange(0, SIDE + 1, 50)
    return {
        f"street {y // BLOCK}": shapely.LineString(np.c_[x, y + 30 * np.sin(x / 300)])
        for y in range(0, SIDE, BLOCK)
    }


def main(vehicles: int, zones: int, ticks: int) -> None:
    rng = np.random.default_rng(0)

    def new_zones(count: int) -> np.ndarray:
        centres = shapely.points(rng.uniform(0, SIDE, (count, 2)))
        return shapely.buffer(centres, rng.uniform(20, 120, count), quad_segs=4)

    streets = zset.ShapeIndex()
    streets.update(street_plan())
    fences = zset.ShapeIndex(new_zones(zones))
    routes, travelled = streets.lookup(rng.choice(list(streets), vehicles)), rng.random(vehicles)
    travelled *= SIDE
    inside: set[tuple[int, int]] = set()

    for tick in range(ticks):
        # Simulate a tick: vehicles drive on and report a noisy position, and a few zones change.
        travelled = (travelled + SPEED) % SIDE
        fixes = shapely.get_coordinates(shapely.line_interpolate_point(routes, travelled))
        fixes += rng.normal(0, NOISE, fixes.shape)
        closing, opening = rng.choice(list(fences), zones // 100, False), new_zones(zones // 100)

        start = time.perf_counter()
        fences.remove(closing)
        fences.add(opening)
        snapped = streets.snap(fixes, SNAP_WITHIN)  # NaN where a fix is too far from any street.
        hits = fences.containing(snapped.points, skip_missing=True)
        elapsed = 1000 * (time.perf_counter() - start)

        # A vehicle whose fix could not be snapped stays in the zones that it was in.
        lost = np.isinf(snapped.distances)
        now = set(zip(hits.queries.tolist(), hits.ids.tolist()))
        now |= {(vehicle, zone) for vehicle, zone in inside if lost[vehicle] and zone in fences}
        entered, inside = sorted(now - inside), now
        print(f"tick {tick}: {len(entered):,} entries, {lost.sum()} fixes lost ({elapsed:.1f} ms)")
        for vehicle, zone in entered[:1]:
            print(f"  vehicle {vehicle} entered zone {zone} on {snapped.ids[vehicle]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=20_000)
    parser.add_argument("--zones", type=int, default=28_000)
    parser.add_argument("--ticks", type=int, default=10)
    main(**vars(parser.parse_args()))
