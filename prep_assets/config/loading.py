"""Reads a project file and those it extends. Every fault becomes one line: file, line, field, and cause."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from prep_assets.config.base import Written
from prep_assets.config.project import Project, SettingError, suggestion
from prep_assets.errors import PrepError
from prep_assets.text.decoding import decode_bytes

FILE_NAME = "prep.yaml"
_MOST_BYTES, _MOST_VALUES, _MOST_DEPTH = 4_000_000, 500_000, 20
_NOT_INHERITED = ("output", "store")
# Merging these key by key would leave two kinds of tokenizer, or shares that exceed the whole.
_REPLACED_WHOLE = (("tokenizer",), ("mix", "shares"), ("mix", "languages"), ("mix", "lengths"))

Place = Sequence[str | int]


@dataclass(frozen=True)
class ProjectFile:
    path: Path
    settings: Project
    written: dict[str, Any]
    """The merged files before validation, whose keys know their file and line."""

    def fault(self, place: Place, message: str) -> PrepError:
        return PrepError(_describe(self.path, self.written, place, message))


def load_project(file_or_folder: str | Path) -> ProjectFile:
    path = Path(os.path.abspath(Path(file_or_folder).expanduser()))  # noqa: PTH100 (links stay links)
    if path.is_dir():
        names = (path / FILE_NAME, path / "prep.yml")
        path = next((name for name in names if name.exists()), names[0])
    if not path.is_file():
        above = next((own for own in path.parents[1:] if (own / path.name).is_file()), None)
        hint = (above and f"For the one above, add `-p {above / path.name}`.") or similar_path(path)
        hint = hint or "`prep init` writes one; `-p` points at another."
        raise PrepError(f"There is no project file at {path}. {hint}")
    written = _read_with_bases(path, ())
    try:
        return ProjectFile(path, Project.model_validate(written), written)
    except ValidationError as invalid:
        # A misspelt key also makes the right one missing; the spelling is the cause.
        errors = [
            error for error in invalid.errors() if error["type"] == "extra_forbidden"
        ] or invalid.errors()
        # Likewise a list whose items are wrong also counts as too short.
        errors = [error for error in errors if error["type"] != "too_short" or not error["input"]] or errors
        lines = dict.fromkeys(_describe(path, written, *_explain(error)) for error in errors)
        raise PrepError("\n".join(lines)) from None


def similar_path(missing: Path) -> str:
    """A hint at what exists in place of a path that does not, or an empty string."""
    while not missing.parent.exists():
        missing = missing.parent
    try:
        hint = suggestion(missing.name, (entry.name for entry in missing.parent.iterdir()))
    except OSError:
        return ""
    return hint if hint.endswith("?") and not missing.exists() else ""


def _read_with_bases(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    written = _read(path)
    if (base := written.get("extends")) is None:
        return _merge({}, written, ())
    base_path = Path(os.path.normpath(path.parent / Path(str(base).replace("\\", "/")).expanduser()))
    base_path = base_path / FILE_NAME if base_path.is_dir() else base_path
    if not base_path.is_file():
        message = f"{base_path} does not exist. {similar_path(base_path)}"
        raise PrepError(_describe(path, written, ["extends"], message))
    if base_path.resolve() in (*extended_by, path.resolve()):
        raise PrepError(_describe(path, written, ["extends"], "the files extend each other in a circle"))
    inherited = _read_with_bases(base_path, (*extended_by, path.resolve()))
    return _merge({key: value for key, value in inherited.items() if key not in _NOT_INHERITED}, written, ())


def _merge(base: dict[str, Any], own: dict[str, Any], place: tuple[str, ...]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in own.items():
        inherited = merged.pop(key, None)  # popped, so that the key names the file that wrote it last
        if isinstance(value, dict):
            keeps = isinstance(inherited, dict) and (*place, key) not in _REPLACED_WHOLE
            merged[key] = _merge(inherited if keeps else {}, value, (*place, key))
        elif value is None and place == ("sources",) and inherited is not None:
            continue  # `name: null` leaves an inherited source out
        elif value is None and _model_at((*place, key)):
            merged[key] = inherited or {}  # a heading whose lines are all commented out
        elif (*place, key) != ("extends",):
            merged[key] = value
    return merged


def _read(path: Path) -> dict[str, Any]:
    """Scalars stay text for the model to convert: to YAML, the language `no` is false and `1.10` is 1.1."""
    budget = iter(range(_MOST_VALUES))

    def convert(node: yaml.Node, depth: int) -> Any:
        if depth > _MOST_DEPTH or next(budget, None) is None:
            raise PrepError(f"{path}: more than {_MOST_DEPTH} levels or {_MOST_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return convert_mapping(node, depth + 1)
        if node.tag.endswith(":null"):
            return None
        text = Written(node.value)
        text.file, text.line = path, node.start_mark.line + 1
        return text

    def convert_mapping(node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        anchored: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = convert(key_node, depth), convert(value_node, depth)
            if not isinstance(key, str) or key in own:
                cause = f"`{key}` is given twice" if isinstance(key, str) else "a key must be a name"
                raise PrepError(f"{path}:{key_node.start_mark.line + 1}: {cause}")
            parts = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(part, dict) for part in parts):
                anchored = {name: item for part in reversed(parts) for name, item in part.items()}
            else:
                own[key] = value
        return anchored | own

    try:
        if path.stat().st_size > _MOST_BYTES:
            raise PrepError(f"{path}: a project file is at most {_MOST_BYTES // 10**6} MB. Is this one?")
        root = yaml.compose(decode_bytes(path.read_bytes()), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        if error.context_mark and "simple key" in str(error.context):
            line, cause = (
                f":{error.context_mark.line + 1}",
                "expected a colon and an ordinary space after the key",
            )
        raise PrepError(f"{path}{line}: not valid YAML: {cause}") from None
    except (yaml.YAMLError, OSError, RecursionError) as error:
        raise PrepError(f"{path}: cannot be read: {error}") from None
    if not isinstance(root, yaml.MappingNode):
        raise PrepError(
            f"{path}: expected settings such as `sources:`, each key followed by a colon and a space"
        )
    return convert_mapping(root, 0)


def _alternatives(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) not in (dict, tuple):
        for argument in get_args(annotation):
            yield from _alternatives(argument)


def _model_at(place: Place) -> type[BaseModel] | None:
    """The group of settings that belongs at a place, if one does."""

    def is_model(annotation: Any) -> bool:
        return isinstance(annotation, type) and issubclass(annotation, BaseModel)

    found: list[Any] = [Project]
    for key in place:
        inner = [
            kind.model_fields[key].annotation for kind in found if is_model(kind) and key in kind.model_fields
        ]
        inner += [
            get_args(kind)[get_origin(kind) is dict] for kind in found if get_origin(kind) in (dict, tuple)
        ]
        found = [kind for annotation in inner for kind in _alternatives(annotation)]
    return next(filter(is_model, found), None)


def _explain(error: ErrorDetails) -> tuple[Place, str]:
    place, given, context = error["loc"], error["input"], error.get("ctx", {})
    if isinstance(cause := context.get("error"), SettingError):
        return (*place, *cause.place), str(cause)
    if error["type"] == "extra_forbidden":
        model = _model_at(place[:-1])
        known = [*(model.model_fields if model else ()), *(["extends"] if len(place) == 1 else [])]
        homes = [
            name
            for name in Project.model_fields
            if (group := _model_at([name])) and place[-1] in group.model_fields
        ]
        hint = f"It belongs under `{homes[0]}:`." if homes else suggestion(str(place[-1]), known)
        return place, f"unknown key. {hint}"
    if error["type"] == "literal_error":
        return (
            place,
            f"`{given}` is not known. {suggestion(str(given), context['expected'].split(chr(39))[1::2])}",
        )
    if error["type"] == "missing":
        return place, "this setting is required"
    if error["type"] in ("model_type", "dict_type"):
        return place, f"expected `key: value` settings here, not `{given}`"
    if error["type"] in ("tuple_type", "list_type", "frozen_set_type"):
        return place, f"expected a list, such as `[{given}]`"
    if cause is not None:
        return place, str(cause)
    return place, error["msg"].replace("Input should", "should") + f" (found `{given}`)"


def _describe(path: Path, written: Any, place: Place, message: str) -> str:
    where, shown = str(path), []
    for step in place:
        if isinstance(written, dict):
            if key := next((key for key in written if key == step), None):
                where, written = f"{key.file}:{key.line}", written[key]
            shown.append(str(step))
    return f"{where}: {'.'.join(shown)}: {message}".strip()
