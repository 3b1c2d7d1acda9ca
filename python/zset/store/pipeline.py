"""Pipelines and transactions."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

from zset.store.arguments import Value, encode_all, to_text
from zset.store.client import Client
from zset.store.command import Command, Words, all_keys, command, no_keys
from zset.store.errors import RedisError, ResponseError, WatchError
from zset.store.keyspace import Keyspace, Watch
from zset.store.replies import Shape
from zset.store.slots import require_one_slot

if TYPE_CHECKING:
    from zset.store.store import Store


@command(1, all_keys, bool)
def WATCH(db: Keyspace, *keys: Any) -> list[Watch]:
    return [db.watch(key) for key in encode_all(keys)]


@command(keys=no_keys)
def UNWATCH(db: Keyspace) -> bool:
    return True


@command(keys=no_keys)
def DISCARD(db: Keyspace) -> None:
    raise ResponseError("DISCARD without MULTI")


class Queued(NamedTuple):
    command: Command
    words: Words
    shape: Shape | None

    def blame(self, number: int, error: ResponseError) -> ResponseError:
        text = " ".join([self.command.name, *(to_text(word)[:1000] for word in self.words[:100])])
        text = textwrap.shorten(text, 100, placeholder="...")
        error.args = (f"Command # {number} ({text}) of pipeline caused error: {error}",)
        return error


def attempt(run: Any, *arguments: Any) -> Any:
    try:
        return run(*arguments)
    except ResponseError as error:
        return error


class Pipeline(Client):
    """A queue of commands that run when `execute` is called. `Store.pipeline` makes one.

    It has the Store's command methods, and each returns the pipeline so that calls can be chained.
    Between `watch` and `multi`, commands instead run at once and return their replies. Use a
    pipeline from one thread at a time.

    >>> r = zset.Store()
    >>> with r.pipeline() as pipe:
    ...     pipe.set("visits", 1).incr("visits").execute()
    [True, 2]
    """

    def __init__(self, store: Store, transaction: bool) -> None:
        self._store, self._decode = store, store._decode
        self.transaction = transaction
        self.reset()

    def reset(self) -> None:
        """Forget the queued commands and the watched keys. O(their number).

        >>> pipe = r.pipeline().set("a", 1)
        >>> len(pipe), pipe.reset(), len(pipe)
        (1, None, 0)
        """
        self.command_stack: list[Queued] = []
        self._watches: list[Watch] = []
        self.explicit_transaction = False

    def close(self) -> None:
        """The same as `reset`, which leaving a `with` block also calls. O(what was queued).

        >>> pipe = r.pipeline().set("a", 1)
        >>> pipe.close(), pipe.execute()
        (None, [])
        """
        self.reset()

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *exception: object) -> None:
        self.reset()

    def __len__(self) -> int:
        return len(self.command_stack)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Pipeline of {len(self):,} commands, watching {len(self._watches):,} keys>"

    @property
    def watching(self) -> bool:
        """Whether any key is being watched."""
        return bool(self._watches)

    def _run(self, command: Command, words: Words, shape: Shape | None = None) -> Any:
        if command is WATCH:
            if self.explicit_transaction:
                raise RedisError("Cannot issue a WATCH after a MULTI")
            self._watches += self._store._run(WATCH, words)
            return True
        if self._watches and not self.explicit_transaction:
            if command is UNWATCH:
                self._watches = []
            return self._store._run(command, words, shape)
        self.command_stack.append(Queued(command, words, shape))
        return self

    def watch(self, *names: Value) -> Any:
        """Make `execute` raise `WatchError` if any of these keys changes or expires first. O(m).

        >>> pipe = r.pipeline()
        >>> pipe.watch("a"), r.set("a", 1), pipe.get("a")
        (True, True, '1')
        >>> try:
        ...     pipe.execute()
        ... except zset.store.WatchError as error:
        ...     print(error)
        Watched variable changed.
        """
        return self._run(WATCH, names)

    def unwatch(self) -> Any:
        """Stop watching every key, unless `multi` has been called. O(keys watched).

        >>> pipe = r.pipeline()
        >>> pipe.watch("a"), pipe.unwatch(), pipe.watching
        (True, True, False)
        """
        return self._run(UNWATCH, ()) if self._watches else True

    def multi(self) -> None:
        """Queue the commands from here on, as one transaction. O(1).

        >>> pipe = r.pipeline()
        >>> pipe.watch("a"), pipe.incr("b"), pipe.multi(), pipe.incr("a").incr("a").execute()
        (True, 1, None, [1, 2])
        """
        if self.explicit_transaction:
            raise RedisError("Cannot issue nested calls to MULTI")
        if self.command_stack:
            raise RedisError("Commands without an initial WATCH have already been issued")
        self.explicit_transaction = True

    def discard(self) -> None:
        """Abandon the transaction: `execute` will raise, and run nothing. O(1).

        >>> pipe = r.pipeline().set("a", 1)
        >>> pipe.discard()
        >>> try:
        ...     pipe.execute()
        ... except zset.store.ResponseError as error:
        ...     print(error, r.get("a"))
        EXEC without MULTI None
        """
        self._run(DISCARD, ())

    def execute(self, raise_on_error: bool = True) -> list[Any]:
        """Run the queued commands, and return a list of their replies.

        As in Redis, a command that fails does not stop or undo the others. Its error is raised at
        the end or, with `raise_on_error=False`, returned in place of its reply. It takes O(the sum
        of the commands' costs).

        >>> replies = r.pipeline().set("a", "x").incr("a").get("a").execute(raise_on_error=False)
        >>> print(*replies, sep="; ")
        True; value is not an integer or out of range; x
        """
        queue, watches = self.command_stack, self._watches
        atomic = self.transaction or self.explicit_transaction
        self.reset()
        for queued in queue:
            encode_all(queued.words)
        if atomic:
            replies: list[Any] = self._store._run(_EXEC, (queue, watches))
        else:
            replies = [attempt(self._store._run, command, words) for command, words, _ in queue]
        for at, (queued, reply) in enumerate(zip(queue, replies)):
            if not isinstance(reply, ResponseError):
                replies[at] = queued.shape(reply) if queued.shape else reply
            elif raise_on_error:
                raise queued.blame(at + 1, reply)
        return replies


class _Transaction(Command):
    """A whole queue as one command, so that it has one turn at the lock and one instant."""

    def admit(self, words: Words, cluster: bool) -> None:
        pass


def _execute(db: Keyspace, queue: list[Queued], watches: list[Watch]) -> list[Any]:
    for at, (entry, words, _) in enumerate(queue):
        if entry is DISCARD:
            raise ResponseError("EXEC without MULTI")
        if error := attempt(entry.admit, words, db.cluster):
            raise queue[at].blame(at + 1, error)
    if db.cluster:
        require_one_slot(key for command, words, _ in queue for key in command.keys(words))
    if any(watch.broken for watch in watches):
        raise WatchError("Watched variable changed.")
    return db.shield.call(lambda: [attempt(entry.run, db, *words) for entry, words, _ in queue])


_EXEC = _Transaction("EXEC", _execute)
