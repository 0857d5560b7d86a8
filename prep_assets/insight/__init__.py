"""Reading the store back for people."""
