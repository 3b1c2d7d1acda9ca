"""The methods that a Store and a Pipeline share: every family of commands."""

from __future__ import annotations

import sys
from json import JSONDecoder, JSONEncoder
from typing import Any

from zset.store.arguments import to_text
from zset.store.command import COMMANDS, Command
from zset.store.commands.counters import CounterCommands
from zset.store.commands.expiry import ExpiryCommands
from zset.store.commands.geo import GeoCommands
from zset.store.commands.hash_expiry import HashExpiryCommands
from zset.store.commands.hashes import HashCommands
from zset.store.commands.keys import KeyCommands
from zset.store.commands.lists import ListCommands
from zset.store.commands.scans import ScanCommands
from zset.store.commands.sets import SetCommands
from zset.store.commands.sorted_algebra import SortedAlgebraCommands
from zset.store.commands.sorted_ranges import SortedRangeCommands
from zset.store.commands.sorted_sets import SortedSetCommands
from zset.store.commands.strings import StringCommands
from zset.store.errors import UnsupportedCommandError
from zset.store.json.methods import JSONCommands
from zset.store.missing import MissingCommands
from zset.store.series.methods import SeriesCommands


class _Unknown(Command):
    def admit(self, words: Any, cluster: bool) -> None:
        raise UnsupportedCommandError(
            f"unknown command '{self.name}': it is not supported by zset.Store's own methods, "
            "but store.client() may support it"
        )


class Client(
    KeyCommands,
    ExpiryCommands,
    ScanCommands,
    StringCommands,
    CounterCommands,
    HashCommands,
    HashExpiryCommands,
    SetCommands,
    ListCommands,
    SortedSetCommands,
    SortedRangeCommands,
    SortedAlgebraCommands,
    GeoCommands,
    MissingCommands,
):
    def json(
        self, encoder: JSONEncoder | None = None, decoder: JSONDecoder | None = None
    ) -> JSONCommands:
        """Return the commands on JSON documents. O(1).

        >>> zset.Store().json().set("user:1", "$", {"name": "Ann"})
        True
        """
        return JSONCommands(self, encoder, decoder)

    def ts(self) -> SeriesCommands:
        """Return the commands on time series. O(1).

        >>> zset.Store().ts().add("temperature", 1000, 20.5)
        1000
        """
        return SeriesCommands(self)

    def execute_command(self, *args: Any, **options: Any) -> Any:
        """Run a command given as its name and arguments, as `redis-cli` would take them.

        The name may be in either case. It takes O(the cost of the command's method).

        >>> zset.Store().execute_command("ZADD", "ages", 25, "Manuel")
        1
        """
        name, *words = to_text(args[0]).split() or [""]
        # No number of words fits an unknown command, so it never gets past `admit`.
        command = COMMANDS.get(name.upper()) or _Unknown(name, int, least=sys.maxsize)
        as_method = any(map(options.get, ("withscores", "withdist", "withcoord", "withhash")))
        return self._run(command, (*words, *args[1:]), None if as_method else command.bare)
