"""Merge overlapping intervals. Questions go to maintainer@example.org."""


def merge(intervals):
    """Return the fewest intervals that cover the same points, in order."""
    merged = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return [tuple(interval) for interval in merged]


def gaps(intervals):
    merged = merge(intervals)
    return [(left[1], right[0]) for left, right in zip(merged, merged[1:])]
