"""From a row of JSON, Parquet or CSV to a record: which field is the text, and what is carried along."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

import orjson

from prep_assets.config.inputs import FieldNames, Input
from prep_assets.errors import PrepError
from prep_assets.sources.dialogue import render_answers, render_chat
from prep_assets.sources.markup import unrendered
from prep_assets.sources.records import Format, Record
from prep_assets.sources.streams import Item

Row = dict[str, Any]

# Tried in order, whatever their case.
_TEXT = ("text", "正文", "文本")
_LAST_RESORT = ("content", "内容", "body", "markdown", "article", "document", "raw_content")
_CHAT = ("messages", "conversations", "conversation", "dialogue", "dialog")
_QUESTION = ("question", "instruction", "prompt", "query", "problem", "问题")
_BEFORE_QUESTION = ("history", "context", "passage", "content")
_ANSWER = ("answer", "answers", "output", "response", "completion", "solution", "答案", "回答")
_LABELS = {
    "url": ("url", "uri", "link", "链接", "网址"),
    "timestamp": ("timestamp", "date", "日期"),
    "title": ("title", "标题"),
    "path": ("path", "file_path", "filepath", "filename", "file_name", "max_stars_repo_path"),
}
_YEAR_FIRST = re.compile(r"(\d{4})[/.年-](\d\d?)[/.月-](\d\d?)日?( \d\d:\d\d(?::\d\d)?)?")
_MOST_LAYOUTS = 1024


class NoTextField(PrepError):
    """No row of a file has a field that could be its text."""


class Body(NamedTuple):
    """One way to get a document out of a row."""

    keys: tuple[str, ...]
    format: Format
    render: Callable[[list[Any]], str | None] | None = None
    """None for a single field that is taken as it is."""


class Layout(NamedTuple):
    bodies: list[Body]
    labels: list[tuple[str, str]]
    """The attribute of the record, and the key that fills it."""


def _join(values: list[Any]) -> str | None:
    if not all(value is None or isinstance(value, str) for value in values):
        return None
    return "\n\n".join(value for value in values if value) if any(v is not None for v in values) else None


def layout_of(keys: Iterable[str], source: Input) -> Layout:
    exact = tuple(keys)
    folded = {key.strip().lower(): key for key in reversed(exact)}

    def find(chosen: str | None, usual: tuple[str, ...] = ()) -> list[str]:
        wanted = (chosen,) if chosen else usual
        found = (name if name in exact else folded.get(name.strip().lower()) for name in wanted)
        return [key for key in found if key is not None]

    names = source.fields
    is_code = source.kind == "code"
    text: Format = "code" if is_code else "text"
    page: Format = "code" if is_code else "html"
    # Once the user has named a field, no other stands in for it.
    guess = not (
        names.text or names.any_text or names.raw_html or names.messages or names.question or names.answer
    )
    bodies = [Body((key,), page) for key in find(names.raw_html, ("raw_html",) * guess)]
    named = tuple(key for name in names.text for key in find(name))
    if named and len(named) == len(names.text):
        bodies.append(Body(named, text, _join if len(named) > 1 else None))
    bodies += [Body((key,), text) for key in find(None, names.any_text + _TEXT * guess)]
    bodies += [Body((key,), text, render_chat) for key in find(names.messages, _CHAT * guess)]
    if guess or names.question or names.answer:
        question, answer = find(names.question, _QUESTION), find(names.answer, _ANSWER)
        context, given = find(None, _BEFORE_QUESTION), find("input")
        if answer and (question or given):
            parts = dict.fromkeys((*context, *question[:1], *given, answer[0]))
            bodies.append(Body(tuple(parts), text, render_answers))
    bodies += [Body((key,), text) for key in find(None, (_LAST_RESORT + ("code",) * is_code) * guess)]
    bodies += [Body((key,), page) for key in find(None, ("html",) * guess)]
    labels = [
        (label, key) for label, usual in _LABELS.items() for key in find(getattr(names, label), usual)[:1]
    ]
    return Layout(bodies, labels)


def iso_timestamp(value: object) -> str | None:
    """ISO 8601 for a date that can be read in only one way. Others stay among the user's fields."""
    try:
        if isinstance(value, str):
            if len(value) in (10, 13) and value.isdigit():
                return iso_timestamp(int(value))
            if found := _YEAR_FIRST.fullmatch(value):
                value = f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}{found[4] or ''}"
            return (date if len(value) <= 10 else datetime).fromisoformat(value).isoformat()
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, int | float) and (1e8 < value < 4e9 or 1e11 < value < 4e12):
            return datetime.fromtimestamp(value if value < 4e9 else value / 1000, UTC).isoformat()
    except ValueError:
        pass
    return None


