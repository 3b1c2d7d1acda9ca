"""What a class in memory and its twin on Redis share: the public calls, over hooks of their own."""
