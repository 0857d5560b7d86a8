"""Measuring the quality of texts, and apart from that, judging the measurements."""
