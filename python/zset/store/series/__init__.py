"""Time series, and the commands on them."""
