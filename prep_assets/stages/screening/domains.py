"""The user's blocked domains."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa

from prep_assets.config.screening import Harm
from prep_assets.stages.screening.lexicon import file_versions, list_lines


def _host(address: str) -> str:
    """The host of a URL or of a bare name, in lower-case ASCII; empty if it has none."""
    with suppress(ValueError):
        host = (urlsplit(address if "//" in address else "//" + address).hostname or "").strip("*.")
        return host if host.isascii() else host.encode("idna").decode()
    return ""


@lru_cache(maxsize=2)
def _blocked(inline: tuple[str, ...], files: tuple[tuple[Path, int], ...]) -> frozenset[str]:
    listed = (line.partition("#")[0].split()[-1] for path, _ in files for _, line in list_lines(path))
    return frozenset(map(_host, (*inline, *listed))) - {""}


def blocked_domains(urls: pa.Array, settings: Harm) -> list[str | None]:
    """For each URL, the blocked domain that it lies in, or None."""
    blocked = _blocked(settings.domains, file_versions(settings.domain_files))
    if not blocked:
        return [None] * len(urls)

    def look_up(url: str | None) -> str | None:
        host = _host(url or "")[-253:]
        while host and host not in blocked:
            host = host.partition(".")[2]
        return host or None

    return list(map(look_up, urls.to_pylist()))
