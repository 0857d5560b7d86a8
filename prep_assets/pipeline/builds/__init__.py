"""How each asset is built: stage functions, run over the store's shards by an engine."""
