"""The index of each kind of field, by document number, or "doc"."""
