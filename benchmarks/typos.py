"""Completion and search with one typo, against tantivy. The names are from GeoNames (CC BY 4.0).

A typo adds, drops or changes a letter, or swaps two. tantivy's queries are built beforehand, and it
fetches no document.
"""

from __future__ import annotations

import random
from string import ascii_lowercase

import tantivy
from tantivy import Query

import zset
from datasets import cities
from document_search import SHORT, asks, build_tantivy, build_zset, built
from harness import Entrant, Race, Rows

NAMES, QUERIES = 112_000, 500


def mistyped(text: str, rng: random.Random) -> str:
    at, letter = rng.randrange(len(text) - 1), rng.choice(ascii_lowercase)
    change, size = rng.choice([("", 1), (letter, 1), (letter, 0), (text[at + 1] + text[at], 2)])
    return text[:at] + change + text[at + size :]


def completion() -> Race:
    """The first 5 to 8 letters of a name, mistyped. tantivy is given names that are folded already.

    Names with a hyphen are left out, as zset would also find those with their parts joined. tantivy
    ranks by population alone, and zset puts the fewest typos first. So what must agree is
    the populations of all the matches, which is checked apart from the timing.
    """
    rng, words = random.Random(0), zset.Autocomplete(normalize=zset.fold)
    for city in rng.sample(cities(), len(cities())):
        if len(words) < NAMES and "-" not in city["name"]:
            words.add(city["name"], city["population"])
    keys = {zset.fold(text): int(weight) for text, weight in words.items()}
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("key", tokenizer_name="raw", index_option="basic")
    schema.add_integer_field("people", fast=True)
    index = tantivy.Index(schema.build())
    writer = index.writer(heap_size=500_000_000, num_threads=1)
    for key, weight in keys.items():
        writer.add_document(tantivy.Document(key=key + " ", people=weight))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()

    starts = [key[: rng.randint(5, 8)] for key in rng.sample([*keys], 4 * QUERIES)]
    typed = [mistyped(start, rng) for start in starts if start.isascii() and start.isalpha()]
    typed = [text for text in typed if len(text) >= 4][:QUERIES]
    queries = [Query.fuzzy_term_query(index.schema, "key", text, 1, True, True) for text in typed]
    search = index.searcher().search
    ours = Entrant(
        lambda: [words.complete(text, typos=1) for text in typed],
        lambda _: [sorted(w for _, w in words.complete(text, None, typos=1)) for text in typed],
    )
    theirs = Entrant(
        lambda: [search(query, 10, False, "people") for query in queries],
        lambda _: [sorted(w for w, _ in search(q, NAMES, False, "people").hits) for q in queries],
    )
    return Race(5, len(typed), ours, {"tantivy": theirs})


def searching() -> Race:
    """Each counts its matches and gives ten. zset ranks them by BM25, and tantivy scores none."""
    rng, index = random.Random(0), built(build_tantivy, SHORT)
    typed = [mistyped(ask.word, rng) for ask in asks(SHORT)]
    queries = [Query.fuzzy_term_query(index.schema, "body", word, 1, True) for word in typed]
    search, peer_search = built(build_zset, SHORT).search, index.searcher().search
    ours = Entrant(lambda: [search(word, typos=1).total for word in typed])
    theirs = Entrant(lambda: [peer_search(query, 10).count for query in queries])
    return Race(2, len(typed), ours, {"tantivy": theirs})


def rows() -> Rows:
    yield "Autocomplete: top 10, one typo", completion
    yield "Search: one word, one typo", searching
