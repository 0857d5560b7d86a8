"""A writer for each trainer's format."""
