"""Screening for harmful content, by a classifier that the user trains, and against benchmarks."""
