"""The kinds of field: their options, and how each reads a value."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from uuid import UUID

import numpy as np

from zset import _core, _patterns, _search
from zset._patterns import JOINED, spaced
from zset._search import to_number
from zset.extras import needing
from zset.interfaces.geo import GEO_CODEC
from zset.interfaces.letters import folded
from zset.paths import to_path
from zset.search.times import from_text, ticks
from zset.search.words import stemmer, stems, tokens, words, words_and_compounds, written_forms

if TYPE_CHECKING:
    from numpy.typing import NDArray

SEVERAL = (list, tuple, set, frozenset)
_LARGEST = 1e150  # Of a coordinate, whose square must be finite.
_NUMBERS = {dtype: _core.NumberCodec(dtype, aware=False) for dtype in ("float64", "int64")}


def _require(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {kind.__name__}, not {type(value).__name__}")


def _as_held(codec: _core.ArrayCodec, value: Any) -> Any:
    return codec.decode_one(codec.encode_one(value))


def as_items(value: Any) -> list[Any]:
    """A value that may be several, less any that are None."""
    if type(value) not in SEVERAL:
        return [] if value is None else [value]
    items = [item for item in value if item is not None]
    return sorted(items, key=repr) if isinstance(value, (set, frozenset)) else items


@dataclass(frozen=True)
class Field:
    """The base class of the kinds of field in a `SearchIndex`.

    A field reads the document's key of the same name or, if `path` is given, what that JSONPath
    matches. It counts as missing from a document where the value is absent, None or an empty list.
    """

    _: KW_ONLY
    path: str | None = None

    def __post_init__(self) -> None:
        if self.path is not None:
            _require(self.path, str, "path")
            to_path(self.path)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _parse(self, value: Any) -> Any:
        """A document's value as the field's column takes it, or None if it holds nothing."""
        raise NotImplementedError

    def _from_hash(self, value: str | bytes) -> Any:
        """A hash's value, which is bytes only if it is not UTF-8, as a document would have it."""
        if isinstance(value, bytes):
            raise ValueError(f"{value!r:.80} is not UTF-8")
        return self._from_text(value)

    def _from_text(self, text: str) -> Any:
        return text


@dataclass(frozen=True)
class AwaitedTokenizer:
    """A placeholder for a `tokenize` function after loading a file. It finds no words."""

    name: str

    def __call__(self, text: str) -> list[str]:
        return []


def _texts(given: Any, name: str, kind: str) -> tuple[str, ...]:
    if not isinstance(given, (str, bytes)) and isinstance(given, Iterable):
        texts = tuple(given)
        if all(isinstance(text, str) for text in texts):
            return tuple(map(str.__str__, texts))
    raise TypeError(f"{name} must be {kind}, not {given!r:.80}")


