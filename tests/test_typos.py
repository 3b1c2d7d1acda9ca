"""Completion with typos, against a ranking of every term."""

import random

import pytest

import zset
from spelling import LANGUAGES, distances, mistyped, names_in, prefix_distance
from zset import _patterns
from zset.interfaces.letters import keystrokes

LETTERS = "abc é京🍌\udc80"


def some_text(chance, longest=7):
    stem = chance.choice(["", "", "aaaaaaaab"])
    return stem + "".join(
        chance.choices(LETTERS, [9, 9, 9, 2, 2, 1, 1, 1], k=chance.randint(1, longest))
    )


def test_against_every_term(blocks):
    chance = random.Random(0)
    model = {some_text(chance): chance.choice([1, 2, chance.randrange(99)]) for _ in range(500)}
    words = zset.Autocomplete(normalize=str)
    words.update(model)
    for _ in range(60):
        typed = some_text(chance, 5)
        ranked = sorted((prefix_distance(typed, text), -w, text) for text, w in model.items())
        for typos in 1, 2:
            expected = [(text, -weight) for distance, weight, text in ranked if distance <= typos]
            for limit in 1, 10, None:
                assert words.complete(typed, limit, typos=typos) == expected[:limit]
        del words[gone := chance.choice(list(model))], model[gone]


def test_inner_words_against_every_word(blocks):
    chance = random.Random(1)
    texts = sorted({" ".join(some_text(chance, 9).split()) or "a" for _ in range(200)})
    words = zset.Autocomplete(normalize=str)
    words.update(zip(texts, range(len(texts))))
    for _ in range(25):
        typed, ranked = some_text(chance, 4), []
        for weight, text in enumerate(texts):
            tails = [text.split(" ", n)[-1] for n in range(text.count(" ") + 1)]
            ranked.append((min(prefix_distance(typed, tail) for tail in tails), -weight, text))
        expected = [(text, -weight) for distance, weight, text in sorted(ranked) if distance <= 2]
        assert words.complete(typed, None, True, 2) == expected
        assert words.complete(typed, 7, True, 2) == expected[:7]


def test_whole_words_against_every_word(blocks):
    chance = random.Random(2)
    members = sorted({some_text(chance) for _ in range(400)})
    held = zset.SortedSet(dict.fromkeys([*members, "\1a", ""], 0))
    for _ in range(40):
        typed = some_text(chance, 5)
        apart = [distances(typed, member)[-1] for member in members]
        for typos in 1, 2, 3:
            expected = [member for member, distance in zip(members, apart) if distance <= typos]
            assert _patterns.near_members(held, typed, typos, False) == expected


@pytest.mark.parametrize("language", LANGUAGES)
def test_real_names(language):
    """Typos are counted in the forgiving key, and those of Korean in keystrokes."""
    chance, words = random.Random(language), zset.Autocomplete(normalize=zset.fold)
    names = names_in(language)
    words.update((name, chance.random()) for name in names)
    keys = {text: keystrokes(zset.fold(text)) + " " for text in words}
    for name in chance.sample(names, 8):
        typed = zset.fold(mistyped(name[:7], "".join(names), chance) + chance.choice(name)) or "x"
        key, exact = keystrokes(typed), words.complete(typed, None)
        ranked = sorted((prefix_distance(key, keys[text]), -words[text], text) for text in words)
        near = [(text, -weight) for distance, weight, text in ranked if distance <= 2]
        assert words.complete(typed, None, typos=2) == exact + [x for x in near if x not in exact]


def test_auto_goes_by_length():
    words = zset.Autocomplete()
    words.update({"Berlin": 3, "Bern": 5, "Amsterdam": 1, "10115": 1})

    def texts(prefix):
        return [text for text, _ in words.complete(prefix, typos="auto")]

    assert (texts("ebr"), texts("ebrl"), texts("berl")) == ([], ["Berlin"], ["Berlin", "Bern"])
    assert (texts("amstrdm"), texts("amstredm"), texts("10116")) == ([], ["Amsterdam"], [])


def test_a_long_text_is_matched_without_typos():
    words = zset.Autocomplete()
    words.add(text := "x " + "é" * 5 + "д" * 200)
    assert words.complete("y" + text[1:60], typos=1) == [(text, 1)]
    assert words.complete("y" + text[1:60], inner_words=True, typos=1) == [(text, 1)]
    assert words.complete("y" + text[1:61], typos=1) == []
    assert words.complete(text, typos=2) == [(text, 1)]


@pytest.mark.parametrize("typos", [3, -1, "many", 1.5, None])
def test_other_numbers_of_typos_are_refused(typos):
    for call in zset.Autocomplete().complete, zset.SearchIndex({}).search:
        with pytest.raises((TypeError, ValueError), match="typos"):
            call("a", typos=typos)
