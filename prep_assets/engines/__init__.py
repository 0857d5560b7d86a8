"""Ways to run one function over many shards."""
