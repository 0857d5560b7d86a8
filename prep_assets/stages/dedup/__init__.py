"""Exact and near duplicates, and the lines that a site repeats."""
