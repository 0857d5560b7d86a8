"""Finding, loading and calling the user's own functions."""

import ast
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from prep_assets.config.extensions import Function
from prep_assets.config.project import suggestion
from prep_assets.errors import PrepError


def code_files(file: Path) -> list[Path]:
    """The file, and all files beside or below it that it imports, however indirectly."""
    found = [file]
    for path in found:
        # A file that does not parse has a fingerprint all the same, and fails when it is run.
        with suppress(OSError, SyntaxError, ValueError):
            for node in ast.walk(ast.parse(path.read_bytes())):
                names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                names += (
                    [node.module]
                    if isinstance(node, ast.ImportFrom) and node.module and not node.level
                    else []
                )
                for top in (file.with_name(name.partition(".")[0]) for name in names):
                    beside = [top.with_suffix(".py"), *sorted(top.glob("**/*.py"))]
                    found += (own for own in beside if own.is_file() and own not in found)
    return found


@lru_cache(maxsize=32)
def _module(file: Path, sources: tuple[tuple[Path, bytes], ...]) -> ModuleType:
    paths = {str(path) for path, _ in sources}
    for name in [name for name, module in sys.modules.items() if vars(module).get("__file__") in paths]:
        del sys.modules[name]  # a worker can outlive an edit
    module = sys.modules[f"prep_user_{file.stem}"] = ModuleType(f"prep_user_{file.stem}")
    module.__file__ = str(file)
    sys.path.insert(0, str(file.parent))
    # Cached bytecode is checked by the second, so a quick edit of the same length would be missed.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(sources[0][1], file, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.append(sys.path.pop(0))
    return module


def load(named: Function) -> Callable[..., Any]:
    with blamed_on(named, "while it was loaded"):
        module = _module(named.file, tuple((path, path.read_bytes()) for path in code_files(named.file)))
    if not callable(function := getattr(module, named.function, None)):
        known = (name for name, value in vars(module).items() if callable(value))
        raise PrepError(
            f"{named.file} has no function `{named.function}`. {suggestion(named.function, known)}"
        )
    return function  # type: ignore[no-any-return]


@contextmanager
def blamed_on(named: Function, occasion: str) -> Iterator[None]:
    """A fault in the user's code fails the partition: dropping the document would hide a bug."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == str(named.file)
        ]
        where = f"{named.file}:{lines[-1]}" if lines else named.file
        raise PrepError(
            f"{where}: {named.function} failed {occasion}: {type(error).__name__}: {error}"
        ) from None


def apply(named: Function, ids: list[str], texts: list[str], check: Callable[[Any], Any]) -> list[Any]:
    """The function's checked result for each text."""
    function, results = load(named), []
    for document_id, text in zip(ids, texts, strict=True):
        with blamed_on(named, f"on document {document_id}"):
            results.append(check(function(text)))
    return results


def as_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, not {type(value).__name__}")
    return value.encode("utf-8", "replace").decode()
