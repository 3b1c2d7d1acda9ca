"""The query language, and the rules for words and tags."""

import random
import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from search_model import FIELDS, Model

import zset


def texts(*bodies, **options):
    return zset.SearchIndex({"t": zset.Text(**options)}, [{"t": body} for body in bodies])


def ids(index, query, **params):
    return sorted(index.search(query, params, limit=None).ids)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("a b | c", [0, 2, 3]),
        ("a (b | c)", [0, 3]),
        ("-a b", [1]),
        ("-(a b)", [1, 2, 3]),
        ("--a", [0, 3]),
        ("@t:a b", [0]),
        ("@t:a | d", [0, 2, 3]),
        ("@t:(a | d)", [0, 3]),
        ("@t:-a", [1, 2]),
        ("a & c !", [3]),
        ("'c a'", [3]),
        ("@n>=2", [2, 3]),
        ("@n < 1", [0]),
        ("@n==1 | @n:[3]", [1, 3]),
        ("@n!=1", [0, 2, 3]),
        ("@n:[-inf, (+1e0]", [0]),
        ("@n:[-$two ($two]", [0, 1]),
        ("@n:[3 1]", []),
        ("* -ISMISSING(@u)", [2]),
        (r"@a\-b:{x*}", [1]),
    ],
)
def test_grammar(query, expected):
    fields = {"t": zset.Text(), "u": zset.Text(), "n": zset.Numeric(), "a-b": zset.Tag()}
    index = zset.SearchIndex(fields, [{"t": "a b", "n": 0}, {"t": "b", "n": 1, "a-b": "XY"}])
    index.add([{"t": "c", "u": "d", "n": 2}, {"t": "c a", "n": 3}])
    assert ids(index, query, two=np.int8(2), unused=object()) == expected


