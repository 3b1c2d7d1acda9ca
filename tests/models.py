"""The options that range queries share, done naively."""

from hypothesis import strategies as st

paging = st.fixed_dictionaries(
    {},
    optional={"reverse": st.booleans(), "offset": st.integers(0, 6), "limit": st.integers(0, 9)},
)


def within(value, low, high, inclusive=(True, True)):
    above = low is None or (low <= value if inclusive[0] else low < value)
    return above and (high is None or (value <= high if inclusive[1] else value < high))


def page(found, reverse=False, offset=0, limit=None):
    return (found[::-1] if reverse else found)[offset:][:limit]
