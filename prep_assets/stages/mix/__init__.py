"""Choosing documents to meet a token budget and its shares."""
