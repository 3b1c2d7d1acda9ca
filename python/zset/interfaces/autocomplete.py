"""The calls of an Autocomplete, over a table in memory or on Redis."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterable, Iterator, MutableMapping, ValuesView
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NoReturn, cast

from zset import _core, _patterns
from zset._patterns import as_list, plain_key, prefix_key, term_key, wordless_key
from zset.columns import is_labelled, read_column, read_rows, read_table
from zset.files import Saveable, State
from zset.interfaces.folding import Typos, allowed_typos, fold, spelling_of, to_typos, typed_letters
from zset.interfaces.mapping import _Items, _Values, keys_and_values

if TYPE_CHECKING:
    from typing_extensions import Self

Normalize = Callable[[str], str]

FOLD_NAME = "zset.fold"  # The name of `fold` in files and on servers. No other function has it.
LONGEST_INNER_PREFIX = 16_384  # It may have to be compared with a term at each of its words.

_ABSENT: Any = object()


def _has_weights(terms: Any) -> bool:
    """Whether `update` has a mapping to weights, as `value_counts` gives, and not rows of terms."""
    if is_labelled(terms):
        first = next((cell for cell in read_column(terms, "terms") if cell is not None), "")
        return not isinstance(first, (str, bytes)) and not _core.holds_many(first)
    return hasattr(terms, "keys") and read_table(terms, "terms") is None


def _weighted(term: Any, row: int) -> Any:
    """A row of `update` as (text, weight)."""
    if type(term) is tuple and len(term) == 1:
        term = term[0]
    if term is None:
        raise ValueError(f"terms, row {row}: a term is missing; drop or fill such rows")
    return (term, 1) if isinstance(term, (str, bytes)) else term


def _require_text(text: object, name: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{name} must be str, not {type(text).__name__}")


class _NoTerms:
    """Stands in for the table until __init__ has run."""

    def _refuse(self, *name: str) -> NoReturn:
        raise RuntimeError("this object has not been initialised: its __init__ must run first")

    __getattr__ = __iter__ = __len__ = _refuse


class AnyAutocomplete(Saveable, MutableMapping[str, float], saved_as="Autocomplete"):
    """The type of an `Autocomplete` in memory, and of one on Redis."""

    __slots__ = ("_awaited", "_max_terms", "_normalize", "_terms")
    _awaited: str | None  # The name of a function that a file could not hold.
    _max_terms: int | None
    _normalize: Normalize | None
    _terms: _patterns.TermTable

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        made = super().__new__(cls)
        made._awaited = made._max_terms = made._normalize = None
        made._terms = cast("Any", _NoTerms())
        return made

    def _set_options(self, max_terms: int | None, normalize: Normalize | None) -> None:
        if not isinstance(cast("Any", self._terms), _NoTerms):
            raise RuntimeError(f"this {type(self).__name__} has been initialised already")
        if normalize is not None and not callable(normalize):
            raise TypeError(f"normalize must be a function, not {type(normalize).__name__}")
        if max_terms is not None:
            max_terms = _patterns.to_count(max_terms, "max_terms", 1)
        self._max_terms, self._normalize = max_terms, normalize

    @property
    def max_terms(self) -> int | None:
        """The most terms that it keeps, or None for no limit."""
        return self._max_terms

    @property
    def normalize(self) -> Normalize | None:
        """The function that decides which texts are the same term, or None for the default rules.

        A file cannot hold a function. So after `zset.load`, assign the function to this property
        once, unless it was `zset.fold`. Assigning it takes O(n log n).
        """
        return self._normalize

    @normalize.setter
    def normalize(self, function: Normalize) -> None:
        if function is fold and self._normalize is fold:
            return
        if self._awaited is None:
            raise AttributeError(
                "normalize can be set only after zset.load, on an Autocomplete that was saved "
                "with a function; otherwise pass it to the constructor"
            )
        if function is None:
            raise TypeError("normalize must be a function, not None")
        self._normalize_again(function)

    def _normalize_again(self, function: Normalize) -> None:
        raise NotImplementedError

    @property
    def _has_default_rules(self) -> bool:
        """Whether keys are those of `term_key`. Under `fold`, a term's spelling is its fold."""
        return self._awaited is None and (self._normalize is None or self._normalize is fold)

    def _key(self, text: str) -> str:
        if self._awaited is not None:
            raise ValueError(
                f"this Autocomplete was saved with normalize={self._awaited}, which a file cannot "
                "hold: assign that function to its .normalize first"
            )
        if type(text) is not str:
            text = str.__str__(text)
        if self._normalize is None or self._normalize is fold:
            if self._normalize:
                text = fold(text)
            if text.isascii():
                return term_key(text, None)
            spelling = spelling_of(text)
            return term_key(typed_letters(spelling), spelling)
        key = self._normalize(text)
        _require_text(key, "what normalize returns")
        return key

    def _term_key(self, text: str, row: int | None = None) -> str:
        if _core.is_text(text) and (key := self._key(text)):
            return key
        name = "a term" if row is None else f"terms, row {row}: a term"
        _require_text(text, name)
        _core.refuse_own_equality(text, name)
        raise ValueError(f"{name} must not be empty once it is normalised, but {text!r:.80} is")

    def _add(
        self,
        texts: Iterable[str],
        weights: Iterable[Any],
        reserves: Iterable[Any],
        replace: bool = False,
    ) -> None:
        """`reserves` is what each row adds to its term's reserve, which decides eviction."""
        terms: dict[str, tuple[str, float, float]] = {}
        for row, (text, weight, reserve) in enumerate(zip(texts, weights, reserves, strict=True)):
            key = self._term_key(text, row)
            first, weighed, reserved = terms.get(key) or (str.__str__(text), 0.0, 0.0)
            if replace:
                weighed = reserved = 0.0
            weighed += _patterns.to_weight(weight, "weights", row)
            terms[key] = first, weighed, reserved + _patterns.to_weight(reserve, "weights", row)
        self._terms.add(terms, replace)

    def _columns(self) -> tuple[list[str], list[float], list[float]]:
        """The arguments of `_add` that would make a copy."""
        texts, weights, reserves = self._terms.snapshot()
        return _core.split_texts(*texts, True), as_list(weights), as_list(reserves)

    def _put(self, text: str, weight: float, replace: bool) -> None:
        key, weight = self._term_key(text), _patterns.to_weight(weight, "weight")
        self._terms.add({key: (str.__str__(text), weight, weight)}, replace)

    def add(self, text: str, weight: float = 1) -> None:
        """Add `weight` to a term, creating the term if it is new. Atomic, O(log n).

        Call it each time a user picks or searches for the term. `weight` must not be negative.

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update({"New York": 8, "Newark": 0.5})
        >>> words.add("NEWARK")
        >>> words["newark"]
        1.5
        """
        self._put(text, weight, False)

    def update(  # type: ignore[override]
        self, terms: Any = (), /, *, replace: bool = False, **named: float
    ) -> None:
        """Add to the weights of many terms. O(m log n) for m terms.

        If one term is invalid, none is added. If there are more than `max_terms`, the heaviest
        stay.

        Parameters
        ----------
        terms : mapping or iterable
            A mapping from text to weight, (text, weight) pairs, or texts that each count 1. Texts
            may be a DataFrame column, and pairs a table with two columns.
        replace : bool, default False
            If True, set the weights instead of adding to them.
        **named : float
            More terms and their weights, as for a dict.

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update(["tea", "Tea"])
        >>> dict(words)
        {'tea': 2.0}
        """
        if type(replace) is not bool:
            raise TypeError(f"replace must be bool, not {type(replace).__name__}")
        if isinstance(terms, (str, bytes)):
            raise TypeError("update takes many terms, not one text: use add")
        if isinstance(terms, AnyAutocomplete):
            terms = zip(*terms._columns()[:2])
        elif type(terms) in (list, tuple):
            terms = [(term, 1) if isinstance(term, (str, bytes)) else term for term in terms]
        elif not _has_weights(terms):
            terms = [_weighted(term, row) for row, term in enumerate(read_rows(terms, "terms"))]
        texts, weights = keys_and_values(terms, named)
        self._add(texts, weights, weights, replace)

    def _to_typos(self, typos: Typos) -> int:
        return to_typos(typos)

    def complete(
        self, prefix: str, limit: int | None = 10, inner_words: bool = False, typos: Typos = 0
    ) -> list[tuple[str, float]]:
        """Find the heaviest terms that start with `prefix`. O(limit log n).

        Parameters
        ----------
        prefix : str
            What has been typed. Accents and punctuation may be left out. If they are typed, the
            terms that have them come first.
        limit : int or None, default 10
            The most terms to return, or None for all.
        inner_words : bool, default False
            If True, the prefix may match from any word of a term. The first such call builds an
            index of the words, in O(n log n).
        typos : {0, 1, 2, "auto"}, default 0
            How many typing mistakes to allow. "auto" allows one from 4 letters and two from 8.
            Terms with fewer mistakes come first.

        Returns
        -------
        list of (str, float)
            Each term's text and weight.

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update({"New York": 8, "Newark": 0.5})
        >>> words.complete("yo", inner_words=True), words.complete("nwea", typos=1)
        ([('New York', 8.0)], [('Newark', 0.5)])
        """
        if type(prefix) is not str:
            _require_text(prefix, "a prefix")
            prefix = str.__str__(prefix)
        if inner_words and len(prefix) > LONGEST_INNER_PREFIX:
            raise ValueError(
                f"with inner_words, a prefix may have at most {LONGEST_INNER_PREFIX:,} characters"
            )
        most = 0 if type(typos) is int and not typos else self._to_typos(typos)
        normalize, heaviest = self._normalize, self._terms.heaviest
        if not (normalize is fold or (normalize is None and self._awaited is None)):
            key = self._key(prefix) if prefix else ""
            return heaviest(key, limit, inner_words, "", most and allowed_typos(key, most))
        if plain := plain_key(prefix):
            return heaviest(plain, limit, inner_words, "", most and allowed_typos(plain, most))
        key = prefix_key(typed_letters(prefix))
        spelling = spelling_of(fold(prefix) if normalize else prefix)
        keys = [key]
        if key.endswith(("+", "#")):  # If no word ends in the sign, the user may be typing a+b.
            keys.append(key.rstrip("+#") + " ")
        elif spelling and not key:  # Try terms that are all punctuation, and then every term.
            keys.insert(0, wordless_key(spelling))
        for key in keys:
            spelled = "" if spelling == key.rstrip(" ") else spelling
            if found := heaviest(key, limit, inner_words, spelled, allowed_typos(key, most)):
                break
        return found

    def decay(self, factor: float) -> None:
        """Multiply every weight by `factor`, from 0 to 1, so that recent use counts for more. O(n).

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update({"New York": 8, "Newark": 0.5})
        >>> words.decay(0.5)
        >>> words["new york"]
        4.0
        """
        factor = _patterns.to_weight(factor, "factor")
        if factor > 1:
            raise ValueError(f"factor must be from 0 to 1, not {factor}")
        self._terms.scale(factor)

    def remove(self, text: str) -> bool:
        """Remove a term, and return whether it was there. O(log n).

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update({"New York": 8, "Newark": 0.5})
        >>> words.remove("newark")
        True
        """
        _require_text(text, "a term")
        return self.pop(text, None) is not None

    def pop(self, text: str, default: Any = _ABSENT) -> Any:
        """Remove a term and return its weight. Atomic, O(log n).

        If the term is absent, return `default`, or raise `KeyError` if there is none.

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update({"New York": 8, "Newark": 0.5})
        >>> words.pop("newark")
        0.5
        """
        weight = self._terms.pop(self._key(text), default) if _core.is_text(text) else default
        if weight is _ABSENT:
            raise KeyError(text)
        return weight

    def popitem(self) -> tuple[str, float]:
        """Remove and return the alphabetically first (text, weight). Atomic, O(log n).

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update({"New York": 8, "Newark": 0.5})
        >>> words.popitem()
        ('New York', 8.0)
        """
        return self._terms.popitem()

    def setdefault(self, text: str, default: float = 0) -> float:
        """Return a term's weight, first adding the term with weight `default` if it is absent.

        Atomic, O(log n).

        Examples
        --------
        >>> zset.Autocomplete().setdefault("tea", 2)
        2.0
        """
        key, weight = self._term_key(text), _patterns.to_weight(default, "weight")
        return self._terms.add_if_absent(key, str.__str__(text), weight)

    def clear(self) -> None:
        """Remove every term. O(n).

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words.update({"New York": 8, "Newark": 0.5})
        >>> words.clear()
        >>> len(words)
        0
        """
        self._terms.clear()

    def __getitem__(self, text: str) -> float:
        weight: float | None = self._terms.get(self._key(text)) if _core.is_text(text) else None
        if weight is None:
            raise KeyError(text)
        return weight

    def __setitem__(self, text: str, weight: float) -> None:
        self._put(text, weight, True)

    def __delitem__(self, text: str) -> None:
        self.pop(text)

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def _iter_items(self, backward: bool) -> Iterator[tuple[str, float]]:
        return self._terms._iter_items(backward)

    def _iter_values(self, backward: bool) -> Iterator[float]:
        return map(itemgetter(1), self._iter_items(backward))

    def items(self) -> ItemsView[str, float]:
        """Return a view of the (text, weight) pairs. Iterating over it takes O(n).

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words["tea"] = 3
        >>> list(words.items())
        [('tea', 3.0)]
        """
        return _Items(self)

    def values(self) -> ValuesView[float]:
        """Return a view of the weights. Iterating over it takes O(n).

        Examples
        --------
        >>> words = zset.Autocomplete()
        >>> words["tea"] = 3
        >>> list(words.values())
        [3.0]
        """
        return _Values(self)

    def __len__(self) -> int:
        return len(self._terms)

    @property
    def nbytes(self) -> int:
        """The memory that it uses, in bytes."""
        return self._terms.nbytes

    def __repr__(self) -> str:
        most = "" if self._max_terms is None else f", at most {self._max_terms:,}"
        return f"<{type(self).__name__} of {len(self):,} terms{most}>"

    def _state(self) -> State:
        texts, weights, reserves = self._terms.snapshot()
        name = self._awaited
        if self._normalize is fold:
            name = FOLD_NAME
        elif self._normalize is not None:
            name = getattr(self._normalize, "__qualname__", type(self._normalize).__name__)
        state = State({"max_terms": self._max_terms, "normalize": name}, {"weights": weights})
        state.put_texts("terms", *texts)
        if self._max_terms:
            state.columns["reserves"] = reserves
        return state
