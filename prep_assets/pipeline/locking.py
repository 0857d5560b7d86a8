"""One writer of a store at a time, be it the command line or Dagster's daemon."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from prep_assets.pipeline.corpus import Corpus
from prep_assets.store.files import is_local


@contextmanager
def exclusive(corpus: Corpus, say: Callable[[str], None]) -> Iterator[None]:
    """Wait for the store, and see it as it is by then. The local lock ends with the process, however that ends."""
    corpus.local.mkdir(parents=True, exist_ok=True)
    lock = FileLock(corpus.local / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Another run is using {corpus.store.root}. Waiting for it to end.")
        lock.acquire()
    with ExitStack() as held:
        held.callback(lock.release)
        if not is_local(corpus.store.root):
            from prep_assets.store.lease import leased

            held.enter_context(leased(corpus.store.root / "lease", corpus.local / "lease.json", say))
        corpus.reload()
        yield