@dataclass(frozen=True)
class Text(Field):
    """A field for full-text search, ranked by BM25. Its value is a str or a list of them.

    Case and accents are ignored. Indexing takes O(the text's length).

    Parameters
    ----------
    weight : float, default 1
        Multiplies the field's scores.
    stem : str, optional
        A language, such as "english", so that a word also finds its other forms.
    stop_words : collection of str, optional
        Words to leave out of documents and queries.
    synonyms : list of lists of str, optional
        Groups of words or phrases that find each other.
    tokenize : callable, optional
        A function from a str to a list of words. It replaces the built-in rules, for both documents
        and queries.
    path : str, optional
        A JSONPath to read instead of the key of the field's name. Every kind of field takes it.

    Examples
    --------
    >>> books = zset.SearchIndex({"title": zset.Text(stem="english")}, [{"title": "Crèmes"}])
    >>> books.search("creme").ids
    [0]
    """

    weight: float = 1.0
    _: KW_ONLY
    stem: str | None = None
    stop_words: Collection[str] = frozenset()
    synonyms: Collection[Collection[str]] = ()
    tokenize: Callable[[str], Iterable[str]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("weight", _patterns.to_weight(self.weight, "weight"))
        if self.stem is not None:
            _require(self.stem, str, "stem")
            stemmer(self.stem)
        if self.tokenize is not None and not callable(self.tokenize):
            raise TypeError(f"tokenize must be a function, not {type(self.tokenize).__name__}")
        stops = _texts(self.stop_words, "stop_words", "a list of words")
        self._set(
            "stop_words", frozenset(tokens(stops) if self.tokenize else words(" ".join(stops)))
        )
        if not isinstance(self.synonyms, (*SEVERAL, Iterator)):
            raise TypeError(f"synonyms must be lists of words, not {self.synonyms!r:.80}")
        groups = (_texts(group, "synonyms", "lists of words") for group in self.synonyms)
        self._set("synonyms", tuple(groups))

    def _words_and_compounds(self, text: str) -> tuple[list[str], list[str]]:
        return (tokens(self.tokenize(text)), []) if self.tokenize else words_and_compounds(text)

    def _stems(self, some: list[str], text: str = "") -> list[str]:
        """Of some words, and of their written forms in a text."""
        if not self.stem:
            return []
        written = [] if self.tokenize else written_forms(text)
        return stems(some, self.stem, [pair for pair in written if pair[0] not in self.stop_words])

    def _parse(self, value: Any) -> str | None:
        """Each word between spaces, then each compound, and then each stem; "" only for empty text.

        A second space separates the texts of a list, so that no phrase runs from one to the next.
        """
        if type(value) is str and not (self.stem or self.stop_words or self.tokenize):
            return value and spaced(value if value.isascii() else folded(value))
        texts = as_items(value)
        for text in texts:
            _require(text, str, "text")
        if not any(texts):
            return "" if texts else None
        runs, others = [], []
        for text in texts:
            own, compounds = self._words_and_compounds(text)
            if self.stop_words:
                own = [word for word in own if word not in self.stop_words]
            runs.append(own)
            others += [term for word in compounds for term in (JOINED + word, word)]
            own_stems = self._stems(own, text)
            others += own_stems
            if compounds and self.stem:
                others += sorted({*self._stems(compounds)}.difference(own_stems))
        runs += [others] if others else []
        return "".join([" ".join(["", *run, ""]) for run in runs])


def to_tag(value: Any) -> str:
    """A value's text as a tag. 3.0 gives "3", since pandas turns ints with gaps into floats."""
    if not isinstance(value, (int, float, Decimal, UUID)):
        raise TypeError(f"a tag must be str, a number or a UUID, not {type(value).__name__}")
    if type(value) is float and value != value:
        raise ValueError("a tag must not be NaN")
    return str(int(value) if type(value) is float and value.is_integer() else value).lower()


@dataclass(frozen=True)
class Tag(Field):
    """A field of labels that match only as a whole, such as categories: `@tags:{red | blue}`.

    Its value is a str or a list of them. A number or a UUID counts as its text, and a bool as
    "true" or "false". A str is a single tag, unless `separator` is given to split it. Case is
    ignored unless `case_sensitive` is true. Indexing takes O(1) for each tag.

    >>> posts = zset.SearchIndex({"tags": zset.Tag(separator=",")}, [{"tags": "C++, New York"}])
    >>> posts.search("@tags:{new york}").ids
    [0]
    """

    separator: str | None = None
    _: KW_ONLY
    case_sensitive: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(self.case_sensitive, bool, "case_sensitive")
        if self.separator is not None:
            _require(self.separator, str, "separator")
            if not self.separator:
                raise ValueError("separator must not be empty")

    def _key(self, tag: str) -> str:
        """What the tags that match each other have in common."""
        if self.separator:
            tag = tag.strip()
        if tag.isascii():
            return tag if self.case_sensitive or tag.islower() else tag.lower()
        tag = unicodedata.normalize("NFD", tag)
        return unicodedata.normalize("NFC", tag if self.case_sensitive else tag.casefold())

    def _parse(self, value: Any) -> tuple[str, ...] | None:
        """Each tag once, as it is first written."""
        if type(value) is str and not self.separator:
            return (value,)
        tags: dict[str, str] = {}
        for item in as_items(value):
            if type(item) is not str:
                item = to_tag(item)
            if self.separator:
                for tag in [*filter(None, map(str.strip, item.split(self.separator)))] or [""]:
                    tags.setdefault(self._key(tag), tag)
            else:
                tags.setdefault(self._key(item), item)
        return tuple(tags.values()) or None


@dataclass(frozen=True)
class Numeric(Field):
    """A field of numbers, for ranges and sorting: `@age:[20 40]` or `@age>=20`.

    Its value is a number or a list of them. `dtype` is "float64" or "int64", and a number that it
    cannot hold exactly is refused. Indexing takes O(log n) for each number.

    >>> people = zset.SearchIndex({"age": zset.Numeric()}, [{"age": 20}, {"age": 40}])
    >>> people.search("@age:[20 (40]").ids
    [0]
    """

    dtype: Any = "float64"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("dtype", np.dtype(self.dtype).name)
        if self.dtype not in _NUMBERS:
            raise ValueError(f"dtype must be float64 or int64, not {self.dtype}")

    def _number(self, value: Any) -> Any:
        if type(value) is int and -(2**53) <= value <= 2**53:
            return value
        if type(value) is float and value == value and self.dtype == "float64":
            return value
        return _as_held(_NUMBERS[self.dtype], value)

    def _parse(self, value: Any) -> tuple[Any, ...] | None:
        if type(value) not in SEVERAL:
            return (self._number(value),)
        return tuple(map(self._number, as_items(value))) or None

    def _from_text(self, text: str) -> Any:
        return to_number(text)


@dataclass(frozen=True)
class Time(Field):
    """A field of dates and times, for ranges and sorting: `@at:[$from $to]`.

    Its value is a datetime, a date, a datetime64 or ISO 8601 text, or a list of them. A time with
    no zone is taken as UTC, and a date as its midnight. `unit` is the precision: "us", or "ns",
    which covers only the years 1678 to 2261. A time that the unit cannot hold exactly is refused.
    Indexing takes O(log n) for each time.

    >>> posts = zset.SearchIndex({"at": zset.Time()}, [{"at": "2024-05-01T12:00Z"}])
    >>> posts.search("@at>=$since", {"since": np.datetime64("2024-05")}).ids
    [0]
    """

    unit: Literal["us", "ns"] = "us"
    dtype: ClassVar[str] = "int64"  # Of its column.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unit not in ("us", "ns"):
            raise ValueError(f"unit must be 'us' or 'ns', not {self.unit!r}")

    def _ticks(self, value: Any) -> int:
        exact = ticks(value, self.unit)
        if exact.denominator != 1 or not -(2**63) < exact < 2**63:
            raise ValueError(
                f"unit={self.unit!r} cannot hold {value} exactly: too precise, or out of range"
            )
        return int(exact)

    def _times(self, value: Any) -> list[Any]:
        items = as_items(value)
        return [one for one in items if not (type(one) is np.datetime64 and np.isnat(one))]

    def _parse(self, value: Any) -> tuple[int, ...] | None:
        return tuple(map(self._ticks, self._times(value))) or None

    def _from_text(self, text: str) -> Any:
        return from_text(text)


@dataclass(frozen=True)
class Geo(Field):
    """A field of places on the globe, for searches within a radius: `@at:[lon lat 5 km]`.

    Its value is (lon, lat) in degrees or the text "lon,lat", or a list of those. Indexing takes
    O(log n) for each place.

    >>> cities = zset.SearchIndex({"at": zset.Geo()}, [{"at": (2.35, 48.86)}])
    >>> cities.search("@at:[2.29 48.86 5 km]").ids
    [0]
    """

    def _place(self, value: Any) -> tuple[float, float]:
        if type(value) is str:
            value = self._from_text(value)
        if type(value) not in (tuple, list):
            raise TypeError(f"a place must be (lon, lat), not {type(value).__name__}")
        if len(value) == 2:
            lon, lat = value
            if type(lon) is type(lat) is float and -180 <= lon <= 180 and -90 <= lat <= 90:
                return lon, lat
        place: tuple[float, float] = _as_held(GEO_CODEC, value)
        return place

    def _parse(self, value: Any) -> tuple[Any, ...] | None:
        if type(value) in (tuple, list) and all(type(item) in (str, tuple, list) for item in value):
            return tuple(map(self._place, value)) or None
        return (self._place(value),)

    def _from_text(self, text: str) -> Any:
        numbers = text.replace(",", " ").split()
        if len(numbers) != 2:
            raise ValueError(f'expected "lon,lat", not {text!r:.80}')
        return tuple(float(to_number(number)) for number in numbers)


@dataclass(frozen=True)
class Vector(Field):
    """A field of embeddings, for exact nearest-neighbour search: `*=>[KNN 5 @v $query]`.

    Its value is `dims` numbers, or their bytes as float32 or float64. As in Redis, `metric` is "l2"
    for the squared Euclidean distance, "ip" for 1 minus the inner product, or "cosine" for 1 minus
    the cosine. A query takes O(n dims).

    >>> faces = zset.SearchIndex({"v": zset.Vector(2)}, [{"v": [0, 0]}, {"v": [3, 4]}])
    >>> faces.search("*=>[KNN 1 @v $mine]", {"mine": [3, 2]}).scores
    [4.0]
    """

    dims: int
    metric: Literal["l2", "ip", "cosine"] = "l2"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("dims", _patterns.to_count(self.dims, "dims", 1))
        if self.metric not in ("l2", "ip", "cosine"):
            raise ValueError(f"metric must be 'l2', 'ip' or 'cosine', not {self.metric!r}")

    def _vector(self, value: Any) -> NDArray[np.float64]:
        if isinstance(value, (bytes, bytearray)):
            value = self._from_hash(bytes(value))
        vector = _core.exact_floats(value, "the vector")
        if vector.shape != (self.dims,):
            raise ValueError(f"expected {self.dims} numbers, not an array of shape {vector.shape}")
        size = _search.greatest_size(vector)
        if size > _LARGEST:
            raise ValueError(f"the vector holds a number beyond {_LARGEST:g}")
        if self.metric == "cosine" and size < 1 / _LARGEST:
            raise ValueError(
                "a vector of zeros has no cosine: give it a direction, or use another metric"
            )
        return vector

    def _parse(self, value: Any) -> NDArray[np.float64] | None:
        return None if value == [] else self._vector(value)

    def _from_hash(self, value: str | bytes) -> Any:
        data = value.encode() if isinstance(value, str) else value
        if len(data) not in (4 * self.dims, 8 * self.dims):
            raise ValueError(f"{len(data)} bytes are not {self.dims} float32 or float64 numbers")
        return np.frombuffer(data, f"<f{len(data) // self.dims}").tolist()


@dataclass(frozen=True)
class GeoShape(Field):
    """A field with one planar shape for each document: `@area:[CONTAINS $shape]`.

    Its value is WKT or a Shapely geometry, and must be valid. Queries may use WITHIN, CONTAINS,
    INTERSECTS or DISJOINT. Indexing takes O(log n), plus the time to validate the shape.

    >>> parks = zset.SearchIndex({"area": zset.GeoShape()})
    >>> parks["green"] = {"area": "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"}
    >>> parks.search("@area:[CONTAINS $me]", {"me": "POINT (1 2)"}).ids
    ['green']
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        with needing("Shapely", "GeoShape"):
            import shapely  # noqa: F401

    def _parse(self, value: Any) -> Any:
        """A private 2-D copy of the geometry."""
        import shapely

        if not isinstance(value, (str, shapely.Geometry)):
            raise TypeError(f"a shape must be WKT or from Shapely, not {type(value).__name__}")
        if isinstance(value, str) and value.upper().count("COLLECTION") > 32:
            raise ValueError("the WKT has more than 32 collections")  # GEOS would recurse on them.
        with np.errstate(all="ignore"):
            try:
                shape = shapely.from_wkt(value) if isinstance(value, str) else value
                shape = shapely.force_2d(shape)
            except (shapely.errors.ShapelyError, NotImplementedError) as error:
                raise ValueError(f"{value!r:.80} is not the WKT of a shape: {error}") from None
            if not all(abs(edge) <= _LARGEST for edge in shapely.bounds(shape).tolist()):
                raise ValueError(f"the shape is empty, or has a coordinate beyond {_LARGEST:g}")
            if not shapely.is_valid(shape):
                raise ValueError(f"the shape is not valid: {shapely.is_valid_reason(shape)}")
        return shape


KINDS = {kind.__name__: kind for kind in (Text, Tag, Numeric, Time, Geo, Vector, GeoShape)}
