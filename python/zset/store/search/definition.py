"""What FT.CREATE says of an index, with Redis's defaults, which are not a SearchIndex's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zset.store.arguments import at_least, to_float, to_pairs
from zset.store.errors import ResponseError, unsupported
from zset.store.json.places import read_path
from zset.store.search.words import Words, as_name

_STOP_WORDS = """
a an and are as at be but by for if in into is it no not of on or such that the their then there
these they this to was will with
"""
# These only save a server memory or time, and no answer that the Store can give depends on them.
_HINTS = "MAXTEXTFIELDS", "NOHL", "NOFREQS", "NOOFFSETS", "NOFIELDS"
_VECTOR_HINTS = """
INITIAL_CAP BLOCK_SIZE M EF_CONSTRUCTION EF_RUNTIME EPSILON COMPRESSION CONSTRUCTION_WINDOW_SIZE
GRAPH_MAX_DEGREE SEARCH_WINDOW_SIZE TRAINING_THRESHOLD REDUCE
"""
_FLAGS = "SORTABLE", "UNF", "NOINDEX", "INDEXMISSING"
# The options of each type of field.
_OPTIONS = {
    "TEXT": (*_FLAGS, "INDEXEMPTY", "WITHSUFFIXTRIE", "NOSTEM", "WEIGHT", "PHONETIC"),
    "TAG": (*_FLAGS, "INDEXEMPTY", "WITHSUFFIXTRIE", "CASESENSITIVE", "SEPARATOR"),
    "NUMERIC": _FLAGS,
    "GEO": _FLAGS,
    "GEOSHAPE": ("NOINDEX", "INDEXMISSING", "FLAT", "SPHERICAL"),
    "VECTOR": ("INDEXMISSING",),
}
_VECTOR_TYPES = {"FLOAT16": "<f2", "FLOAT32": "<f4", "FLOAT64": "<f8", "INT8": "i1", "UINT8": "u1"}
_VECTOR_TYPES |= {"BFLOAT16": "<u2"}


@dataclass
class Attribute:
    """A field. `identifier` is a hash's field or a JSONPath, and `name` is what queries call it."""

    identifier: str
    name: str
    kind: str
    flags: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # By their names in FT.INFO.

    def vector(self, data: bytes) -> list[float]:
        kind, dims = self.settings["data_type"], self.settings["dim"]
        dtype = np.dtype(_VECTOR_TYPES[kind])
        if len(data) != dims * dtype.itemsize:
            raise ValueError(f"{len(data)} bytes are not {dims} {kind} numbers")
        numbers = np.frombuffer(data, dtype)
        if kind == "BFLOAT16":  # The upper half of a float32.
            numbers = (numbers.astype(np.uint32) << 16).view(np.float32)
        vector: list[float] = numbers.astype(float).tolist()
        return vector


def _vector_settings(words: Words) -> dict[str, Any]:
    """Every algorithm gets the exact answer, so their parameters have nothing to tune."""
    algorithm, listed = words.keyword(), words.several()
    if algorithm not in ("FLAT", "HNSW", "SVS-VAMANA") or len(listed) % 2:
        raise ResponseError("Bad arguments for vector similarity algorithm")
    given = {as_name(name): as_name(x) for name, x in to_pairs([w.upper() for w in listed]).items()}
    kind, dims, metric = (given.pop(name, "") for name in ("TYPE", "DIM", "DISTANCE_METRIC"))
    if kind not in _VECTOR_TYPES or metric not in ("L2", "IP", "COSINE"):
        raise ResponseError(
            "Bad arguments for a vector field: it needs a TYPE and a DISTANCE_METRIC"
        )
    for name in given.keys() - _VECTOR_HINTS.split():
        raise unsupported(f"{name} of a vector field")
    count = at_least(1, dims, "Bad arguments for a vector field: it needs a DIM")
    return {"algorithm": algorithm, "data_type": kind, "dim": count, "distance_metric": metric}


def _attribute(words: Words, on_json: bool) -> Attribute:
    identifier = words.name()
    name = words.name() if words.accept("AS") else identifier
    found = Attribute(identifier, name, words.keyword())
    if found.kind not in _OPTIONS:
        raise ResponseError(f"Invalid field type for field `{name}`")
    if on_json:
        read_path(identifier)
    settings = found.settings
    if found.kind == "TEXT":
        settings["WEIGHT"] = 1.0
    elif found.kind == "TAG":
        settings["SEPARATOR"] = "" if on_json else ","
    elif found.kind == "VECTOR":
        settings |= _vector_settings(words)
    while option := words.accept(*_OPTIONS[found.kind]):
        if option == "WEIGHT":
            settings[option] = to_float(words.take(), "Bad arguments for weight")
        elif option == "SEPARATOR":
            settings[option] = words.name()
            if len(settings[option]) != 1:
                raise ResponseError("Tag separator must be a single character")
        elif option == "PHONETIC":
            raise unsupported(option)
        else:
            found.flags.append(option)
    if found.kind == "GEOSHAPE" and "FLAT" not in found.flags:
        raise unsupported("a SPHERICAL GEOSHAPE (the default; add FLAT for a planar one)")
    return found


class Definition:
    """From the words after the index's name."""

    def __init__(self, given: list[bytes]) -> None:
        self.on_json, self.language, self.skip_initial_scan = False, "english", False
        self.prefixes: tuple[bytes, ...] = (b"",)
        self.stop_words = _STOP_WORDS.split()
        self.hints: list[str] = []
        self.attributes: dict[str, Attribute] = {}
        words = Words(given)
        while words and not words.accept("SCHEMA"):
            self._take_option(words.keyword(), words)
        while words:
            attribute = _attribute(words, self.on_json)
            if self.attributes.setdefault(attribute.name, attribute) is not attribute:
                raise ResponseError(f"Duplicate field in schema - {attribute.name}")
        if not self.attributes:
            raise ResponseError("Fields arguments are missing")

    def _take_option(self, option: str, words: Words) -> None:
        if option == "ON":
            if words.keyword() not in ("HASH", "JSON"):
                raise ResponseError("Invalid rule type: it is neither HASH nor JSON")
            self.on_json = words.option == "JSON"
        elif option == "PREFIX":
            self.prefixes = tuple(words.several()) or (b"",)
        elif option == "LANGUAGE":
            self.language = words.name().lower()
        elif option == "STOPWORDS":
            self.stop_words = [*map(as_name, words.several())]
        elif option == "SKIPINITIALSCAN":
            self.skip_initial_scan = True
        elif option in _HINTS:
            self.hints.append(option)
        elif option != "SCORE":
            raise unsupported(f"FT.CREATE's {option}")
        elif to_float(words.take()) != 1:
            raise unsupported("a SCORE other than 1")
