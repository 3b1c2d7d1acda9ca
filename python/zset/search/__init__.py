"""Search over documents, in the query language of Redis Search.

`index` and `mapping` make the public class. It holds a `corpus`, which numbers the documents and
keeps a column for each field. `zset._search` runs a query over those, with the help of `parser`.
"""

from zset.search.fields import Field, Geo, GeoShape, Numeric, Tag, Text, Time, Vector
from zset.search.index import SearchIndex
from zset.search.results import Found, QueryError

__all__ = [
    "Field",
    "Found",
    "Geo",
    "GeoShape",
    "Numeric",
    "QueryError",
    "SearchIndex",
    "Tag",
    "Text",
    "Time",
    "Vector",
]