def to_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=str)
    except TypeError:  # a lone surrogate, a very long integer or very deep nesting
        return json.dumps(value, default=str, ensure_ascii=False).encode("utf-8", "replace")


_MOST_GAPS = 100


class RowReader:
    """Makes the records of one file, and remembers enough to explain a file that has none."""

    def __init__(self, item: Item) -> None:
        self._item = item
        self._most_bytes = item.source.limits.document_bytes
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._found_text = self._has_only_gaps = False

    def _layout(self, row: Row) -> Layout:
        keys = tuple(row)
        if keys not in self._layouts:
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.popitem()
            self._layouts[keys] = layout_of(keys, self._item.source)
        return self._layouts[keys]

    def has_text_field(self, row: Row) -> bool:
        return bool(self._layout(row).bodies)

    def record(self, row: Any, position: int, raw: bytes | None = None) -> Record:
        """The row is used up. `raw` is what a dropped record keeps."""
        if type(row) is not dict:
            if not isinstance(row, str | list):
                return self._item.dropped("not_a_row", "not an object", position, raw or to_json(row))
            row = {"text" if isinstance(row, str) else "messages": row}
        layout = self._layouts.get(tuple(row)) or self._layout(row)
        for body in layout.bodies:
            text = body.render([row[key] for key in body.keys]) if body.render else row[body.keys[0]]
            if type(text) is bytes:  # Parquet from writers that do not mark their strings
                text = text.decode("utf-8", "surrogateescape")
            if type(text) is str:
                self._found_text = True
                if text and not text.isspace():
                    break
        else:
            return self._without_text(row, layout, position, raw or to_json(row))
        try:
            content = text.encode()
        except UnicodeEncodeError as error:
            detail = f"a lone surrogate or a stray byte at character {error.start + 1}"
            return self._item.dropped("invalid_encoding", detail, position, raw or to_json(row))
        if len(content) > self._most_bytes:
            return self._item.too_large(position, content)
        if body.format == "text" and (remedy := unrendered(content)):
            return self._item.dropped("unrendered_markup", remedy, position, content)

        record = Record(content, body.format, self._item.label, position, "utf-8")
        record.recoded_from = self._item.recoded_from
        for key in body.keys:
            del row[key]
        if body.format == "html":
            row.pop("text", None)
        for label, key in layout.labels:
            value = iso_timestamp(row.get(key)) if label == "timestamp" else row.get(key)
            if type(value) is str:
                setattr(record, label, (value if value.isascii() else _valid(value)).strip() or None)
                del row[key]
        if row:
            record.fields = to_json(row).decode()
        return record

    def _without_text(self, row: Row, layout: Layout, position: int, raw: bytes) -> Record:
        if not layout.bodies:
            return self._item.dropped("missing_text", f"its fields: {_listed(row)}", position, raw)
        key = layout.bodies[0].keys[-1]
        value = row[key]
        # A short file can hold nothing but gaps. In a long one, the text must be in some other field.
        self._has_only_gaps = (value is None or isinstance(value, str)) and position <= _MOST_GAPS
        if value is None:
            return self._item.dropped("missing_text", f"`{key}` is null", position, raw)
        if isinstance(value, str) and not value.strip():
            return self._item.dropped("empty", f"`{key}` is blank", position, raw)
        return self._item.dropped("not_text", f"`{key}` holds a {type(value).__name__}", position, raw)

    def finish(self) -> None:
        if self._layouts and not self._found_text and not self._has_only_gaps:
            raise no_text_field(self._item, (key for keys in self._layouts for key in keys))


def no_text_field(item: Item, keys: Iterable[str]) -> NoTextField:
    found, fields = list(dict.fromkeys(keys)), item.source.fields
    cause = "no row has a usable text field"
    remedy = "Name the right one in the source, as in `fields: {text: NAME}`"
    folded = {key.strip().lower() for key in found}
    named = fields.text + fields.any_text
    if absent := [name for name in named if name.strip().lower() not in folded]:
        setting = "text" if fields.text else "any_text"
        cause = f"`fields.{setting}` names {_listed(absent)}, which this file lacks"
        if len(fields.text) > 1:
            cause += " (a list there is joined, so each file needs all of it)"
        if len(absent) == len(named):
            usual = layout_of(found, item.source.model_copy(update={"fields": FieldNames()})).bodies
            named += (next((body.keys[0] for body in usual if not body.render), "NAME"),)
        remedy = (
            "Mend the name. If the source's files keep their text under different names, "
            f"write `fields: {{any_text: [{_listed(named)}]}}`"
        )
    return NoTextField(
        f"{item.label}: {cause}. The fields found are: {_listed(found)}. "
        f"{remedy}, or list the file under `exclude`."
    )


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(_valid(key[:40]) for key in list(dict.fromkeys(keys))[:40]) or "none"


def _valid(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
