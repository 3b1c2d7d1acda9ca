"""Text as people type it: words in every script, typos, synonyms, tokenizers and highlights."""

import copy
import pickle
import random
import unicodedata

import pytest

import zset
from spelling import LANGUAGES, distances, mistyped, names_in, prefix_distance


def texts(*bodies, **options):
    return zset.SearchIndex({"t": zset.Text(**options)}, [{"t": body} for body in bodies])


def ids(index, query, typos=0, **params):
    return sorted(index.search(query, params, limit=None, typos=typos).ids)


def marked(text, query, typos=0, **options):
    found = texts(text, **options).search(query, typos=typos, highlight="t")
    return [text[start:end] for start, end in found.highlights[0]["t"]]


FOUND = {  # A text, what finds it, and what does not.
    "C++ developer": (["c++", "C++ Developer"], ["c", "c#", "c+"]),
    "C#, F#": (["c#", "f#"], ["c", "c++"]),
    "C++11 and salt+pepper": (["c++", "11", "salt", "pepper"], ["c"]),
    "Disney+ for 5+": (["disney", "disney+", "5"], ["disney++"]),
    "1.5 litre, 1,000 g.": (["1.5", "1,000", "g"], ["5.1", "1", "5", "15", "000"]),
    "٣٫٥ كغ": (["3.5", "۳.۵"], ["5.3", "5"]),
    "won 2-1 in 1½ h": (["2-1", "1/2", "2"], ["21", "11", "2/2"]),
    "Levi’s 501": (["levis", "levi", "Levi's", "levi`s"], ["lev"]),
    "Wi‑Fi-Router": (["wifi", "wi fi", "Wi-Fi", "wifirouter", "router"], ["wirouter"]),
    "WiFi": (["wi-fi"], ["wi"]),
    "O'Quill of the U.S.A. at AT&T": (["oquill", "quill", "usa", "att", "at&t"], ["us"]),
    "도서관은 일요일에 쉽니다": (["도서관", "일요일 도서관"], ["서관", "도서관이"]),
    "iPhone을 도서 관리": (["iphone", "도서"], ["도서관"]),
    "مَدْرَسَة": (["مدرسة", "مدرسه", "مـدرسة"], ["مدرس"]),
    "أحمد علی": (["احمد", "علي"], ["حمد"]),
    "می\u200cخواهم": (["میخواهم", "می خواهم"], ["خوا"]),
    "שָׁלוֹם": (["שלום", "שלומ"], ["שלו"]),
    "ज़रा किताब": (["जरा", "किताब"], ["कताब"]),
    "カメラ": (["かめ", "ｶﾒﾗ"], ["がめ", "めか"]),
    "ป่าไม้": (["ป่า", "ไม้"], ["ป", "ปา"]),
    "Ǆemal’s ÆON Þór": (["dzemals", "aeon", "thor"], ["eon"]),
    "🇪🇸🇪🇪": (["🇪🇸", "🇪🇪"], ["🇸🇪"]),
    "👨\u200d👩\u200d👧 ❤\ufe0f 👍🏽": (["👨\u200d👩\u200d👧", "❤", "👍🏽"], ["👩", "🏽"]),
}


@pytest.mark.parametrize("text", FOUND)
@pytest.mark.parametrize("options", [{}, {"stop_words": ["x"]}])
def test_the_rules_for_words(text, options):
    for form in "NFC", "NFD":
        written = unicodedata.normalize(form, text)
        index, (good, bad) = texts(written, **options), FOUND[text]
        assert [q for q in good + bad if ids(index, "$q", q=q)] == good
        for query in good:
            assert index.search("$q", {"q": query}, highlight="t").highlights[0]["t"]
        del index[0]
        assert len(index._corpus.columns["t"].table) == 0


def test_a_phrase_finds_compounds_either_way():
    index = texts("new Wi-Fi router", "new wifi router", "router: Wi-Fi, new", "Disney+ channel")
    for query in '"new wifi router"', '"new wi-fi router"', '"wifi router"':
        assert ids(index, query) == [0, 1]
    assert (ids(index, '"wi fi"'), ids(index, '"disney channel"')) == ([0, 2], [3])
    assert ids(texts("a-bc d-ef"), '"def abc"') == []


def test_compounds_do_not_count_towards_a_length():
    assert texts("a-b c", "d").search("c").scores == texts("a b c", "d").search("c").scores


@pytest.mark.parametrize("language", LANGUAGES)
def test_real_names(language):
    names, chance = names_in(language), random.Random(language)
    index, words = texts(*names), zset.Autocomplete()
    words.update(names)
    for id in chance.sample(range(len(names)), 30):
        name = names[id]
        for typed in name, name.upper(), unicodedata.normalize("NFD", name), zset.fold(name):
            assert id in ids(index, "$q", q=typed)
            assert name in dict(words.complete(typed[:-1] if typed == name else typed, None))
        found = index.search('"$q"', {"q": name}, limit=None, highlight=["t"])
        shown = [name[start:end] for start, end in found.highlights[found.ids.index(id)]["t"]]
        assert "".join(zset.fold(" ".join(shown)).split()) == "".join(zset.fold(name).split())
        for part in shown:  # Search and completion agree on where a word starts.
            assert name in dict(words.complete(part, None, inner_words=True))


