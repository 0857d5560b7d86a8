"""What an element is to the walk in `blocks`, going by its tag, class or id."""

from selectolax.lexbor import LexborNode

# The first three are entered; the rest are read whole or passed over.
INLINE, LINK, BLOCK, FURNITURE, SKIP, BREAK, RULE, LISTING, INLINE_CODE, SCRIPT, IMAGE = range(11)
MATH, RAISED, NUMBERS, UNSEEN, MAYBE_LISTING, MENU = range(11, 17)

_TAGS_BY_ROLE = {
    LINK: "a",
    BLOCK: "address article aside blockquote button caption center dd details dialog div dl dt fieldset "
    "figcaption figure form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu noscript ol p section "
    "summary table tbody td tfoot th thead tr ul",
    FURNITURE: "nav footer",
    SKIP: "-comment audio canvas datalist embed iframe input link map meta noembed noframes rp rt select "
    "source style svg template textarea title video xml",
    BREAK: "br",
    RULE: "hr",
    LISTING: "pre xmp listing",
    INLINE_CODE: "code kbd samp tt",
    SCRIPT: "script",
    IMAGE: "img",
    MATH: "math mjx-container m:math mml:math",
    RAISED: "sup sub",
}
ROLES = {tag: role for role, tags in _TAGS_BY_ROLE.items() for tag in tags.split()}

_CLASSES_BY_ROLE = {
    MENU: "breadcrumb breadcrumbs dropdown-menu footer mega-menu menu-item-has-children nav navbar "
    "navbar-nav site-footer site-header sub-menu submenu widget-area",
    MAYBE_LISTING: "blockcode cm-content cnblogs_code code code-block code_block codeblock codebox "
    "codecolorer CodeMirror-code code-snippet crayon-pre fragment hljs js-file-line-container "
    "programlisting syntaxhighlighter urvanov-syntax-highlighter-pre view-lines",
    NUMBERS: "blob-num crayon-nums gutter line-numbers line_numbers lineno linenos linenumber "
    "urvanov-syntax-highlighter-nums",
    MATH: "arithmatex katex katex-display math math-container MathJax MathJax_CHTML MathJax_Display "
    "MathJax_MathML MathJax_Preview MathJax_SVG MathJax_SVG_Display MJXc-display mwe-math-element ztext-math",
    UNSEEN: "anchorjs-link hash-link headerlink jammer mw-editsection screen-reader-text sr-only "
    "visually-hidden visuallyhidden",
}
_CLASS_ROLES = {name: role for role, names in _CLASSES_BY_ROLE.items() for name in names.split()}
SPECIAL_NAMES = frozenset(_CLASS_ROLES)
SPECIAL_IDS: dict[str | None, int] = dict.fromkeys(
    ("contentinfo", "footer", "masthead", "nav", "navbar", "navigation", "onetrust-consent-sdk"), MENU
)
"""Values of `id` or `role`."""


def role_of_class(names: str) -> int:
    return next(_CLASS_ROLES[name] for name in names.split() if name in _CLASS_ROLES)


def is_furniture(node: LexborNode, by_name: bool) -> bool:
    """A menu left unclosed swallows the page, and a name is weaker evidence than a tag."""
    if not by_name:
        return node.css_first("main, article, h1") is None
    if node.css_first("a") is None or node.css_first("main, article, h1, pre") is not None:
        return False
    return node.tag != "a" and len(node.css("p, br")) <= len(node.css("a"))
