"""The lock of a store in S3, which machines share: an object that its holder keeps writing anew.

Each write is conditional on the version last seen, so of two that race only one succeeds. No clock is compared
with another machine's: a lease has run out once a waiter has seen it stand still for long enough.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from prep_assets.errors import PrepError
from prep_assets.store.files import read_json, write_json
from prep_assets.store.s3 import read_label, write_label

RENEW_SECONDS, EXPIRY_SECONDS = 15.0, 120.0
_POLL_SECONDS = 1.0


@contextmanager
def leased(path: Path, receipt: Path, say: Callable[[str], None]) -> Iterator[None]:
    """`receipt` is a local file that only the holder of the local lock uses. By it, the run after a killed one
    knows the lease for its own, and need not wait."""
    token, ended = uuid4().hex, threading.Event()
    ours = [token, *(read_json(receipt) or ())[:2]]
    write_json(receipt, ours)

    def claim(expired: str | None = None) -> str | None:
        """Take the lease. Where another run has it, return the version that stands."""
        while True:
            holder, version = read_label(path)
            if version not in (None, expired) and holder not in ours:
                return version
            if write_label(path, token, version):
                return None

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(PrepError):  # a fault that lasts fails the run's own requests too
                holder, version = read_label(path)
                if holder != token:
                    say("Another run took the store while this one was out of touch, so this one stops.")
                    os._exit(1)  # as if killed, which the store survives: an orderly end would still write
                write_label(path, token, version)

    if seen := claim():
        say(f"A run elsewhere is using {path.parent}. Waiting for it to end.")
    since = time.monotonic()
    while seen:
        time.sleep(_POLL_SECONDS)
        found = claim(seen if time.monotonic() - since > EXPIRY_SECONDS else None)
        seen, since = found, since if found == seen else time.monotonic()
    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        ended.set()
        renewing.join()
        with suppress(PrepError):  # left behind, it runs out
            if read_label(path)[0] == token:
                path.unlink()
