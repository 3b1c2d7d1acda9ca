"""KeyCodec, key_slot, geo_distance and the Morton functions. A size is the length of a batch."""

from __future__ import annotations

import datetime
import uuid
from functools import cached_property, partial
from typing import Any

import fdb.tuple
import numpy as np
from peclet import morton as peclet
from redis.crc import key_slot

import zset
from harness import Entrant, Race, Rows
from points import EARTH
from sweep.patterns import Pattern
from sweep.subject import CALLS, FORMS, calls, race
from zset import morton

BITS, WIDE_BITS = 21, 32


class Keys(Pattern):
    """Calls on one key, which are the same at any size."""

    name = "KeyCodec"

    def coding(self, method: str) -> Race:
        bits = self.rng.getrandbits
        rows = [
            (uuid.UUID(int=bits(128)), f"{datetime.date.fromordinal(bits(19) + 1)}", -bits(n % 70))
            for n in range(CALLS)
        ]

        def entrant(library: Any, call: Any) -> Entrant:
            keys = [library.pack(row) for row in rows]
            given = {"pack": rows, "unpack": keys}.get(method) or [row[:2] for row in rows]
            answer = {
                "pack": lambda made: [library.unpack(key) for key in made],
                "unpack": list,
                "prefix_range": lambda ends: [
                    low <= key < high for key, (low, high) in zip(keys, map(limits, ends))
                ],
            }[method]
            return Entrant(lambda: list(map(call, given)), answer)

        codec = zset.KeyCodec(uuid.UUID, str, int)
        theirs = entrant(fdb.tuple, getattr(fdb.tuple, method.removeprefix("prefix_")))
        return Race(1, CALLS, entrant(codec, getattr(codec, method)), {"fdb.tuple": theirs})

    def slots(self) -> Race:
        keys = [b"tenant:{%x}:cart" % self.rng.getrandbits(40) for _ in range(CALLS)]
        return calls(keys, zset.key_slot, {"redis-py": key_slot})

    def cases(self) -> Rows:
        for method in "pack", "unpack", "prefix_range":
            yield method, partial(self.coding, method)
        yield "key_slot", self.slots


def limits(span: Any) -> tuple[bytes, bytes]:
    return (span.start, span.stop) if isinstance(span, slice) else span


def peer_encode(cells: Any, bits: int = BITS) -> np.ndarray:
    """Its first axis takes the lowest bit."""
    return peclet.encode(*np.asarray(cells, np.uint32).T[::-1], bits=bits)


def peer_ranges(box: np.ndarray) -> np.ndarray:
    codes = peclet.box_zorder(box[0, ::-1], box[1, ::-1], bits=32)
    cuts = np.flatnonzero(np.diff(codes) != 1)
    return np.c_[codes[np.r_[0, cuts + 1]], codes[np.r_[cuts, -1]]]


class Cells(Pattern):
    """Cells of three axes. Each library has its own layout of an array."""

    name = "morton"

    @cached_property
    def cells(self) -> np.ndarray:
        return np.random.default_rng(self.size).integers(0, 2**BITS, (self.size, 3), np.uint32)

    def encoding(self, form: str) -> Race:
        cells = FORMS[form](self.cells)
        theirs = np.asfortranarray(cells) if form == "array" else cells
        peers = {"peclet-morton": partial(peer_encode, theirs)}
        return race(self.size, partial(morton.encode, cells), peers)

    def decoding(self) -> Race:
        codes = morton.encode(self.cells)
        peers = {"peclet-morton": partial(peclet.decode, codes, dims=3, bits=BITS)}
        ours = partial(morton.decode, codes, 3)
        return race(self.size, ours, peers, theirs=lambda axes: np.stack(axes[::-1], 1))

    def as_bytes(self, decoding: bool) -> Race:
        """Of two axes, since the peer stops at 64 bits."""
        cells = self.cells[:, :2] * np.uint32(2047)
        keys, axes = morton.encode_bytes(cells, WIDE_BITS), np.asfortranarray(cells)

        def encode() -> Any:
            return peer_encode(axes, WIDE_BITS).astype(">u8").view("V8").astype(object)

        def decode() -> Any:
            codes = np.frombuffer(b"".join(keys.tolist()), ">u8").astype(np.uint64)
            return peclet.decode(codes, dims=2, bits=WIDE_BITS)

        if not decoding:
            ours = partial(morton.encode_bytes, cells, WIDE_BITS)
            return race(self.size, ours, {"peclet-morton": encode})
        ours, peers = partial(morton.decode_bytes, keys, 2, WIDE_BITS), {"peclet-morton": decode}
        return race(self.size, ours, peers, theirs=lambda axes: np.stack(axes[::-1], 1))

    def quantizing(self) -> Race:
        """The peer does not look for points outside the grid."""
        points = self.cells / 2**BITS * 7 - 3

        def theirs() -> np.ndarray:
            return np.minimum(((points + 3) / 7 * 2**BITS).astype(np.uint64), 2**BITS - 1)

        return race(self.size, partial(morton.quantize, points, -3, 4, BITS), {"NumPy": theirs})

    def covering(self) -> Race:
        """Exactly, of squares that have as many cells as a batch has."""
        corners = self.cells[: max(2, 100_000 // self.size), None, :2]
        boxes = list(corners + np.array([[0], [int(self.size**0.5)]], np.uint32))
        peers = {"peclet-morton": peer_ranges}
        return calls(boxes, lambda box: morton.ranges(*box, 2**20), peers, np.ndarray.tolist)

    def measuring(self) -> Race:
        lon, lat = self.cells[:, :2].T / 2**BITS * [[300], [160]] - [[150], [80]]
        ends = {"lon1": lon, "lat1": lat, "lon2": lat.copy(), "lat2": lon / 2}

        def haversine() -> np.ndarray:
            lon1, lat1, lon2, lat2 = map(np.radians, ends.values())
            across = np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
            return 2 * EARTH * np.arcsin(np.sqrt(np.sin((lat2 - lat1) / 2) ** 2 + across))

        return race(self.size, partial(zset.geo_distance, **ends), {"NumPy": haversine})

    def cases(self) -> Rows:
        for form in FORMS:
            yield f"encode, {form}", partial(self.encoding, form)
        yield "decode", self.decoding
        yield "encode_bytes", partial(self.as_bytes, False)
        yield "decode_bytes", partial(self.as_bytes, True)
        yield "quantize", self.quantizing
        yield "ranges", self.covering
        yield "geo_distance", self.measuring
