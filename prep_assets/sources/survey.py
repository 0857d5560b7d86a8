"""A quick look at what a source holds, for `prep init`. It opens a bounded number of files."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice

from prep_assets.config.base import Kind
from prep_assets.config.inputs import Input
from prep_assets.errors import PrepError
from prep_assets.sources import names
from prep_assets.sources.discovery import InputFile, find_batches
from prep_assets.sources.reading import read_records
from prep_assets.sources.records import Record
from prep_assets.sources.rows import NoTextField
from prep_assets.text.decoding import detect_encoding

_MOST_FILES = 100
_MOST_SAMPLE_BYTES = 128 << 20
# The scripts and styles that a browser saves beside a page do not make a folder of code.
_PAGE_ASSETS = ("css", "javascript")


@dataclass
class Survey:
    batches: int = 0
    files: int = 0
    bytes: int = 0
    formats: Counter[str] = field(default_factory=Counter)
    """Files, by the format that their names show."""
    encodings: Counter[str] = field(default_factory=Counter)
    """Of the sample's text, as it is in the files."""
    records: list[Record] = field(default_factory=list)
    """Good records, from the start of files of every format."""
    dropped: Counter[str] = field(default_factory=Counter)
    """The reasons met while sampling."""
    problems: list[str] = field(default_factory=list)
    """What the user must see to, such as a file with no text field."""
    lacks_text_field: bool = False
    kind: Kind = "web"
    """`code` if that is what most of it is; otherwise the source's own kind."""


def survey(source: Input, most_records: int = 200) -> Survey:
    batches = find_batches(source)
    files = [file for batch in batches.values() for file in batch]
    if source.kind != "code" and _is_code([file.name for file in files if not file.left_out]):
        return survey(source.model_copy(update={"kind": "code"}), most_records)
    found = Survey(len(batches), len(files), sum(file.size for file in files), kind=source.kind)
    by_format: dict[str, list[InputFile]] = defaultdict(list)
    for file in files:
        by_format[_format_by_name(file)].append(file)
    found.formats.update({format: len(group) for format, group in by_format.items()})

    chosen = _spread(list(by_format.values()), min(_MOST_FILES, most_records))
    met: list[Record] = []
    for index, file in enumerate(chosen):
        share = max((most_records - len(met)) // (len(chosen) - index), 1)
        room = _MOST_SAMPLE_BYTES // len(chosen)
        start = len(met)
        try:
            for record in islice(read_records(file, source), share):
                met.append(record)
                if (room := room - len(record.content)) < 0:
                    break
        except PrepError as error:
            found.problems.append(str(error))
            found.lacks_text_field |= isinstance(error, NoTextField)
            continue
        if all(record.reason == "missing_text" for record in met[start:]):
            found.problems.append(f"{file.name}: its first rows have no text; {met[-1].detail}")
            found.lacks_text_field = True
    # Rows and archives show that they hold code only once they are opened.
    if source.kind != "code" and _is_code([r.path or "" for r in met if r.reason != "binary_file"]):
        return survey(source.model_copy(update={"kind": "code"}), most_records)
    markup = {record.detail: record.file for record in reversed(met) if record.reason == "unrendered_markup"}
    found.problems += (f"{name} is {remedy}." for remedy, name in markup.items())
    for record in met:
        if record.reason:
            found.dropped[record.reason] += 1
            continue
        found.records.append(record)
        if record.format not in ("pdf", "docx", "epub"):
            known = record.recoded_from or record.encoding
            found.encodings[known or detect_encoding(record.content, record.declared_encoding)] += 1
    return found


def _format_by_name(file: InputFile) -> str:
    if file.left_out:
        return "left out"
    suffix = names.suffix_of(file.name)
    if not suffix[:1].isalpha():  # `ls.1` and `part.003` name no format
        return "other"
    return names.FORMATS.get(suffix) or ("code" if suffix in names.CODE_LANGUAGES else suffix[:12])


def _is_code(paths: list[str]) -> bool:
    suffixes = Counter(map(names.suffix_of, paths))
    has_pages = any(names.FORMATS.get(suffix) == "html" for suffix in suffixes)
    code = other = 0
    for suffix, count in suffixes.items():
        language = names.CODE_LANGUAGES.get(suffix)
        if language is None:
            # A project has a few notes and tables. One table among scripts is a data set and its tools.
            other += count * (20 if names.FORMATS.get(suffix) in ("jsonl", "parquet", "warc") else 1)
        elif language not in ("yaml", "toml") and not (has_pages and language in _PAGE_ASSETS):
            code += count
    return code > 0 and 2 * code >= other


def _spread(groups: list[list[InputFile]], most: int) -> list[InputFile]:
    """Files of each format in proportion, but at least one, evenly spaced."""
    total = sum(map(len, groups))
    chosen = []
    for group in sorted(groups, key=len):
        count = min(max(most * len(group) // total, 1), len(group))
        chosen += [group[index * len(group) // count] for index in range(count)]
    return chosen[:most]
