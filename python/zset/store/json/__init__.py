"""JSON documents, and the commands on them."""
