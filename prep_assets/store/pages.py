"""The HTML pages that commands write among the user's own files."""

from pathlib import Path

from prep_assets.errors import PrepError

_MARK_WITHIN_BYTES = 200


def generator_tag(command: str) -> str:
    return f'<meta name="generator" content="prep {command}">'


def refuse_to_overwrite(path: Path, command: str) -> None:
    """Unless the file is an earlier page of the same command."""
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            if generator_tag(command).encode() in file.read(_MARK_WITHIN_BYTES):
                return
    if path.exists() or path.is_symlink():
        raise PrepError(
            f"{path} is not a page that `prep {command}` wrote, so it stays. Name another with -o."
        )
