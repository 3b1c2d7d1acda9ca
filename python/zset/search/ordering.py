"""The first of a query's matches by several keys."""

from __future__ import annotations

from collections.abc import Container, Iterable

import numpy as np

from zset._search import DocSet
from zset.search.columns.base import Array, argsort
from zset.search.corpus import Corpus, comparable

Key = tuple[str, bool]  # A name, and whether the greatest come first.


def to_keys(sort_by: str | Iterable[str], descending: bool, names: Container[str]) -> list[Key]:
    """A leading minus reverses a key's order, unless one of `names` really starts with it."""
    keys = []
    for name in (
        sort_by if isinstance(sort_by, Iterable) and not isinstance(sort_by, str) else [sort_by]
    ):
        if not isinstance(name, str):
            raise TypeError(f"sort_by takes a field's name, not {type(name).__name__}")
        turned = name.startswith("-") and name not in names
        keys.append((str.__str__(name)[turned:], turned != bool(descending)))
    return keys


def first_by(
    corpus: Corpus,
    keys: list[Key],
    found: DocSet,
    count: int,
    distance_name: str | None,
    distances: dict[int, float],
) -> list[int]:
    """Documents that lack a key come after those that have it, and ties go by number."""
    columns = [
        None if name == distance_name else comparable(corpus.columns, name, "sort_by")
        for name, _ in keys
    ]
    if not count:
        return []
    docs = found.to_array()
    ranks: list[Array] = []  # Two for each key, by position in `docs`: whether it lacks, its value.
    for column, (_, descending) in zip(columns, keys):
        if column is None:
            having = docs
            values: Array = np.array([distances[doc] for doc in docs.tolist()])
        else:
            having = (DocSet.of(docs) & column.present).to_array()
            values = column.ranks(having)
        if descending:
            values = -values if values.dtype.kind == "f" else ~values
        rows = docs.searchsorted(having)
        lacks, rank = np.ones(len(docs), bool), np.zeros(len(docs), values.dtype)
        lacks[rows], rank[rows] = False, values
        if not ranks and count < len(values):  # The later keys only matter up to the page's end.
            near = ~lacks & (rank <= np.partition(values, count - 1)[count - 1])
            docs, lacks, rank = docs[near], lacks[near], rank[near]
        ranks += lacks, rank
    order = np.arange(len(docs))
    for rank in reversed(ranks):
        order = order[argsort(rank[order], True)]
    return [*docs[order[:count]].tolist()]