@pytest.mark.parametrize(
    ("query", "position", "cause"),
    [
        ("", 0, "expected something"),
        ("cat |", 5, "expected something"),
        ("cat (dog", 4, "not closed"),
        ("cat)", 3, "has no opening bracket"),
        ('cat "dog', 4, "not closed"),
        ("cat -", 5, "expected something"),
        ("cat @nope:x", 4, "no field 'nope'"),
        ("ismissing(@nope)", 0, "no field 'nope'"),
        ("title:cat", 5, "no meaning"),
        ("@title", 0, "a colon"),
        ("@n:cat", 0, r"Numeric field: query it as @n:\[low high\]"),
        ("@title:{a}", 0, "Text field"),
        ("@n:[1 2 3]", 0, "Numeric field"),
        ("@n:[1 two]", 6, "expected a number"),
        ("@n:[nan 1]", 4, "expected a number"),
        ("@n:[1 $nan]", 6, "NaN"),
        ("@n:[1 2", 7, "expected a number"),
        ("@tags:{a", 7, "expected a tag"),
        ("@tags:{}", 7, "expected a tag"),
        ("@tags:{a|$absent}", 9, "no 'absent'"),
        ("@at:[1 2 3 miles]", 11, "unit"),
        ("@at:[1 2 -3 m]", 9, "negative"),
        ("@at:[35 139 3 m]", 5, "swap"),
        ("@area:[TOUCHES $word]", 0, "GeoShape field"),
        ("@area:[WITHIN $word]", 14, "WKT"),
        ("*=>[KNN -1 @v $v]", 8, "whole number"),
        ("*=>[KNN 1 @n $v]", 10, "Numeric field"),
        ("*=>[KNN 1 @v $short]", 13, "expected 3 numbers"),
        ("*=>[KNN 1 @v $v] cat", 17, "nothing may follow"),
        ("(*=>[KNN 1 @v $v])", 2, "whole of"),
        ("cat=>{$weight: 2}", 5, "not supported"),
        ("w'c?t'", 0, "not supported"),
        ("*cat", 0, "not supported"),
        ("c*t", 0, "can only end a word"),
        ("(" * 10**5, 65, "nested more than 64"),
        ("-" * 10**5, 65, "nested more than 64"),
        ("@body:" * 10**5, 390, "nested more than 64"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_names_its_position(query, position, cause):
    params = {"nan": np.nan, "word": "x", "v": [1, 2, 3], "short": [1]}
    with pytest.raises(zset.QueryError, match=f"position {position} .*{cause}") as caught:
        zset.SearchIndex(FIELDS).search(query, params)
    assert caught.value.position == position


def test_the_deepest_and_very_wide_queries_run():
    index = texts("a")
    assert ids(index, "(b | a " * 64 + "a" + ")" * 64) == [0]
    assert ids(index, " | ".join(f"w{n}" for n in range(5000)) + " | a") == [0]


def test_fuzzed_queries_are_answered_or_refused_with_a_position():
    model, chance = Model(5), random.Random(5)
    index = zset.SearchIndex(FIELDS, [model.document() for _ in range(20)])
    bits = [
        *"()[]{}|-~*@$:\"'\\%=><!,. \n\0é京\udc80",
        "=>[KNN 2 @v $v]",
        "$v",
        "$o",
        "inf",
        "@n:[",
    ]
    odd = [None, "", b"\xff", 1e400, -(10**500), [], [[1]], {}, "1", True, Decimal("sNaN"), 2j]
    answered = 0
    for _ in range(2500):
        model.params = {"v": [1, 2, 3], "o": chance.choice(odd)}
        parts = re.findall(r"\$?\w+|.", model.query(1).text)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(parts) + 1)
            parts[at : at + chance.randint(0, 2)] = chance.sample(bits, chance.randint(0, 2))
        model.params[chance.choice(list(model.params))] = chance.choice(odd)
        query = "".join(parts)
        try:
            assert 0 <= index.search(query, model.params).total <= 20
            answered += 1
        except (zset.QueryError, TypeError) as error:
            assert int(re.match(r"at position (\d+) ", str(error))[1]) <= len(query)
    assert 300 < answered < 2200


def test_a_parameter_is_never_syntax():
    tags = [
        "x:y",
        "a-b@example.org",
        "{n}",
        "50%*",
        "a | b",
        "a",
        "50%",
        "$t",
        " a",
        "\\",
        "\udc80",
    ]
    index = zset.SearchIndex({"tag": zset.Tag()}, [{"tag": tag} for tag in tags])
    for id, tag in enumerate(tags):
        assert ids(index, "@tag:{$t}", t=tag) == [id]
    assert ids(index, "@tag:{$t}", t=np.array(["a", "{n}"])) == [2, 5]
    assert ids(index, r"@tag:{a\-b\@example\.org | \{n\} | 50%\*}") == [1, 2, 3]
    index = texts("cat", "cats", "dog", "t cat dog")
    for text, expected in ("-cat", [0, 3]), ("cat*", [0, 3]), ("cat | dog", [3]), ("*", []):
        assert ids(index, "$q", q=text) == expected
    assert ids(index, "$q", q="@t:cat") == [3]
    assert ids(index, "$q*", q="cat") == [0, 1, 3]
    assert ids(index, "cat $q", q="?!") == []


def test_empty_and_missing_can_each_be_asked_for():
    documents = [{"t": "x", "g": "x"}, {"t": "", "g": ""}, {}, {"t": None, "g": None}]
    index = zset.SearchIndex({"t": zset.Text(), "g": zset.Tag()}, documents)
    for query in '@t:""', '@g:{""}', "@t:$e", "@g:{$e}":
        assert ids(index, query, e="") == [1]
    for name in "tg":
        assert ids(index, f"ismissing(@{name})") == [2, 3]
        assert index.search("*", sort_by=name).ids == [1, 0, 2, 3]
        assert index.search("*", sort_by=name, descending=True).ids == [0, 1, 2, 3]


def test_punctuation_parts_words():
    index = texts("plan a\nwell-known", "snake_case 3.14")
    for query in "a", "well", "$q", "well-known", r"well\-known", '"a well known"', "well-kn*":
        assert ids(index, query, q="well-known") == [0]
    assert (ids(index, "snake"), ids(index, "snake_case 3.14")) == ([], [1])


@pytest.mark.parametrize(
    ("text", "query", "other"),
    [
        ("Crème brûlée", "CREME", "crm"),
        ("Cre\u0300me", "crème", "cre"),
        ("İzmir", "izm*", "zm*"),
        ("Straße", "STRASSE", "strase"),
        ("Łódź—Wrocław", "lodz", "lodzwroclaw"),
        ("京都市に住む", "京都", "都京"),
        ("iPhone手机", "iphone", "机手"),
        ("바나나 우유", "바나*", "나나"),
        ("किताब", "किताब", "कताब"),
        ("pizza🍕time", "🍕", "🍔"),
        ("Acme™ soft\u00adware", "acme software", "tm"),
    ],
)
def test_folding_and_scripts(text, query, other):
    index = texts(text)
    assert (ids(index, query), ids(index, other)) == ([0], [])


def test_stemming():
    index = texts("running shoes", "he runs", "a run", "runner", stem="english")
    assert ids(index, "runs") == [0, 1, 2]
    assert ids(index, "runni*") == ids(index, '"running shoes"') == [0]
    assert ids(index, '"run shoe"') == []
    assert index.search("run").scores == texts("run x", "x run", "a run", "b").search("run").scores
    assert ids(texts("красная", "\udc80", stem="russian"), "красный") == [0]
    assert ids(texts("Crèmes", stem="english"), "creme") == [0]
    with pytest.raises(ValueError, match="english"):
        zset.Text(stem="klingon")


def test_stop_words():
    index = texts("The Lord of the Rings", "Theory", "lord rings", stop_words=["The", "of"])
    assert ids(index, "the lord") == ids(index, '"lord of the rings"') == [0, 2]
    assert (ids(index, "the"), ids(index, "the*")) == ([], [1])
    fields = {"title": zset.Text(stop_words=["the"]), "body": zset.Text()}
    index = zset.SearchIndex(fields, [{"title": "the cat"}, {"body": "the cat"}])
    assert (ids(index, "the cat"), ids(index, "the"), ids(index, "@body:the cat")) == (
        [0, 1],
        [1],
        [1],
    )


def test_a_phrase_stays_within_one_text_of_a_list():
    index = texts(["a b", "c"], "a b c")
    assert (ids(index, '"b c"'), ids(index, "b c")) == ([1], [0, 1])


def test_a_phrase_may_repeat_a_word_or_end_in_a_prefix():
    index = texts("a a b", "a b a", "a a a b")
    assert (ids(index, '"a a"'), ids(index, '"a a a"'), ids(index, '"b a b"')) == ([0, 2], [2], [])
    index = texts("京 tea", "京 team", "tea 京", "京 x tea")
    assert (ids(index, "京te*"), ids(index, "京z*")) == ([0, 1], [])


@pytest.mark.parametrize("gap", [65_532, 65_533, 65_534, 65_535, 65_536, 65_537])
def test_phrases_are_exact_where_positions_wrap_round(gap):
    filler = "x " * gap
    index = texts(f"a {filler}b", f"b {filler}a", f"{filler}a b")
    assert (ids(index, '"a b"'), ids(index, '"b a"'), ids(index, '"x a"')) == ([2], [], [1, 2])
    index[0] = {"t": "a b"}
    assert ids(index, '"a b"') == [0, 2]


def test_tag_options():
    fields = {"one": zset.Tag(), "many": zset.Tag(","), "exact": zset.Tag(case_sensitive=True)}
    index = zset.SearchIndex(fields, [dict.fromkeys(fields, "É, b"), {"one": True}])
    assert ids(index, "@one:{e\u0301, B}") == ids(index, "@many:{é} @many:{b}") == [0]
    assert ids(index, "@one:{b} | @one:{e, b} | @exact:{é, b}") == []
    assert (ids(index, "@exact:{É, b}"), ids(index, "@one:{$yes}", yes=True)) == ([0], [1])


@pytest.mark.parametrize("count", [40, 400])
def test_bounds_compare_exactly(count):
    big = 2**60
    fields = {"i": zset.Numeric("int64"), "f": zset.Numeric(), "g": zset.Tag()}
    documents = [{"i": big + n, "f": big + 256 * n, "g": str(n)} for n in range(count)]
    index = zset.SearchIndex(fields, documents)
    for scope in "", "@g:{0|1}":
        assert ids(index, f"{scope} @i:[({big} inf] @i<$b", b=Decimal(big) + Decimal("1.5")) == [1]
        assert ids(index, f"{scope} @i<$b", b=big + Fraction(1, 3)) == [0]
        assert ids(index, f"{scope} @f:[{big + 1} inf] @f<={big + 511}") == [1]


def test_paths():
    fields = {
        "city": zset.Text(path="address.city"),
        "sku": zset.Tag(path="$.items[*].skus"),
        "price": zset.Numeric(path="$.items[?(@.live == true)].price"),
        "stop": zset.Geo(path="$..at"),
    }
    items = [{"skus": ["a", "b"], "price": 5, "live": True, "at": [1, 2]}]
    items += [{"skus": "c", "price": 9, "at": "3,4"}]
    index = zset.SearchIndex(
        fields, [{"address": {"city": "Lyon"}, "items": items}, {"address": 3}]
    )
    assert ids(index, "lyon @sku:{b} @sku:{c} @price:[5] @stop:[3 4 1 m] @stop:[1 2 1 ft]") == [0]
    assert (ids(index, "@price:[9]"), ids(index, "ismissing(@city)")) == ([], [1])
    with pytest.raises(ValueError, match="not a path"):
        zset.Text(path="$.a[")
