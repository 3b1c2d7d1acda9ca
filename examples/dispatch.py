"""Offer each waiting rider the five nearest free drivers, in a fleet that keeps moving.

Every five simulated seconds, the drivers report where they are. One GeoIndex holds their positions,
with attributes for who is free and when each was last seen. After 30 s of silence, a driver is
removed.
"""

from __future__ import annotations

import argparse
import time

import numpy as np

import zset

CENTRE, TICK, STALE_AFTER = np.array([126.98, 37.56]), 5, 30


def main(drivers: int, riders: int, ticks: int) -> None:
    rng = np.random.default_rng(0)
    names = np.char.add("driver-", np.arange(drivers).astype(str)).astype(object)
    places = rng.normal(CENTRE, 0.08, (drivers, 2))
    online = np.ones(drivers, bool)

    fleet = zset.GeoIndex(attributes={"free": bool, "seen": int})

    for now in range(0, ticks * TICK, TICK):
        # Simulate a tick: drivers move, a few go offline, and some are carrying a passenger.
        places += rng.normal(0, 0.0003, places.shape)
        online &= rng.random(drivers) > 0.01
        (lon, lat), free = places[online].T, rng.random(online.sum()) < 0.4
        waiting = rng.normal(CENTRE, 0.08, (riders, 2))

        # Update the index, remove the stale drivers, and answer every rider in one query.
        start = time.perf_counter()
        fleet.add(lon=lon, lat=lat, ids=names[online], attributes={"free": free, "seen": now})
        stale = len(fleet.pop_where({"seen": zset.Range(None, now - STALE_AFTER)}))
        offers = fleet.nearest(lon=waiting[:, 0], lat=waiting[:, 1], k=5, where={"free": True})
        elapsed = 1000 * (time.perf_counter() - start)

        print(
            f"{now:3} s: {len(fleet):,} drivers, {stale:,} gone stale; rider 0's nearest is "
            f"{offers.ids[0, 0]} at {offers.distances[0, 0]:.0f} m ({elapsed:.0f} ms)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drivers", type=int, default=200_000)
    parser.add_argument("--riders", type=int, default=10_000)
    parser.add_argument("--ticks", type=int, default=10)
    main(**vars(parser.parse_args()))
