"""The asset graph: what each asset reads, whether it is out of date, and running it."""
