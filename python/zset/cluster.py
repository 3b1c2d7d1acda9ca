"""Redis Cluster's hash slots."""

from binascii import crc_hqx

SLOTS = 16384


def slot_of(key: bytes) -> int:
    """Return a key's slot: the CRC of its hash tag, between braces, or else of the whole key."""
    tag, closed, _ = key.partition(b"{")[2].partition(b"}")
    return crc_hqx(tag if tag and closed else key, 0) % SLOTS
