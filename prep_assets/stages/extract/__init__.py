"""From a record's bytes to Markdown."""
