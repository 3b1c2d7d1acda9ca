"""The GEO commands, on sorted sets whose scores are geohashes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, islice, pairwise
from typing import Any, NamedTuple

from zset.store.arguments import (
    Options,
    Value,
    encode,
    encode_all,
    flags,
    named,
    optional,
    parse_options,
    refuse_together,
    to_float,
    to_int,
)
from zset.store.command import Command, Family, Words, command, two_keys
from zset.store.commands.geohash import (
    MAX_LAT,
    MAX_LON,
    Area,
    Point,
    distance,
    to_codes,
    to_geohash,
    to_points,
)
from zset.store.commands.sorted_sets import add_scores, leading_flags
from zset.store.containers import Scores
from zset.store.errors import SYNTAX, DataError, ResponseError
from zset.store.keyspace import Keyspace

_UNITS = {b"m": 1.0, b"km": 1000.0, b"ft": 0.3048, b"mi": 1609.34}
_DETAILS = (b"WITHDIST", b"WITHHASH", b"WITHCOORD")
_LISTING = {**dict.fromkeys(_DETAILS, 0), b"ASC": 0, b"DESC": 0, b"COUNT": 1, b"ANY": 0}
_SEARCH = {**_LISTING, b"FROMMEMBER": 1, b"FROMLONLAT": 2, b"BYRADIUS": 2, b"BYBOX": 3}
_STORING = {**_LISTING, b"STORE": 1, b"STOREDIST": 1}


def _to_point(lon: Any, lat: Any) -> Point:
    lon, lat = to_float(lon), to_float(lat)
    if abs(lon) > MAX_LON or abs(lat) > MAX_LAT:
        raise ResponseError(f"invalid longitude,latitude pair {lon:f},{lat:f}")
    return lon, lat


def _to_unit(word: Any) -> float:
    metres = _UNITS.get(encode(word).lower())
    if metres is None:
        raise ResponseError("unsupported unit provided. please use M, KM, FT, MI")
    return metres


def _positions(scores: Scores, members: Words) -> list[Point | None]:
    found = [scores.get(encode(member)) for member in members]
    points = to_points([score or 0 for score in found])
    return [None if score is None else point for score, point in zip(found, points)]


@command(3)
def GEOADD(db: Keyspace, key: Any, *words: Any) -> Any:
    chosen, rest = leading_flags(words, (b"NX", b"XX", b"CH"))
    if len(rest) % 3 or not rest or chosen >= {b"NX", b"XX"}:
        raise ResponseError(SYNTAX)
    codes = to_codes(list(map(_to_point, rest[::3], rest[1::3])))
    return add_scores(db, encode(key), zip(encode_all(rest[2::3]), map(float, codes)), chosen)


@command()
def GEOPOS(db: Keyspace, key: Any, *members: Any) -> list[Point | None]:
    return _positions(db.open(encode(key), Scores), members)


@command()
def GEOHASH(db: Keyspace, key: Any, *members: Any) -> list[str | None]:
    return [point and to_geohash(point) for point in GEOPOS.run(db, key, *members)]


@command()
def GEODIST(db: Keyspace, key: Any, first: Any, second: Any, *words: Any) -> float | None:
    if len(words) > 1:
        raise ResponseError(SYNTAX)
    unit = _to_unit(words[0]) if words else 1.0
    a, b = GEOPOS.run(db, key, first, second)
    return round(distance(a, b) / unit, 4) if a and b else None


class _Place(NamedTuple):
    member: bytes
    distance: float
    score: float
    point: Point


def _to_area(scores: Scores, given: Options) -> tuple[Area, float]:
    """The area, and the metres in its unit."""
    if b"FROMLONLAT" in given:
        centre = _to_point(*given[b"FROMLONLAT"])
    elif (position := _positions(scores, [given[b"FROMMEMBER"]])[0]) or not scores:
        centre = position or (0.0, 0.0)
    else:
        raise ResponseError("could not decode requested zset member")
    if b"BYRADIUS" in given:
        radius, unit = given[b"BYRADIUS"]
        east = north = to_float(radius, "need numeric radius")
        if east < 0:
            raise ResponseError("radius cannot be negative")
    else:
        width, height, unit = given[b"BYBOX"]
        east = to_float(width, "need numeric width") / 2
        north = to_float(height, "need numeric height") / 2
        if east < 0 or north < 0:
            raise ResponseError("height or width cannot be negative")
    metres = _to_unit(unit)
    return Area(centre, east * metres, north * metres, b"BYBOX" in given), metres


def _within(scores: Scores, area: Area, unit: float) -> Iterator[_Place]:
    """Read a page at a time, so that a search for any few ends early."""
    for low, high in area.score_ranges():
        offset = 0
        while pairs := scores.range_by_score(low, high, (True, False), False, True, offset, 512):
            offset += len(pairs)
            for (member, score), point in zip(pairs, to_points([score for _, score in pairs])):
                metres = area.distance_to(point)
                if metres is not None:
                    yield _Place(member, metres / unit, score, point)


def _search(db: Keyspace, scores: Scores, given: Options, name: str) -> Any:
    """GEOSEARCH with its options, and with the STORE and STOREDIST of GEORADIUS."""
    area, unit = _to_area(scores, given)
    count = to_int(given[b"COUNT"]) if b"COUNT" in given else None
    if count is not None and count <= 0:
        raise ResponseError("COUNT must be > 0")
    details = [word in given for word in _DETAILS]
    storing = [word for word in given if word in (b"STORE", b"STOREDIST")]
    if storing and any(details):
        raise ResponseError(
            f"{name} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
        )
    if b"ANY" in given and not count:
        raise ResponseError("the ANY argument requires COUNT argument")
    places = list(islice(_within(scores, area, unit), count if b"ANY" in given else None))
    order = [word for word in given if word in (b"ASC", b"DESC")]
    if order or (count and b"ANY" not in given):
        places.sort(key=lambda place: place.distance, reverse=order[-1:] == [b"DESC"])
    places = places[:count]
    if storing:
        by_distance = storing[-1] == b"STOREDIST"
        result = {place.member: place.distance if by_distance else place.score for place in places}
        return db.store(encode(given[storing[-1]]), Scores(result))
    if not any(details):
        return [place.member for place in places]
    return [
        [member, *compress((round(length, 4), int(score), point), details)]
        for member, length, score, point in places
    ]


def _search_options(name: str, words: Words, sizes: dict[bytes, int]) -> Options:
    given = parse_options(words, sizes)
    for one, other, conjunction in (
        (b"FROMMEMBER", b"FROMLONLAT", "or"),
        (b"BYRADIUS", b"BYBOX", "and"),
    ):
        refuse_together(given, one, other)
        if one not in given and other not in given:
            choice = f"{one.decode()} {conjunction} {other.decode()}"
            raise ResponseError(f"exactly one of {choice} can be specified for {name}")
    return given


def unparsed(reply: Any) -> Any:
    """Without its method's options, redis-py leaves a distance as text and a point as a list."""
    if type(reply) is not list:
        return reply

    def detail(member: Any, item: Any) -> Any:
        if type(item) is float:
            return f"{item:.4f}" if type(member) is str else b"%.4f" % item
        return list(item) if type(item) is tuple else item

    return [[detail(row[0], item) for item in row] if type(row) is list else row for row in reply]


