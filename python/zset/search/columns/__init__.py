"""The index of each kind of field, by slot."""
