"""Finding input files and reading records out of them."""
