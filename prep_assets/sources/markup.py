"""Text that is really a typesetter's or a program's input, known by its content whatever its name.

LaTeX, reStructuredText and the like are written to be read as they are, and count as text.
"""

import re

_HEAD_BYTES = 1 << 15  # licences and macros can come first
# Each kind must open the text, so an article that quotes one is safe, and most texts cost one byte.
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:(?P<roff>[.']*+[ \t]*+\\[\"#]|['.][ \t]*+(?:[A-Za-z]{1,2}\d?\b|\r?\n))"
    rb"|(?P<rtf>\{\\rtf\d)|(?P<postscript>%!PS)|(?P<xml><\?xml\s+version|<!DOCTYPE\s)"
    rb"|(?P<gettext>(?:#[^\n]{0,500}+\n\s*+){0,200}+msgid \"\"\s++msgstr \"))"
)
_REQUEST = re.compile(rb"^\.(?:TH|S[HhSs]|[TILP]P|Pp|BR?|D[dt]|Nm|de|ds|nr|br|sp|nf|fi)(?:\s|$)", re.M)
_INCLUSION = re.compile(rb"^\.so \S+\s*$", re.M)
_PAGE = re.compile(rb"<(?:html|body)\b|<!DOCTYPE\s+html|\?>\s*<(?:div|p)\b", re.I)
_REMEDIES = {
    "roff": "a man page's roff source; render it first, as with `man -l FILE | col -bx`",
    "rtf": "RTF; save it as DOCX or text first",
    "postscript": "PostScript; convert it first, as with `ps2pdf`",
    "xml": "XML; convert it to HTML, Markdown or rows first, as with `pandoc` for DocBook",
    "gettext": "a gettext catalogue; write its messages out as rows first",
}


def unrendered(content: bytes) -> str | None:
    """What markup the text is, and what to do about it. None for ordinary text."""
    if not (found := _OPENING.match(content)):
        return None
    kind, head = str(found.lastgroup), content[:_HEAD_BYTES]
    if kind == "roff" and len(_REQUEST.findall(head)) < 2 and not _INCLUSION.search(head):
        return None
    if kind == "xml" and (_PAGE.search(head) or not content[-256:].rstrip().endswith(b">")):
        return None
    return f"{_REMEDIES[kind]}, or keep the markup with `kind: code`"
