"""A Store as redis-py's own clients see it: a server without a socket or a wire format.

A `connection` hands each command's words to its `session`, which runs the Store's command and gives
the reply the form that it has in the Redis protocol (`shapes`, `resp`). Commands that only a client
has are here too, and take the session in place of a keyspace.
"""
