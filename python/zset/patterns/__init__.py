"""Ready classes for the things that are usually built from sorted sets by hand."""
