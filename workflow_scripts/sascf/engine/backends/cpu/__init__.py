"""The CPU backend: clips flow through a network as tiles that stay in the cache."""
