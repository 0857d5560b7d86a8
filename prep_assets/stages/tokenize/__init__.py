"""Getting a tokenizer, and turning text into its ids."""
