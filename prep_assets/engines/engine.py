"""What the pipeline asks of an engine."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

R = TypeVar("R")

# The engine gives each task a core, so libraries must not start threads of their own.
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Each task needs about the memory that the last one freed. Giving it back to the system in between, as
    # allocators do with large blocks, costs a page fault for every 4 KB that is touched again.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_MMAP_THRESHOLD_": "200000000",
    "MALLOC_TRIM_THRESHOLD_": "400000000",
    "MALLOC_ARENA_MAX": "1",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


class Engine(Protocol):
    """Tasks write their results to the store and are deterministic, so an engine may run one twice."""

    workers: int

    def submit(self, function: Callable[..., R], *arguments: Any) -> Future[R]:
        """Run a module-level function somewhere. May be called from several threads."""

    def close(self) -> None:
        """Stop at once, whatever is still running."""
