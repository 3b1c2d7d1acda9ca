import copy
import math
import pickle
import random
import unicodedata
from collections import Counter

import numpy as np
import pytest

import zset
from zset.interfaces.folding import fold


def texts(words, prefix, **options):
    return [text for text, _ in words.complete(prefix, **options)]


def holding(*terms, **options):
    words = zset.Autocomplete(**options)
    words.update(terms)
    return words


def tails(text):
    return [text[at:] for at in range(len(text)) if at == 0 or text[at - 1] == " " != text[at]]


@pytest.mark.parametrize("max_terms", [None, 10_000])
def test_against_a_dict(blocks, max_terms):
    rng = random.Random(max_terms)
    words, model = zset.Autocomplete(max_terms, normalize=str), Counter()

    def term():
        return rng.choice(["", "", "shared: "]) + "".join(
            rng.choices("ab \0é", k=rng.randint(1, 5))
        )

    for step in range(700):
        text, weight, action = term(), rng.choice([0, 1, 1, 2.5, rng.randrange(99)]), rng.random()
        if action < 0.35:
            words.add(text, weight)
            model[text] += weight
        elif action < 0.45:
            words[text] = model[text] = weight
        elif action < 0.55:
            batch = {term(): rng.randrange(9) for _ in range(rng.choice([3, 60]))}
            words.update(batch)
            model.update(batch)
        elif action < 0.57:
            words.decay(0.5)
            model = Counter({text: weight / 2 for text, weight in model.items()})
        else:
            for doomed in [text, *rng.sample(list(model), min(len(model), 1 + step // 60))]:
                assert words.remove(doomed) == (model.pop(doomed, None) is not None)
        words._terms._check()
        prefix, limit = term()[: rng.randrange(11)], rng.choice([0, 1, 10, None])
        ranked = sorted(model.items(), key=lambda item: (-item[1], item[0]))
        expected = [item for item in ranked if item[0].startswith(prefix)]
        assert words.complete(prefix, limit) == expected[:limit]
        if step > 50 and prefix:
            matched = sorted(
                (-weight, min(found), text)
                for text, weight in ranked
                if prefix in text and (found := [t for t in tails(text) if t.startswith(prefix)])
            )
            expected = [(text, -weight) for weight, _, text in matched]
            assert words.complete(prefix, limit, inner_words=True) == expected[:limit]
    assert list(words.items()) == sorted(model.items())


@pytest.mark.parametrize(
    ("term", "prefix"),
    [
        ("Crème", "crem"),
        (unicodedata.normalize("NFD", "Crème"), "crem"),
        ("İzmir", "izm"),
        ("Diyarbakır", "DIYARBAKIR"),
        ("Straße", "strass"),
        ("Łódź", "lodz"),
        ("Tromsø", "tromso"),
        ("Đà Nẵng", "da nan"),
        ("Ħamrun", "ham"),
        ("Gəncə", "gence"),
        ("Ærø", "aero"),
        ("Αθήνα", "ΑΘΗΝ"),
        ("Κόσμος", "ΚΟΣ"),
        ("Орёл", "орел"),
        ("ＴＯＫＹＯ", "tok"),
        ("ｶﾞｲﾄﾞ", "ガイ"),
        ("京都市", "京"),
        ("바나나", "바난"),
        ("바나나", "ㅂ"),
        ("달걀", "닭"),
        ("과자", "고"),
        ("싫어", "실"),
        ("हिन्दी", "हि"),
        ("น้ำตก", "น้"),
        ("Hawaiʻi", "hawaii"),
        ("L´Aquila", "laq"),
        ("Saint-Denis", "  saint   d"),
        ("Halle (Saale)", "Halle (Saale)"),
        ("co\u00adoperate", "coop"),
        ("!!!", "!"),
        ("🍌 split", "🍌"),
        ("\udc80\0x", "\udc80\0"),
    ],
)
def test_a_prefix_finds_its_term(term, prefix):
    assert texts(holding(term, "other"), prefix) == [term]


def test_other_scripts_keep_their_marks():
    terms = ["कल", "काल", "कुल", "ป่า", "ป้า", "ปา", "かき", "がき", "각가", "가까"]
    assert sorted(holding(*terms)) == sorted(terms)
    assert [fold(term) for term in terms] == terms
    assert texts(holding(*terms), "か") == ["かき"]


@pytest.mark.parametrize(
    "terms",
    [
        ["C", "C#", "C++"],
        ["ban", "bàn", "bán", "bạn"],
        ["Wi-Fi", "Wi Fi", "wi_fi", "wi, fi"],
        ["x2", "x²", "x.2"],
        ["かめ", "カメ"],
        ["علم", "عَلَم", "عِلْم"],
    ],
)
def test_look_alikes_are_terms_of_their_own_and_the_one_typed_comes_first(terms):
    for order in terms, terms[::-1]:
        words = holding(*zip(order, range(9)))
        assert dict(words) == dict(zip(order, range(9)))
        for term in terms:
            assert texts(words, term)[0] == texts(words, term, limit=1, inner_words=True)[0] == term
        assert sorted(texts(words, terms[0])) == sorted(terms)
        del words[terms[0]]
        assert [term in words for term in terms] == [term != terms[0] for term in terms]
        words._terms._check()


def test_case_spacing_and_form_make_one_term():
    words = holding("Bạn  Bè", " BẠN\tBÈ\u00a0", unicodedata.normalize("NFD", "bạn bè"), "Ｂạn bè")
    assert (dict(words), "ban be" in words) == ({"Bạn  Bè": 4}, False)


def test_the_marks_that_are_typed_rank_first():
    words = holding(
        ("bàn ghế", 9), ("bạn bè", 1), ("bạc", 2), ("các bạn", 3), ("ba", 4), "$5", ("5", 2)
    )
    assert texts(words, "bạ") == ["bạc", "bạn bè", "bàn ghế", "ba"]
    assert texts(words, "bạn", inner_words=True) == ["các bạn", "bạn bè", "bàn ghế"]
    assert texts(words, "ba") == ["bàn ghế", "ba", "bạc", "bạn bè"]
    assert texts(words, "$", limit=2) == ["$5", "bàn ghế"]


def test_compounds_are_found_parted_or_joined():
    long = "x" * 70
    words = holding(("Wi-Fi router", 2), ("WiFi", 3), "wife", "New Wi-Fi", "Pat O'Quill", "東京都")
    words.update(["C# developer", "a+b", "1.5 l", "15 l", f"a {long}-y z"])
    for _ in range(2):  # The lists are built, and then kept up.
        assert texts(words, "wif") == ["WiFi", "Wi-Fi router", "wife"]
        assert texts(words, "wif", limit=2) == ["WiFi", "Wi-Fi router"]
        assert texts(words, "wifi r") == texts(words, "wi fi") == ["Wi-Fi router"]
        assert texts(words, "wifi", inner_words=True) == ["WiFi", "Wi-Fi router", "New Wi-Fi"]
        for prefix, term in ("quill", "Pat O'Quill"), ("oqu", "Pat O'Quill"), ("京都", "東京都"):
            assert texts(words, prefix, inner_words=True) == [term]
        assert texts(words, f"a {long}y z") == texts(words, f"{long}y", inner_words=True) != []
        assert texts(words, f"a {long}z") == []
        assert (texts(words, "c dev"), texts(words, "a+")[0]) == (["C# developer"], "a+b")
        assert (texts(words, "1.5"), texts(words, "1.")[0]) == (["1.5 l"], "1.5 l")
        items = list(words.items())
        for text, _ in items:
            del words[text]
        words.update(dict.fromkeys(dict(items), 7))
        words.update([(text, 2 * weight) for text, weight in items], replace=True)
        words.decay(0.5)
        words._terms._check()


def test_update_can_replace():
    words = holding(("a", 1e308), ("b", 2))
    words.update(
        [("A", 5), ("c", 1), ("a", 1e308), *((f"t{n}", 0) for n in range(99))], replace=True
    )
    assert words.complete("", 3) == [("a", 1e308), ("b", 2), ("c", 1)]
    with pytest.raises(TypeError, match="replace"):
        words.update(replace=3)


def test_fold_needs_no_assigning_after_load(tmp_path):
    holding("Banana", "Ba'nana", "New York", normalize=zset.fold).save(tmp_path / "words")
    words = zset.load(tmp_path / "words")
    assert (words.normalize, words.complete("bá")) == (zset.fold, [("Banana", 2)])
    assert texts(pickle.loads(pickle.dumps(words)), "york ", inner_words=True) == ["New York"]


def test_fold_can_take_another_function_s_place_after_load(tmp_path):
    holding("Wi-Fi", "wi fi", "東京都", normalize=str.lower).save(tmp_path / "words")
    words = zset.load(tmp_path / "words")
    words.normalize = zset.fold
    assert (list(words.values()), texts(words, "京", inner_words=True)) == ([2, 1], ["東京都"])


def test_under_fold_spellings_are_one_term_shown_as_first_added():
    words = holding("Banana", "BANANA", ("Ba'nana", 2), normalize=zset.fold)
    words.add(np.str_(" bánana "))
    assert words.complete("") == [("Banana", 5)]
    assert (words["banana"], "BANANA" in words, 7 in words) == (5, True, False)
    assert (words.setdefault("banana", 9), words.setdefault("Kiwi", 2)) == (5, 2)
    assert (words.pop("KIWI"), words.popitem(), words.get("kiwi")) == (2, ("Banana", 5), None)
    with pytest.raises(KeyError, match="kiwi"):
        del words["kiwi"]


def test_punctuation_counts_only_for_terms_that_are_nothing_else():
    words = holding("!!!", ("'s-Hertogenbosch", 2))
    assert texts(words, "!") == ["!!!"]
    assert texts(words, "'") == texts(words, " ") == ["'s-Hertogenbosch", "!!!"]


def test_words():
    words = holding(("New York", 8), ("Newark", 3), ("York", 2), "Walla Walla", "Stoke-on-Trent")
    assert texts(words, "york") == ["York"]
    assert texts(words, "york", inner_words=True) == ["New York", "York"]
    assert texts(words, "new ") == ["New York"]
    assert texts(words, "wal", inner_words=True) == ["Walla Walla"]
    assert texts(words, "on tr", inner_words=True) == ["Stoke-on-Trent"]
    assert texts(words, "ork", inner_words=True) == []


def test_long_terms_match_exactly_in_linear_memory():
    stem = "word " * 2000
    words = holding(f"a {stem}x", f"b {stem}y")
    assert texts(words, f"{stem}y", inner_words=True) == [f"b {stem}y"]
    assert words.nbytes < 100 * len(stem)


def test_wear_against_subtracting_from_every_term(blocks):
    rng = random.Random(1)
    words, left, weights = zset.Autocomplete(30), {}, Counter()
    for _ in range(3000):
        text, weight = f"t{int(rng.paretovariate(0.4)) % 500:03}", rng.randint(1, 3)
        words.add(text, weight)
        left[text] = left.get(text, 0) + weight
        weights[text] += weight
        if len(left) > 30:
            gone = min(left, key=lambda other: (left[other], other == text, other))
            worn = left.pop(gone)
            left = {other: rest - worn for other, rest in left.items()}
            del weights[gone]
        assert dict(words.complete("t", None, inner_words=True)) == weights
    words._terms._check()


def test_a_newly_popular_term_gets_in_among_noise():
    words = zset.Autocomplete(max_terms=20)
    words.update({"giant": 1e6} | {f"old {number}": 30 for number in range(19)})
    for number in range(5000):
        words.add("new" if number % 10 == 0 else f"typo {number}")
        assert len(words) == 20
    assert texts(words, "", limit=2) == ["giant", "new"]
    assert words.complete("old") == []


def test_a_batch_over_max_terms_keeps_the_heaviest():
    words = holding(*[(f"t{number}", number) for number in range(500)], max_terms=3)
    assert texts(words, "") == ["t499", "t498", "t497"]


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "row 1: NaN", lambda words: words.update({"b": 1, "c": math.nan})),
        (TypeError, "row 1", lambda words: words.update({"b": 1, b"c": 1})),
        (ValueError, "overflow", lambda words: words.update({"b": 1, "a": 1e308})),
        (TypeError, "use add", lambda words: words.update("abc")),
        (ValueError, "negative", lambda words: words.add("a", -1)),
        (ValueError, "infinite", lambda words: words.add("b", math.inf)),
        (ValueError, "exactly", lambda words: words.add("b", 2**53 + 1)),
        (TypeError, "a number", lambda words: words.add("b", "1")),
        (ValueError, "empty", lambda words: words.add("  ")),
        (ValueError, "0 to 1", lambda words: words.decay(2)),
        (TypeError, "prefix", lambda words: words.complete(None)),
        (ValueError, "16,384", lambda words: words.complete("a" * 16_385, inner_words=True)),
        (ValueError, "limit", lambda words: words.complete("a", -1)),
        (ValueError, "max_terms", lambda words: zset.Autocomplete(0)),
        (TypeError, "returns", lambda words: zset.Autocomplete(normalize=len).add("a")),
    ],
)
def test_bad_input_changes_nothing(error, message, call):
    words = holding(("a", 1e308))
    before = words.nbytes
    with pytest.raises(error, match=message):
        call(words)
    assert (dict(words), words.nbytes) == ({"a": 1e308}, before)


def test_a_file_asks_for_its_normalize_function(tmp_path):
    words = holding("Ab", "ab", "A-b", normalize=str.lower)
    for twin in pickle.loads(pickle.dumps(words)), copy.copy(words), copy.deepcopy(words):
        assert twin.complete("A-") == [("A-b", 1)]
    words.save(tmp_path / "words")
    zset.load(tmp_path / "words").save(tmp_path / "again")
    loaded = zset.load(tmp_path / "again")
    with pytest.raises(ValueError, match=r"normalize=str\.lower"):
        loaded.complete("a")
    loaded.normalize = str.lower
    assert loaded.complete("A") == [("Ab", 2), ("A-b", 1)]
    with pytest.raises(AttributeError):
        loaded.normalize = str.upper


def test_a_copy_goes_on_wearing_alike():
    words = zset.Autocomplete(5)
    stream = [f"t{number * number % 23}" for number in range(200)]
    for text in stream[:100]:
        words.add(text)
    twin = words.copy()
    for text in stream[100:]:
        words.add(text)
        twin.add(text)
        assert twin == words
