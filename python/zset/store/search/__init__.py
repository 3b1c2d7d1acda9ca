"""The FT commands, over search indexes that follow the keyspace."""