@command(5, bare=unparsed)
def GEOSEARCH(db: Keyspace, key: Any, *words: Any) -> Any:
    scores = db.open(encode(key), Scores)
    return _search(db, scores, _search_options("GEOSEARCH", words, _SEARCH), "GEOSEARCH")


@command(5, two_keys)
def GEOSEARCHSTORE(db: Keyspace, target: Any, key: Any, *words: Any) -> Any:
    scores = db.open(encode(key), Scores)
    given = _search_options("GEOSEARCHSTORE", words, {**_SEARCH, b"STOREDIST": 0})
    given[b"STOREDIST" if b"STOREDIST" in given else b"STORE"] = target
    return _search(db, scores, given, "GEOSEARCHSTORE")


def _radius_command(name: str, origin: bytes, sizes: dict[bytes, int]) -> Command:
    width = _SEARCH[origin]

    def keys(words: Words) -> Words:
        pairs = pairwise(encode_all(words[width + 3 :]))
        return [words[0], *(key for word, key in pairs if word.upper() in (b"STORE", b"STOREDIST"))]

    @command(width + 2, keys, unparsed, name)
    def run(db: Keyspace, key: Any, *words: Any) -> Any:
        scores = db.open(encode(key), Scores)
        given = parse_options(words[width + 2 :], sizes)
        given[origin] = words[:width] if width > 1 else words[0]
        given[b"BYRADIUS"] = words[width : width + 2]
        if origin == b"FROMMEMBER" and not scores:  # Redis does not look at the radius then.
            encode_all(words)
            given[b"BYRADIUS"] = 0, b"m"
        return _search(db, scores, given, "STORE option in GEORADIUS")

    return run


