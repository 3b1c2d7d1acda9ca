"""The commands on keys and on Redis's own data types, a module for each family."""
