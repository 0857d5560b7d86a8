"""Word documents, turned into plain HTML for the one Markdown writer."""

from prep_assets.stages.extract.docx.body import docx_to_markdown

__all__ = ["docx_to_markdown"]
