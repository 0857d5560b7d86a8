"""Crawling into a folder of WARC files. Scrapy runs in a child process, and is imported only there."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

from prep_assets.config.inputs import Crawl
from prep_assets.errors import PrepError
from prep_assets.sources.discovery import InputFile, local_file

COMPLETE = "complete"
"""The file that is written last."""


def is_complete(folder: Path) -> bool:
    return (folder / COMPLETE).exists()


def crawled_files(folder: Path) -> list[InputFile]:
    """The WARC files of a complete crawl; none before that."""
    return [local_file(path) for path in sorted(folder.glob("*.warc.gz"))] if is_complete(folder) else []


def crawl(settings: Crawl, folder: Path) -> None:
    """Starts or resumes the crawl in `folder`, and returns when it is complete."""
    if is_complete(folder):
        return
    if importlib.util.find_spec("scrapy") is None:
        raise PrepError("Crawling needs Scrapy. Install prep with its `crawl` extra: pip install '.[crawl]'")
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-P", "-m", f"{__name__}.process", str(folder)]
    with (
        tempfile.TemporaryFile() as messages,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=messages, stderr=messages) as child,
    ):
        # The pipe then stays open: the child stops when it closes, however this process ends.
        if child.stdin:
            child.stdin.write(settings.model_dump_json().encode() + b"\n")
            child.stdin.flush()
        child.wait()
        messages.seek(0)
        last_line = messages.read().decode(errors="replace").strip().rpartition("\n")[2]
    if not is_complete(folder):
        raise PrepError(last_line or "The crawl was interrupted. Run again to resume it.")
