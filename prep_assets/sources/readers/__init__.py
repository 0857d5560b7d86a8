"""One module for each format. A reader takes an `Item` and yields its records."""
