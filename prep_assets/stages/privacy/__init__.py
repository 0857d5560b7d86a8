"""Finding personal data and replacing it with placeholders."""
