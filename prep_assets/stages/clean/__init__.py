"""Cleaning: a compiled screen finds what each text needs, and only that is done to it."""
