"""What cleaning does to prose. Code sources lose only a BOM, CRLF and `remove_patterns`."""

import re

from pydantic import field_validator

from prep_assets.config.base import Settings


class Cleaning(Settings):
    remove_patterns: tuple[str, ...] = ()
    """Python regular expressions whose matches are cut out. `^` and `$` match at every line."""
    repair_mojibake: bool = True
    """Undo text that was decoded in the wrong encoding. Turn it off for a corpus about encodings."""
    remove_invisible: bool = True
    """Remove control and zero-width characters, except the joiners that emoji and some scripts need."""
    remove_markup: bool = True
    """Remove leftover HTML tags, comments and scripts. Those that a text quotes or discusses stay."""
    decode_entities: bool = True
    """Turn a leftover `&eacute;` into `é`, outside code."""
    remove_base64: bool = True
    """Remove data URIs and long base64 runs outside code: they cost many tokens and teach nothing."""
    tidy_spaces: bool = True
    """Trim lines, and collapse runs of spaces and of blank lines. Code, lists and tables keep their shape."""
    unify_markdown: bool = True
    """Write `#` headings, `-` bullets and backtick fences, so that a model sees one style."""

    @field_validator("remove_patterns")
    @classmethod
    def _patterns_compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                re.compile(pattern, re.MULTILINE)
            except (re.error, OverflowError) as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
        return patterns
