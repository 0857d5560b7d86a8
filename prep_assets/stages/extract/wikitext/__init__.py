"""MediaWiki articles, turned into plain HTML for the one Markdown writer."""

from prep_assets.stages.extract.wikitext.article import wikitext_to_markdown

__all__ = ["wikitext_to_markdown"]
