"""Autocomplete in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset._patterns import TermTable, as_list
from zset.asynchronous import asynchronous
from zset.files import Clock, State
from zset.interfaces.autocomplete import FOLD_NAME, AnyAutocomplete, Normalize
from zset.interfaces.folding import fold

if TYPE_CHECKING:
    from zset.remote.autocomplete import RemoteAutocomplete


class Autocomplete(AnyAutocomplete):
    """Suggestions for a search box: the most popular terms that start with what was typed.

    It is a mutable mapping from term to weight, and `complete` returns the matches with the
    greatest weights. Texts that differ only in case, spacing or Unicode form are the same term,
    which keeps the spelling that was added first. A prefix also matches without its accents or
    punctuation. Changes and lookups take O(log n).

    Parameters
    ----------
    max_terms : int, optional
        The most terms to keep. Once it is full, new terms evict those that have gained the least
        weight recently.
    normalize : callable, optional
        Pass `zset.fold` to also merge terms that differ in accents or punctuation. Any other
        function from str to str replaces all the rules for comparing text.

    Examples
    --------
    >>> words = zset.Autocomplete()
    >>> words.update({"São Paulo": 12e6, "Santiago": 6e6, "Lima": 9e6})
    >>> words.complete("sa")
    [('São Paulo', 12000000.0), ('Santiago', 6000000.0)]
    """

    __slots__ = ("__weakref__",)

    def __init__(self, max_terms: int | None = None, normalize: Normalize | None = None) -> None:
        self._set_options(max_terms, normalize)
        self._terms = TermTable(self._max_terms or 0, self._has_default_rules)

    @staticmethod
    def on(
        client: Any,
        name: str,
        max_terms: int | None = None,
        normalize: Normalize | None = None,
        *,
        missing: str = "raise",
    ) -> RemoteAutocomplete:
        """Open or create an Autocomplete on Redis, which many processes can share. O(1).

        Parameters
        ----------
        client : redis.Redis or redis.RedisCluster
            The connection. For an asyncio client, use `on_async`.
        name : str
            The name to open. If it exists, the options must match those that it was created with.
        max_terms, normalize : optional
            As for the constructor.
        missing : {"raise", "create", "repair"}, default "raise"
            What to do if Redis has lost keys. "raise" raises `zset.remote.MissingKeyError`.
            "create" starts again, empty, if they are all gone. "repair" calls `repair()` on
            opening.

        Returns
        -------
        RemoteAutocomplete
            A handle with the methods of an `Autocomplete`.

        Examples
        --------
        >>> zset.Autocomplete.on(client, "words").setdefault("tea", 2)
        2.0
        """
        from zset.remote.autocomplete import RemoteAutocomplete

        Autocomplete.register(RemoteAutocomplete)
        return RemoteAutocomplete(client, name, Autocomplete, max_terms, normalize, missing)

    on_async = asynchronous(on)

    def _normalize_again(self, function: Normalize) -> None:
        """Rebuild the keys with `function`. If another thread changes a weight, start over."""
        while True:
            keyed, version = Autocomplete(self._max_terms, function), self._terms.version_now()
            keyed._add(*self._columns())
            if self._awaited is None:
                raise AttributeError("another thread has set normalize")
            if self._terms.swap_if_unchanged(keyed._terms, version):
                break
        self._normalize = function
        self._awaited = None

    def __eq__(self, other: object) -> bool:
        if isinstance(other, AnyAutocomplete) and isinstance(other._terms, TermTable):
            if len(self) != len(other):
                return False
            if self._terms._same_entries(other._terms):
                return True
        return super().__eq__(other)

    def _restore(self, state: State, clock: Clock | None) -> None:
        name, (blob, ends) = state.options["normalize"], state.blob("terms")
        name = fold if name == FOLD_NAME else name
        normalize = name if callable(name) else None if name is None else str
        Autocomplete.__init__(self, state.options["max_terms"], normalize)
        if len(ends) > (self._max_terms or len(ends)):
            raise ValueError("it is damaged: there are too many terms")
        weights = state.columns["weights"]
        reserves = state.columns["reserves"] if self._max_terms else weights
        if not self._terms.load(blob, ends, weights, reserves, normalize is None, self._term_key):
            texts = state.texts("terms", str)  # They were saved under other rules, or are damaged.
            if len(set(texts)) != len(texts):
                raise ValueError("it is damaged: a term is there twice")
            self._add(texts, as_list(weights), as_list(reserves))
        if name is not None and not callable(name):
            self._normalize, self._awaited = None, str(name)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy, unlike a file, can hold the function itself."""
        revive, (cls, version, options, columns), attributes = super().__reduce__()
        options["normalize"] = self._normalize or options["normalize"]
        return revive, (cls, version, options, columns), attributes

    def __copy__(self) -> Any:
        twin = type(self).__new__(type(self))
        twin._awaited, twin._normalize = self._awaited, self._normalize
        twin._terms, twin._max_terms = self._terms.copy(), self._max_terms
        return self._with_attributes(twin)
