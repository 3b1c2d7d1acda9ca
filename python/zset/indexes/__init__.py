"""The index classes: each a mapping from id to value, with queries on the values."""
