"""What `json()` and `ts()` have in common."""

from __future__ import annotations

from functools import cache
from typing import Any

from zset.store.command import Family


class Namespace(Family):
    """A module's commands, which run on a Store or wait in a Pipeline."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._run = client._run  # type: ignore[method-assign]

    def pipeline(self, transaction: bool = True, shard_hint: object = None) -> Any:
        """Return a `Pipeline` that queues these commands. O(1).

        Where one has the name of an ordinary command, such as `get`, the pipeline runs this one.

        >>> zset.Store().ts().pipeline().add("t", 5, 0.5).get("t").execute()
        [5, (5, 0.5)]
        """
        store = getattr(self.client, "_store", self.client)
        base: type = type(store.pipeline())  # Pipeline, which imports the namespaces.
        namespace: type = type(self)
        pipeline = _pipeline_type(base, namespace)(store, transaction)
        vars(pipeline).update({name: own for name, own in vars(self).items() if name != "_run"})
        return pipeline


@cache
def _pipeline_type(base: type, namespace: type) -> Any:
    methods = {name: getattr(namespace, name) for name in dir(namespace) if name[0] != "_"}
    return type("Pipeline", (base,), methods)
