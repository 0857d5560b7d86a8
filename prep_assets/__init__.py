"""Turns raw web pages, documents and code into pre-training data."""
