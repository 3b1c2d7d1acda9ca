"""Finding a command's document, and the places in it that its path matches."""

from __future__ import annotations

from typing import Any

from zset.paths import Path, Place, to_path
from zset.store.arguments import encode
from zset.store.errors import WRONG_TYPE, ResponseError
from zset.store.json.document import Document
from zset.store.keyspace import Keyspace


def open_document(db: Keyspace, key: bytes) -> Document | None:
    document = db.values.get(key)
    if document is None or type(document) is Document:
        return document
    raise ResponseError(WRONG_TYPE)


def read_path(word: Any) -> tuple[str, Path]:
    try:
        text = word if type(word) is str and word.isascii() else encode(word).decode()
        return text, to_path(text)
    except ValueError as error:
        raise ResponseError(str(error)) from None


def find(document: Document, path: Path) -> list[Place]:
    try:
        return path.places(document.holder)
    except ValueError as error:
        raise ResponseError(str(error)) from None


def distinct(places: list[Place]) -> list[Place]:
    return places if len(places) < 2 else [*{place.trail: place for place in places}.values()]


def outermost(places: list[Place]) -> list[Place]:
    """The places that lie within no other of the places, once each."""
    trails = {place.trail for place in places}
    return [
        place
        for place in distinct(places)
        if trails.isdisjoint(place.trail[:depth] for depth in range(len(place.trail)))
    ]


def no_such_path(text: str) -> ResponseError:
    return ResponseError(f"Path '{text}' does not exist")
