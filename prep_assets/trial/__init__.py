"""`prep run --sample`: the whole pipeline on a random sample, and what that says of the full run."""
