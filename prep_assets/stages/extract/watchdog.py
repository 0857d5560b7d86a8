"""Parsers run in a process beside the worker, so that one that hangs or crashes costs a single document."""

import logging
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

from prep_assets.engines.children import collect_garbage_rarely, follow_parent
from prep_assets.errors import Dropped

# In CPU seconds, which a busy machine does not change. The slowest real documents take a twentieth of this.
SECONDS, SECONDS_PER_MB = 30.0, 10.0
_MOST_MEMORY = 6_000_000_000
# Documents go in batches, through memory that both see. Copying and waking are costly beside a page.
_SHARED_BYTES, _BATCH = 4_000_000, 32
_WALL_FACTOR = 10  # for a parser that hangs without working


class Killed(Dropped):
    """The parser did not answer."""


class Document(NamedTuple):
    content: bytes | memoryview
    arguments: tuple[Any, ...]


def watched(function: Callable[..., str], content: bytes, *arguments: Any) -> str:
    """Call a module-level function on a document's bytes."""
    (answer,) = watched_each(function, [Document(content, arguments)])
    if isinstance(answer, Dropped):
        raise answer
    return answer


def watched_each(function: Callable[..., str], documents: Iterable[Document]) -> Iterator[str | Dropped]:
    """For each document, its text or why it has none."""
    from prep_assets.engines.exchange import grouped  # it imports Arrow, which the watched process can spare

    for batch in grouped(documents, lambda own: max(len(own.content), _SHARED_BYTES / _BATCH), _SHARED_BYTES):
        try:
            yield from _ask(function, batch)
        except Killed as killed:
            if len(batch) == 1:
                yield killed
            else:  # alone, each shows whether it was at fault
                for document in batch:
                    yield from watched_each(function, [document])


def _ask(function: Callable[..., str], batch: list[Document]) -> list[str | Dropped]:
    if not _sidecar()[0].is_alive():  # it died between documents, which is no fault of these
        _sidecar.cache_clear()
    process, pipe, shared = _sidecar()
    calls, end = [], 0
    for content, arguments in batch:
        start, end = end, end + len(content)
        if fits := end <= len(shared):
            shared[start:end] = content
        limit = SECONDS + SECONDS_PER_MB * len(content) / 1e6
        calls.append((limit, slice(start, end) if fits else bytes(content), arguments))
    seconds = max(limit for limit, _, _ in calls)
    try:
        pipe.send((function, calls))
        # A second at a time, so that a run which was suspended has not used its time up.
        has_answered = any(pipe.poll(1) for _ in range(round(seconds * _WALL_FACTOR)))
        answer = pipe.recv() if has_answered else TimeoutError
    except (EOFError, ConnectionError):
        process.join()
        answer = TimeoutError if process.exitcode == -getattr(signal, "SIGPROF", 0) else EOFError
    if isinstance(answer, list):
        return answer
    if isinstance(answer, Exception):
        raise answer
    process.kill()
    process.join()
    _sidecar.cache_clear()
    if answer is TimeoutError:
        raise Killed("parser_timeout", f"not done after {seconds:.0f} CPU seconds")
    if process.exitcode in (-signal.SIGTERM, -getattr(signal, "SIGKILL", 0)):
        raise ChildProcessError(
            0, "A parser was killed from outside. If memory ran out, try fewer `--workers`"
        )
    raise Killed("parser_crash", f"the parser ended with code {process.exitcode}")


@contextmanager
def untimed() -> Iterator[None]:
    """For work in the watched process that is not the document's fault."""
    left = signal.setitimer(signal.ITIMER_PROF, 0)[0] if sys.platform != "win32" else 0
    try:
        yield
    finally:
        if left:
            signal.setitimer(signal.ITIMER_PROF, left)


@cache
def _sidecar() -> tuple[BaseProcess, Connection, memoryview]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    shared = context.RawArray("B", _SHARED_BYTES)
    process = context.Process(target=_serve, args=(theirs, shared), daemon=True)
    process.start()
    theirs.close()
    ours.recv()  # so that a failure to start is never blamed on a document
    return process, ours, memoryview(shared).cast("B")


def _serve(pipe: Connection, shared: Any) -> None:
    follow_parent()
    collect_garbage_rarely()
    # What a parser has to say may quote the document, and belongs in its drop reason if anywhere.
    warnings.simplefilter("ignore")
    logging.disable()
    # numba imports all of scipy.linalg where it is installed, which is a third of the time it takes to start.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(
            resource.RLIMIT_DATA, (_MOST_MEMORY if hard < 0 else min(hard, _MOST_MEMORY), hard)
        )
    pipe.send(None)
    while True:
        try:
            function, calls = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send([_call(function, memoryview(shared), *call) for call in calls])
        except ImportError as error:
            pipe.send(error)


def _call(
    function: Callable[..., str],
    shared: memoryview,
    seconds: float,
    sent: slice | bytes,
    arguments: tuple[Any, ...],
) -> str | Dropped:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)  # unhandled, so it ends even a loop in C
    try:
        content = sent if isinstance(sent, bytes) else shared[sent].tobytes()
        return function(content, *arguments).encode("utf-8", "replace").decode()
    except ImportError:
        raise
    except Dropped as dropped:
        return dropped.with_traceback(None)  # which would hold on to the parsed document
    except Exception as error:
        return Dropped("extraction_error", f"{type(error).__name__}: {error}"[:300])