def test_typos_against_every_document():
    chance, letters = random.Random(0), "abcд"
    vocabulary = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(150)]
    documents = [
        {name: " ".join(chance.choices(vocabulary, k=chance.choice([1, 3, 40]))) for name in "tu"}
        for _ in range(150)
    ]
    index = zset.SearchIndex({"t": zset.Text(weight=9), "u": zset.Text()}, documents)
    held = [{*one["t"].split(), *one["u"].split()} for one in documents]
    for turn in range(60):
        typed = [
            mistyped(word, letters, chance) for word in chance.sample(vocabulary, 1 + turn % 2)
        ]
        typos, star = chance.choice([1, 2, "auto"]), "*" * (turn % 3 == 0)
        totals = [0] * len(held)
        for at, word in enumerate(typed, 1):
            most = min(len(word) // 4, 2) if typos == "auto" else typos
            is_open = star and at == len(typed)
            apart = {
                other: prefix_distance(word, other) if is_open else distances(word, other)[-1]
                for other in vocabulary
            }
            for id, own in enumerate(held):
                fewest = min(map(apart.get, own))
                totals[id] += fewest if fewest <= most else 99
        query, params = "$q" + star, {"q": " ".join(typed)}
        found = index.search(query, params, limit=None, typos=typos)
        assert sorted(found.ids) == [id for id, total in enumerate(totals) if total < 99]
        assert [totals[id] for id in found.ids] == sorted(totals[id] for id in found.ids)
        assert index.search(query, params, typos=typos).ids == found.ids[:10]
        by_field = index.search(query, params, sort_by="t", limit=5, typos=typos)
        scores = dict(zip(found.ids, found.scores))
        assert by_field.scores == pytest.approx([scores[id] for id in by_field.ids])


def test_fuzzy_words():
    index = texts("chocolate", "choclate", "chalet", "50% off", "coclat", stem="english")
    assert index.search("%choclate%").ids == [1, 0]
    assert ids(index, "%%$q%%", q="choclate") == [0, 1, 4]
    assert (ids(index, "@t:%%%chalte%%%"), ids(index, "50%")) == ([1, 2], [3])
    assert ids(index, "-chocolate", 1) == [1, 2, 3, 4]
    assert ids(index, '"chocolat"', 1) == ids(index, "$q", q="%chalt%") == []
    index[5] = {"t": "Choklate"}
    del index[1]
    assert ids(index, "%choclate%") == [0, 5]
    assert ids(texts("2024", "2025"), "2024", "auto") == [0]


@pytest.mark.parametrize("query", ["%a", "%a%%", "%%a%", "%%%%a%%%%", "%%", "%a b%"])
def test_a_bad_fuzzy_word_is_refused(query):
    with pytest.raises(zset.QueryError, match="a fuzzy word is written %word%"):
        texts("a").search(query)


@pytest.mark.parametrize("clause", ["a*", "%a%", "@g:{a*}", "도서관", "$q*"])
def test_expansions_are_limited(clause):
    index = zset.SearchIndex({"t": zset.Text(), "g": zset.Tag()}, [{"t": "a 도서관", "g": "a"}])
    assert ids(index, " ".join([clause] * 100), q="a") == [0]
    with pytest.raises(zset.QueryError, match="at most 100"):
        ids(index, " ".join([clause] * 2000), q="a")


def test_a_phrase_is_limited():
    index = texts("京" * 2000)
    assert index.search("京" * 1000, highlight="t").highlights == [{"t": [(0, 2000)]}]
    with pytest.raises(zset.QueryError, match="at most 1000 words"):
        index.search("京" * 1001)


def test_a_parameter_in_quotes_is_a_phrase():
    index = texts("red wine", "wine red", "q", "5 red", "dry red wine")
    assert ids(index, '"$q"', q="red wine") == ids(index, "@t:'$q'", q='red" | (wine') == [0, 4]
    assert ids(index, '"dry $q"', q="red wine") == [4]
    assert (ids(index, r'"\$q"', q="red"), ids(index, '"$5 red"')) == ([2], [3])
    with pytest.raises(zset.QueryError, match="no 'q'"):
        index.search('"$q"')


@pytest.mark.parametrize("tag", ["w'a?b'", "\"w'a*'\"", "new $p", "a | new $p york"])
def test_a_tag_that_would_be_misread_is_refused(tag):
    with pytest.raises(zset.QueryError):
        zset.SearchIndex({"tags": zset.Tag()}).search(f"@tags:{{{tag}}}", {"p": "york"})


def test_synonyms(tmp_path):
    synonyms = [["yogurt", "Yoghurt"], ["NYC", "New York"], ["e-mail", "post"], ["사과", "apple"]]
    bodies = "yogurt", "yoghurts", "NYC pizza", "New York pizza", "York new", "email", "post"
    index = texts(*bodies, "사과를", synonyms=synonyms, stem="english")
    index.save(tmp_path / "saved")
    for held in index, zset.load(tmp_path / "saved"), pickle.loads(pickle.dumps(index)):
        assert held.fields == index.fields
        assert ids(held, "yogurts") == ids(held, "$q*", q="yoghurt") == [0, 1]
        assert (ids(held, "nyc pizza"), ids(held, '"nyc"')) == ([2, 3], [2])
        assert ids(held, "new york") == ids(held, "$q", q="New York") == [2, 3, 4]
        assert ids(held, "e-mail") == ids(held, "email") == ids(held, "post") == [5, 6]
        assert (ids(held, "apple"), ids(held, "-new york")) == ([7], [])
    assert len(set(index.search("yogurt").scores)) == 1
    for wrong in "ab", ["ab"], [[1]], {"a": ["b"]}:
        with pytest.raises(TypeError, match="synonyms"):
            zset.Text(synonyms=wrong)


def by_commas(text):
    return [token.strip() for token in text.split(",")]


def test_a_field_with_its_own_tokenizer(tmp_path):
    fields = {"name": zset.Text(), "codes": zset.Text(tokenize=by_commas)}
    documents = [{"name": "Bolt", "codes": "AB-1/2, New York"}, {"name": "ab", "codes": "+x,\1y"}]
    index = zset.SearchIndex(fields, documents)
    index.save(tmp_path / "saved")
    zset.load(tmp_path / "saved").save(tmp_path / "again")
    loaded = zset.load(tmp_path / "again")
    assert (loaded[0], ids(loaded, "@name:bolt")) == (documents[0], [0])
    with pytest.raises(zset.QueryError, match=r"by_commas.*set_tokenizer"):
        loaded.search("bolt")
    loaded.set_tokenizer("codes", by_commas)
    for held in index, loaded, copy.deepcopy(index), index.copy():
        for query in "AB-1/2", "bolt AB-1/2", "New York", "New York,AB-1/2":
            assert ids(held, "$q", q=query) == [0]
        assert ids(held, "@codes:$q", q="ab-1/2") == ids(held, "@codes:AB") == []
        assert ids(held, "@codes:AB*") == ids(held, "@codes:$q", 1, q="New Yrok") == [0]
        assert ids(held, "$q", q="\1y") == ids(held, '@codes:"+x,\1y"') == [1]
    found = index.search("$q", {"q": "New York"}, highlight=["codes", "name"])
    assert found.highlights == [{"codes": [(8, 16)], "name": []}]
    with pytest.raises(TypeError, match=r"row 0: field 't': tokenize must return a list of str"):
        texts("a", tokenize=str.lower)


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("<b>Straße</b> & ﬁne cre\u0300me", "strasse fine creme", ["Straße", "ﬁne", "cre\u0300me"]),
        ("İİ red wine, red", '"red wine"', ["red", "wine"]),
        ("red redder wine", "red* -cheese ~wine", ["red", "redder", "wine"]),
        ("red wine", "red | -wine", ["red"]),
        ("A Wi-Fi router", "wifi", ["Wi-Fi"]),
        ("A Wi-Fi router", '"wifi router"', ["Wi-Fi", "router"]),
        ("東京都の京都と都", "京都", ["京都", "京都"]),
        ("🇪🇸🇪🇪 도서관은", "🇪🇪 도서관", ["🇪🇪", "도서관은"]),
        ("dark chocolate", "%choclate%", ["chocolate"]),
    ],
)
def test_highlights(text, query, expected):
    assert marked(text, query) == expected


def test_highlights_of_forms_and_lists():
    options = {"stem": "english", "stop_words": ["of", "the"], "synonyms": [["lord", "king"]]}
    assert marked("Lords of the Rings", "king ring", **options) == ["Lords", "Rings"]
    assert marked("Lord of the Rings", '"lord rings"', **options) == ["Lord", "Rings"]
    index = zset.SearchIndex({"t": zset.Text(), "u": zset.Text(), "n": zset.Numeric()})
    index[0] = {"t": ["a b", None, "b"], "u": "b"}
    found = index.search("@t:b", highlight=["t", "u"])
    assert found.highlights == [{"t": [[(2, 3)], [], [(0, 1)]], "u": []}]
    assert (pickle.loads(pickle.dumps(found)), index.search("b").highlights) == (found, [{}])
    with pytest.raises(ValueError, match="no Text field 'n'"):
        index.search("b", highlight=["n"])