GEORADIUS = _radius_command("GEORADIUS", b"FROMLONLAT", _STORING)
GEORADIUS_RO = _radius_command("GEORADIUS_RO", b"FROMLONLAT", _LISTING)
GEORADIUSBYMEMBER = _radius_command("GEORADIUSBYMEMBER", b"FROMMEMBER", _STORING)
GEORADIUSBYMEMBER_RO = _radius_command("GEORADIUSBYMEMBER_RO", b"FROMMEMBER", _LISTING)


def _require_unit(name: str, unit: str) -> None:
    if unit not in ("m", "km", "mi", "ft"):
        raise DataError(f"{name} invalid unit")


def _radius_words(
    unit: str | None, count: Any, any: bool, sort: str | None, store: Any, store_dist: Any
) -> list[Any]:
    _require_unit("GEORADIUS", unit or "m")
    if any and count is None:
        raise DataError("``any`` can't be provided without ``count``")
    if sort and sort not in ("ASC", "DESC"):
        raise DataError("GEORADIUS invalid sort")
    if store and store_dist:
        raise DataError("GEORADIUS store and store_dist can't be set together")
    targets = named(store=store or None, storedist=store_dist or None)
    return [unit or "m", *_order_words(count, any, sort), *targets]


def _order_words(count: Any, any: bool, sort: str | None) -> list[Any]:
    return [*named(count=count), *flags(any=any), *optional(sort or None)]


def _search_words(
    member: Any,
    point: tuple[Any, Any],
    unit: str | None,
    radius: Any,
    box: tuple[Any, Any],
    count: Any,
    any: bool,
    sort: str | None,
) -> list[Any]:
    if member is None and None in point:
        raise DataError("GEOSEARCH must have member or longitude and latitude")
    if member is not None and point != (None, None):
        raise DataError("GEOSEARCH member and longitude or latitude can't be set together")
    if radius is None and None in box:
        raise DataError("GEOSEARCH must have radius or width and height")
    if unit is None:
        raise DataError("GEOSEARCH must have unit")
    _require_unit("GEOSEARCH", unit.lower())
    if radius is not None and box != (None, None):
        raise DataError("GEOSEARCH radius and width or height can't be set together")
    if sort and sort.upper() not in ("ASC", "DESC"):
        raise DataError("GEOSEARCH invalid sort")
    if any and count is None:
        raise DataError("GEOSEARCH ``any`` can't be provided without count")
    origin = (b"FROMLONLAT", *point) if member is None else (b"FROMMEMBER", member)
    shape = (b"BYBOX", *box) if radius is None else (b"BYRADIUS", radius)
    return [*origin, *shape, unit, *_order_words(count, any, sort)]


