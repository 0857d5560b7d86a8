"""`prep init`."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from prep_assets.cli.terminal import note, print_table, say, size
from prep_assets.config.loading import FILE_NAME, similar_path
from prep_assets.errors import PrepError
from prep_assets.insight.first_look import Found, look_at

_GENERAL = {"web": 0.65, "book": 0.15, "code": 0.15, "dialogue": 0.05}
_USUAL_ROW, _LEAST_ROWS = 4096, 16
_CHARS_PER_TOKEN = 5  # on the high side, so that a tiny corpus is sure to fill its rows

_SETTINGS = """
rules:                        # every other limit comes from the preset for the source's kind
  # min_chars: 50             # unset: 50, and less for classical Chinese verse
  # languages: [{languages}]  # unset: keep all

dedup:
  threshold: 0.8              # similarity from which two documents are copies

# Unset: a BPE is trained on this corpus, and pinned. To go on training a model, name its tokenizer.
# tokenizer: {{name: openai-community/gpt2}}

{mix}

pack:
  seq_len: {seq_len}
  formats: [packed, llamafactory]   # also megatron, nanogpt, parquet
"""


def execute(options: Namespace) -> None:
    path = Path(options.folder or options.project).absolute()
    path = path if path.suffix in (".yaml", ".yml") and not path.is_dir() else path / FILE_NAME
    if not path.parent.is_dir():
        raise PrepError(f"There is no folder at {path.parent}. {similar_path(path.parent)}")
    if path.exists():
        raise PrepError(f"{path} exists already, and was left as it is.")
    found = look_at(path.parent)
    if not found:
        raise PrepError(
            f"Found no documents in {path.parent}. Put files there, a folder for each source, and try again."
        )
    print_table(
        [
            "source",
            "kind",
            "batches",
            "files",
            "size",
            "formats",
            "encodings",
            "languages",
            "characters (min, median, max)",
        ],
        (_summary(own) for own in found),
    )
    for own in found:
        for problem in own.survey.problems[:3]:
            note(f"{own.name}: {problem}")
        if own.survey.dropped:
            note(f"{own.name}: dropped from the sample: {_most_common(own.survey.dropped)}")
    with path.open("x", encoding="utf-8") as file:
        file.write(_project_file(found, options.recipe))
    say(f"\nWrote {path}. Check each source's kind and licence, then: prep run")


def _most_common(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(4))


def _summary(found: Found) -> list[object]:
    seen, lengths = found.survey, found.lengths
    spread = ", ".join(f"{lengths[at]:,}" for at in (0, len(lengths) // 2, -1)) if lengths else ""
    counted = map(_most_common, (seen.formats, seen.encodings, found.languages))
    return [found.name, found.kind, seen.batches, seen.files, size(seen.bytes), *counted, spread]


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"\w[\w./+-]*", text) and text.lower() != "null"
    return text if is_plain else orjson.dumps(text).decode()


def _source_lines(found: Found, domain: str | None) -> Iterator[str]:
    yield f"  {_quoted(found.name)}:"
    yield f"    path: {_quoted(found.path)}"
    if found.exclude:
        yield f"    exclude: [{', '.join(map(_quoted, found.exclude))}]"
    yield f"    kind: {found.kind}"
    if domain:
        yield f"    domain: {domain}"
    yield "    # licence: CC-BY-4.0"
    if found.survey.lacks_text_field:
        yield "    # fields: {text: NAME}      # if its rows keep their text under another name"
        yield "    # fields: {any_text: [NAME, OTHER]}   # or this, if the name differs from file to file"


def _project_file(found: Sequence[Found], recipe: str | None) -> str:
    # In continued pre-training the new domain is usually the least of the data.
    target = min(found, key=lambda own: own.survey.bytes) if recipe == "continued" else None
    if target and len(found) < 2:
        raise PrepError(
            "The `continued` recipe needs two sources: the domain's text, and general text to mix it with."
        )
    if target:
        note(
            f"Took `{target.name}` for the domain's text. If it is another source, change the `domain` lines."
        )
    lines = [
        "# Paths are relative to this file, and each subfolder of a path is a batch.",
        "# A source's kind picks its rules: web, book, code, dialogue or formulaic.",
        "sources:",
        *(
            line
            for own in found
            for line in _source_lines(own, ("target" if own is target else "general") if target else None)
        ),
    ]
    languages = sum((own.languages for own in found), Counter[str]())
    named = [
        name
        for name, count in languages.most_common()
        if name not in ("code", "unknown") and 20 * count > languages.total()
    ]
    return (
        "\n".join(lines)
        + "\n"
        + _SETTINGS.format(languages=", ".join(named), mix=_mix(found, recipe), seq_len=_seq_len(found))
    )


def _mix(found: Sequence[Found], recipe: str | None) -> str:
    shares = {kind: share for kind, share in _GENERAL.items() if any(own.kind == kind for own in found)}
    if any(own.kind == "formulaic" for own in found):
        shares["formulaic"] = 0.05
    percents = {kind: round(100 * share / sum(shares.values())) for kind, share in shares.items()}
    percents[next(iter(percents))] += 100 - sum(percents.values())
    general = (
        "shares: {" + ", ".join(f"{kind}: {percent / 100:g}" for kind, percent in percents.items()) + "}"
    )
    continued = "shares: {target: {min: 0.1, max: 0.3}, general: {min: 0.7, max: 0.9}}"
    return "\n".join(
        [
            "mix:                          # unset: every document, once",
            "  # total_tokens: 8M          # unset: the largest mix that honours the shares",
            "  # General pre-training:",
            f"  {'' if recipe == 'general' else '# '}{general}",
            "  # Continued pre-training, with `domain: target` or `domain: general` on each source:",
            f"  {'' if recipe == 'continued' else '# '}{continued}",
        ]
    )


def _seq_len(found: Sequence[Found]) -> int:
    """Shorter rows for a handful of files, which would not fill a usual one."""
    chars = sum(max(sum(own.lengths), own.survey.bytes // 50) for own in found)
    return next(
        (own for own in (_USUAL_ROW, 1024, 256, 64) if chars >= own * _LEAST_ROWS * _CHARS_PER_TOKEN // 4), 16
    )
