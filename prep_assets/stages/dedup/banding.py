"""How MinHash signatures are cut into bands. Two documents that share a band are compared."""

PERMUTATIONS = 128


def band_rows(threshold: float) -> int:
    """The widest band that still finds 99% of the pairs at the threshold.

    datasketch's own choice for 0.8 finds 40% of them. A false candidate only costs a comparison, so bands
    are generous, and they stop at six rows so that all usual thresholds share their stored signatures.
    """
    return next(rows for rows in range(6, 0, -1) if (1 - threshold**rows) ** (PERMUTATIONS // rows) <= 0.01)
