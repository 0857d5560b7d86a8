"""Shards, manifests, fingerprints and atomic publishing."""
