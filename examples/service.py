"""A web service with a store locator, a leaderboard and a rate limit.

Run it with its data in memory, and ask for the nearest stores:

    pip install ".[service]"
    uvicorn --app-dir examples service:app
    curl "localhost:8000/stores?lon=2.3&lat=48.9"

Or keep the data on Redis, so that several workers can share it:

    REDIS_URL=redis://localhost uvicorn --app-dir examples service:app --workers 4
"""

import math
import os
from contextlib import asynccontextmanager, suppress
from inspect import isawaitable
from typing import Annotated, Any

import redis.asyncio as redis
from fastapi import Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import JSONResponse

import zset
from zset.remote import MissingKeyError

URL, HITS_A_MINUTE = os.environ.get("REDIS_URL"), int(os.environ.get("HITS_A_MINUTE", 100))
SEED = {
    "ids": ["Paris", "Lyon", "London"],
    "lon": [2.35, 4.84, -0.13],
    "lat": [48.86, 45.76, 51.51],
}
SEEDED = "service:seeded"

Count = Annotated[int, Query(ge=1, le=100)]


class Local:
    """The objects in this process's memory, for a single worker."""

    def __init__(self) -> None:
        self.stores, self.board = zset.GeoIndex(**SEED), zset.Leaderboard()
        self.limiter = zset.RateLimiter(HITS_A_MINUTE)

    def prepare(self) -> None:
        pass


class Shared:
    """The objects on Redis, for any number of workers."""

    def __init__(self, url: str) -> None:
        pool = redis.BlockingConnectionPool.from_url(url, socket_timeout=5)
        self.client, self.is_open = redis.Redis.from_pool(pool), False

    async def prepare(self) -> None:
        """Open the objects and add the first stores: at the start, or if Redis lost its data."""
        if self.is_open and await self.client.exists(SEEDED):
            return
        self.stores = await zset.GeoIndex.on_async(self.client, "stores", id_type=str)
        self.board = await zset.Leaderboard.on_async(self.client, "scores", id_type=str)
        self.limiter = await zset.RateLimiter.on_async(self.client, "api", HITS_A_MINUTE)
        with suppress(redis.WatchError):  # Another worker added the stores first.
            async with self.client.pipeline(transaction=True) as pipe:
                await pipe.watch(SEEDED)
                if not await pipe.exists(SEEDED):
                    pipe.multi()  # Write the stores and the SEEDED flag together, or not at all.
                    await self.stores.add(**SEED, pipeline=pipe)
                    await pipe.set(SEEDED, 1).execute()
        self.is_open = True


data: Any = Shared(URL) if URL else Local()


async def result(value: Any) -> Any:
    """Await a call's result if it is from Redis. In memory, the same call returns it directly."""
    return await value if isawaitable(value) else value


async def admit(request: Request) -> None:
    """Run before every request, and refuse a client that is over its rate limit."""
    await result(data.prepare())
    decision = await result(data.limiter.hit(request.client.host))
    if not decision:
        raise HTTPException(429, headers={"Retry-After": str(math.ceil(decision.retry_after))})


@asynccontextmanager
async def lifespan(_: FastAPI):
    yield
    if URL:
        await data.client.aclose()


app = FastAPI(lifespan=lifespan, dependencies=[Depends(admit)])

STATUSES = {ValueError: 422, KeyError: 404, redis.RedisError: 503, MissingKeyError: 503}
for kind, status in STATUSES.items():
    app.add_exception_handler(
        kind, lambda _, error, status=status: JSONResponse({"detail": str(error)}, status)
    )


@app.get("/stores")
async def nearest_stores(lon: float, lat: float, k: Count = 3):
    metres, names = await result(data.stores.nearest(lon=lon, lat=lat, k=k))
    return {name: round(away) for name, away in zip(names, metres) if name is not None}


@app.put("/stores/{name}", status_code=204)
async def open_store(name: str, lon: float, lat: float):
    await result(data.stores.add(lon=[lon], lat=[lat], ids=[name]))


@app.delete("/stores/{name}", status_code=204)
async def close_store(name: str):
    await result(data.stores.pop(name))


@app.post("/scores/{player}")
async def add_points(player: str, points: Count = 1):
    return await result(data.board.incr(player, points))


@app.get("/scores")
async def best_players(count: Count = 10):
    return await result(data.board.top(count))
