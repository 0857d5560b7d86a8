"""The site of a URL, by which templates are found and a mix is spread."""

import pyarrow as pa
import pyarrow.compute as pc

_HOST = r"^\s*(?:[a-z][a-z0-9+.-]*://|//)(?:[^/?#@]*@)?(?:www\.)?(?P<host>[^/?#:\s]+)|^(?:www\.)?(?P<bare>[^/?#:\s]+\.[a-z]{2,})/"


def sites_of(urls: pa.Array) -> pa.Array:
    """The host in lower case, less `www.`; null where there is none."""
    found = pc.extract_regex(pc.ascii_lower(urls), _HOST)
    return pc.binary_join_element_wise(*found.flatten(), "")
