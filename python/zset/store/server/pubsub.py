"""Publish and subscribe. Channels belong to the server, and not to a database."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from zset.store.command import first_key
from zset.store.commands.globs import matching
from zset.store.errors import ResponseError, unsupported, wrong_arity
from zset.store.server.resp import Push
from zset.store.server.table import session_command

if TYPE_CHECKING:
    from zset.store.server.session import Session

# The kinds of subscription, each as the prefix that it gives to commands and messages.
CHANNEL, PATTERN, SHARD = b"", b"p", b"s"
PUSHED = object()  # In place of a reply, from a command that has delivered its own.


def require_allowed(name: str) -> None:
    """In RESP2, a subscriber could not tell another command's reply from a message."""
    if not (name.endswith("SUBSCRIBE") or name in ("PING", "QUIT", "RESET")):
        raise ResponseError(
            f"Can't execute '{name.lower()}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / "
            "QUIT / RESET are allowed in this context"
        )


def _subscribers(session: Session, kind: bytes) -> dict[bytes, dict[Session, None]]:
    return session.server.subscribers.setdefault(kind, {})


def leave(session: Session, kind: bytes, name: bytes) -> None:
    if name in session.subscriptions.get(kind, ()):
        _remove(_subscribers(session, kind), name, session)
        _remove(session.subscriptions, kind, name)


def _remove(groups: dict[bytes, dict[Any, None]], group: bytes, member: object) -> None:
    del groups[group][member]
    if not groups[group]:
        del groups[group]


def _confirm(session: Session, kind: bytes, verb: bytes, name: bytes | None) -> None:
    counted = [SHARD] if kind == SHARD else [CHANNEL, PATTERN]
    count = sum(len(session.subscriptions.get(one, ())) for one in counted)
    session.deliver(Push([kind + verb, name, count]))


def _enter_commands(kind: bytes) -> None:
    prefix = kind.decode().upper()

    @session_command(1, name=f"{prefix}SUBSCRIBE")
    def subscribe(session: Session, *names: bytes) -> Any:
        _require_no_transaction(session)
        for name in names:
            _subscribers(session, kind).setdefault(name, {})[session] = None
            session.subscriptions.setdefault(kind, {})[name] = None
            _confirm(session, kind, b"subscribe", name)
        return PUSHED

    @session_command(name=f"{prefix}UNSUBSCRIBE")
    def unsubscribe(session: Session, *names: bytes) -> Any:
        _require_no_transaction(session)
        names = names or tuple(session.subscriptions.get(kind, ()))
        for name in names:
            leave(session, kind, name)
            _confirm(session, kind, b"unsubscribe", name)
        if not names:
            _confirm(session, kind, b"unsubscribe", None)
        return PUSHED


def _require_no_transaction(session: Session) -> None:
    if session.atomic:
        raise unsupported("a change of subscriptions in a transaction")


for _kind in CHANNEL, PATTERN, SHARD:
    _enter_commands(_kind)


def _send(session: Session, kind: bytes, name: bytes, *contents: bytes) -> int:
    receivers = _subscribers(session, kind).get(name, {})
    for receiver in receivers:
        receiver.deliver(Push([kind + b"message", name, *contents]))
    return len(receivers)


@session_command()
def PUBLISH(session: Session, channel: bytes, message: bytes) -> int:
    count = _send(session, CHANNEL, channel, message)
    for pattern in _subscribers(session, PATTERN):
        if matching(pattern, [channel]):
            count += _send(session, PATTERN, pattern, channel, message)
    return count


@session_command(keys=first_key)
def SPUBLISH(session: Session, channel: bytes, message: bytes) -> int:
    return _send(session, SHARD, channel, message)


@session_command()
def PUBSUB(session: Session, subcommand: bytes, *words: bytes) -> Any:
    asked = subcommand.upper().decode(errors="replace")
    channels = _subscribers(session, SHARD if asked.startswith("SHARD") else CHANNEL)
    if asked in ("NUMSUB", "SHARDNUMSUB"):
        return [part for name in words for part in (name, len(channels.get(name, ())))]
    if asked not in ("CHANNELS", "SHARDCHANNELS", "NUMPAT"):
        raise unsupported(f"PUBSUB {asked}")
    if len(words) > (asked != "NUMPAT"):
        raise wrong_arity(f"pubsub|{asked}")
    if asked == "NUMPAT":
        return len(_subscribers(session, PATTERN))
    return matching(words[0] if words else b"*", list(channels))