class GeoCommands(Family):
    def geoadd(
        self,
        name: Value,
        values: Sequence[Value],
        nx: bool = False,
        xx: bool = False,
        ch: bool = False,
    ) -> Any:
        """Add places to a sorted set, and return how many are new. O(m log n).

        `values` is a flat list: longitude, latitude, member, and so on. Each member's score encodes
        its position. `nx`, `xx` and `ch` are as for `zadd`.

        >>> r.geoadd("g", [2.35, 48.86, "Paris", 4.84, 45.76, "Lyon"]), r.type("g")
        (2, 'zset')
        """
        if nx and xx:
            raise DataError("GEOADD allows either 'nx' or 'xx', not both")
        if len(values) % 3:
            raise DataError("GEOADD requires places with lon, lat and name values")
        return self._run(GEOADD, (name, *flags(nx=nx, xx=xx, ch=ch), *values))

    def geopos(self, name: Value, *values: Value) -> Any:
        """Return each member's (lon, lat), to within about 0.6 m, or None if it is absent. O(m).

        >>> r.geoadd("g", [2.35, 48.86, "Paris"]), np.round(r.geopos("g", "Paris"), 4).tolist()
        (1, [[2.35, 48.86]])
        """
        return self._run(GEOPOS, (name, *values))

    def geohash(self, name: Value, *values: Value) -> Any:
        """Return each member's position as an 11-character geohash, or None. O(m).

        >>> r.geoadd("g", [2.35, 48.86, "Paris"]), r.geohash("g", "Paris", "Lyon")
        (1, ['u09tv...0', None])
        """
        return self._run(GEOHASH, (name, *values))

    def geodist(self, name: Value, place1: Value, place2: Value, unit: str | None = None) -> Any:
        """Return the distance between two members, or None if either is absent. O(1).

        `unit` is "m" (the default), "km", "mi" or "ft".

        >>> _ = r.geoadd("g", [2.35, 48.86, "Paris", 4.84, 45.76, "Lyon"])
        >>> round(r.geodist("g", "Paris", "Lyon", "km"))
        393
        """
        _require_unit("GEODIST", unit or "m")
        return self._run(GEODIST, (name, place1, place2, *optional(unit or None)))

    def georadius(
        self,
        name: Value,
        longitude: float,
        latitude: float,
        radius: float,
        unit: str | None = None,
        withdist: bool = False,
        withcoord: bool = False,
        withhash: bool = False,
        count: int | None = None,
        sort: str | None = None,
        store: Value | None = None,
        store_dist: Value | None = None,
        any: bool = False,
    ) -> Any:
        """List the members within `radius` of a point. This is an older form of `geosearch`.

        With `store` or `store_dist`, it writes the result to that key, as `geosearchstore` does. It
        takes O(log n + nearby places + m log m).

        >>> r.geoadd("g", [2.35, 48.86, "Paris"]), r.georadius("g", 2, 49, 50, "km")
        (1, ['Paris'])
        """
        words = _radius_words(unit, count, any, sort, store, store_dist)
        details = flags(withdist=withdist, withcoord=withcoord, withhash=withhash)
        return self._run(GEORADIUS, (name, longitude, latitude, radius, *words, *details))

    def georadiusbymember(
        self,
        name: Value,
        member: Value,
        radius: float,
        unit: str | None = None,
        withdist: bool = False,
        withcoord: bool = False,
        withhash: bool = False,
        count: int | None = None,
        sort: str | None = None,
        store: Value | None = None,
        store_dist: Value | None = None,
        any: bool = False,
    ) -> Any:
        """List the members within `radius` of another member. Otherwise like `georadius`.

        It takes O(log n + nearby places + m log m).

        >>> _ = r.geoadd("g", [2.35, 48.86, "Paris", 4.84, 45.76, "Lyon"])
        >>> r.georadiusbymember("g", "Lyon", 500, "km", sort="ASC")
        ['Lyon', 'Paris']
        """
        words = _radius_words(unit, count, any, sort, store, store_dist)
        details = flags(withdist=withdist, withcoord=withcoord, withhash=withhash)
        return self._run(GEORADIUSBYMEMBER, (name, member, radius, *words, *details))

    def geosearch(
        self,
        name: Value,
        member: Value | None = None,
        longitude: float | None = None,
        latitude: float | None = None,
        unit: str = "m",
        radius: float | None = None,
        width: float | None = None,
        height: float | None = None,
        sort: str | None = None,
        count: int | None = None,
        any: bool = False,
        withcoord: bool = False,
        withdist: bool = False,
        withhash: bool = False,
    ) -> Any:
        """List the members that lie in a circle or a box.

        The centre is `member`, or `longitude` and `latitude`. The size is `radius`, or `width` and
        `height`, in `unit`. `sort` is "ASC" or "DESC", by distance. `count` keeps only that many of
        the nearest or, with `any`, of the first found. `withdist`, `withhash` and `withcoord` turn
        each result into a list: the member, and then those details.

        It reads up to nine grid cells of about the area's size, in O(log n + nearby places + m log
        m).

        >>> _ = r.geoadd("g", [2.35, 48.86, "Paris", 4.84, 45.76, "Lyon"])
        >>> r.geosearch("g", longitude=5, latitude=46, radius=100, unit="km")
        ['Lyon']
        """
        point, box = (longitude, latitude), (width, height)
        words = _search_words(member, point, unit, radius, box, count, any, sort)
        details = flags(withdist=withdist, withcoord=withcoord, withhash=withhash)
        return self._run(GEOSEARCH, (name, *words, *details))

    def geosearchstore(
        self,
        dest: Value,
        name: Value,
        member: Value | None = None,
        longitude: float | None = None,
        latitude: float | None = None,
        unit: str = "m",
        radius: float | None = None,
        width: float | None = None,
        height: float | None = None,
        sort: str | None = None,
        count: int | None = None,
        any: bool = False,
        storedist: bool = False,
    ) -> Any:
        """Store the result of `geosearch` as the sorted set `dest`, and return its size.

        The scores are the positions or, with `storedist`, the distances. It takes O(log n + nearby
        places + m log m).

        >>> _ = r.geoadd("g", [2.35, 48.86, "Paris", 4.84, 45.76, "Lyon"])
        >>> r.geosearchstore("near", "g", member="Lyon", radius=9000), r.zrange("near", 0, -1)
        (1, ['Lyon'])
        """
        point, box = (longitude, latitude), (width, height)
        words = _search_words(member, point, unit, radius, box, count, any, sort)
        return self._run(GEOSEARCHSTORE, (dest, name, *words, *flags(storedist=storedist)))
