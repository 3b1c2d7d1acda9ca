"""The public methods that a class in memory shares with its counterpart on Redis.

Each method passes its arguments to a private *hook*, such as `_nearest`, which the compiled table
or the Redis class implements.
"""
