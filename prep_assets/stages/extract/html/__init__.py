"""HTML to Markdown: parse (`tree`), cut into `blocks`, choose among them (`page`), write (`markdown`)."""
