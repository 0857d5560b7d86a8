"""From stored scores and thresholds to verdicts. It reads no text and loads no compiler, so it is quick."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.config.rules import Rules, Thresholds


class Limit(NamedTuple):
    reason: str
    score: str
    setting: str
    direction: Literal["min", "max"]
    description: str
    evidence: str | None = None
    """The column that says what was matched."""


_HARM = "harm_evidence"
Ranges = Mapping[str, tuple[float | None, float | None]]
"""The least and greatest value to keep, for columns that a project adds, such as `classifier.spam`."""

# The first limit that a document breaks is its reason, so causes stand before their symptoms.
LIMITS = (
    Limit("too_short", "chars", "min_chars", "min", "too few characters"),
    Limit("short_verse", "verse_chars", "min_verse_chars", "min", "a poem of too few characters"),
    Limit("too_long", "chars", "max_chars", "max", "too many characters"),
    Limit("garbled", "garbled_share", "max_garbled_share", "max", "left by a wrong decoding"),
    Limit("rare_han", "rare_han_share", "max_rare_han_share", "max", "rare Han, as from a wrong decoding"),
    Limit("encoded", "encoded_share", "max_encoded_share", "max", "base64 or hexadecimal data"),
    Limit("minified", "minified_share", "max_minified_share", "max", "code with its layout removed"),
    Limit("generated", "generated_marks", "max_generated_marks", "max", "code that a tool wrote"),
    Limit("data_file", "data_share", "max_data_share", "max", "literal data, not code"),
    Limit("links", "link_share", "max_link_share", "max", "mostly URLs"),
    Limit("symbols", "symbol_share", "max_symbol_share", "max", "too many symbols"),
    Limit("markup", "markup_share", "max_markup_share", "max", "mostly tags and symbols"),
    Limit("digits", "digit_share", "max_digit_share", "max", "mostly figures"),
    Limit("few_letters", "letters", "min_letters", "min", "hardly any words"),
    Limit("repeated_chars", "repeated_char_share", "max_repeated_char_share", "max", "runs of one letter"),
    Limit("repeated_lines", "repeated_line_share", "max_repeated_line_share", "max", "the same lines again"),
    Limit("repeated_ngrams", "repeated_ngram_share", "max_repeated_ngram_share", "max", "looped sentences"),
    Limit("repeated_passages", "repeated_passage_share", "max_repeated_passage_share", "max", "pasted again"),
    Limit("list", "list_share", "max_list_share", "max", "a menu or a list of keywords"),
    Limit("keyword_stuffing", "keyword_share", "max_keyword_share", "max", "the same words over and over"),
    Limit("scrambled_letters", "letter_order", "min_letter_order", "min", "letters in no language's order"),
    Limit("no_sentences", "function_word_share", "min_function_word_share", "min", "words but no grammar"),
    Limit("word_salad", "word_order", "min_word_order", "min", "words in no natural order"),
    Limit("perplexity", "perplexity", "max_perplexity", "max", "unlike the reference text"),
    Limit("blocked_domain", "blocked_domain", "max_blocked_domain", "max", "a listed domain", _HARM),
    Limit("blocked_terms", "blocked_terms", "max_blocked_terms", "max", "listed terms", _HARM),
    Limit("pornography", "pornography", "max_pornography", "max", "pornography", _HARM),
    Limit("gambling", "gambling", "max_gambling", "max", "touting for gambling", _HARM),
    Limit("abuse", "abuse", "max_abuse", "max", "hate or abuse", _HARM),
    Limit("advert", "advert", "max_advert", "max", "a scam or spam advert", _HARM),
    Limit("benchmark", "benchmark_overlap", "max_benchmark_overlap", "max", "a test item", "benchmark_item"),
)
# A text that breaks one of these has no language worth naming. For any other, a wrong language comes first.
_BEFORE_LANGUAGE = ("too_short", "too_long", "garbled", "rare_han", "encoded", "minified")


def _is_in(scores: pa.Table, code: str) -> NDArray[np.bool_]:
    language, _, script = code.partition("-")
    found = pc.equal(scores["language"], language)
    if script and "script" in scores.column_names:
        # Chinese with no character that differs between the scripts is good text in both.
        found = pc.and_(found, pc.equal(scores["script"], script).fill_null(True))
    return np.asarray(found.fill_null(False), np.bool_)


def _setting_by_row(scores: pa.Table, rules: Rules, settings: list[str]) -> Iterator[NDArray[np.float64]]:
    overrides = [(_is_in(scores, code), own) for code, own in sorted(rules.by_language.items())]
    for setting in settings:
        values = np.full(scores.num_rows, getattr(rules, setting), np.float64)  # None becomes NaN
        for rows, own in overrides:
            if setting in own.model_fields_set:
                values[rows] = getattr(own, setting)
        yield values


def limits_for(
    scores: pa.Table, rules: Rules, ranges: Ranges | None = None
) -> Iterator[tuple[Limit, NDArray[np.float64]]]:
    """Each limit whose score is in the table, with its value for each row: NaN where it is off."""
    limits = [limit for limit in LIMITS if limit.score in scores.column_names]
    for limit, bounds in zip(
        limits, _setting_by_row(scores, rules, [own.setting for own in limits]), strict=True
    ):
        if limit.setting == "min_chars" and "verse_chars" in scores.column_names:
            (for_verse,) = _setting_by_row(scores, rules, ["min_verse_chars"])
            bounds[np.asarray(scores["verse_chars"].is_valid()) & ~np.isnan(for_verse)] = np.nan
        yield limit, bounds
    for score, (least, most) in (ranges or {}).items():
        kind, _, name = score.partition(".")
        sides: dict[Literal["min", "max"], float | None] = {"min": least, "max": most}
        for direction, bound in sides.items():
            if bound is not None and score in scores.column_names:
                setting = f"{'classifiers' if kind == 'classifier' else 'extensions.rules'}.{name}.{direction}_score"
                yield (
                    Limit(name, score, setting, direction, f"the project's own {kind}"),
                    np.full(len(scores), float(bound)),
                )


def judge(scores: pa.Table, rules: Rules, ranges: Ranges | None = None) -> pa.Table:
    """Why each row is dropped, with its value and the limit that it broke. All null for a kept row."""
    foreign = np.zeros(scores.num_rows, np.bool_)
    if rules.languages is not None:
        foreign = ~np.any([_is_in(scores, code) for code in (*rules.languages, "code")], axis=0)
    reasons, details = np.full((2, scores.num_rows), None, object)
    values, bounds = np.full((2, scores.num_rows), np.nan)
    undecided = np.ones(scores.num_rows, np.bool_)
    for limit, bound in limits_for(scores, rules, ranges):
        value = np.asarray(scores[limit.score].cast(pa.float64()).fill_null(np.nan))
        broken = undecided & (value < bound if limit.direction == "min" else value > bound)
        if limit.reason not in _BEFORE_LANGUAGE:
            broken &= ~foreign
        reasons[broken], details[broken] = limit.reason, limit.description
        if limit.evidence in scores.column_names and broken.any():
            details[broken] = scores[limit.evidence].filter(broken).fill_null(limit.description).to_pylist()
        values[broken], bounds[broken] = value[broken], bound[broken]
        undecided &= ~broken
    foreign &= undecided
    if foreign.any():
        names = [scores[name].filter(foreign).cast(pa.string()) for name in ("language", "script")]
        found = pc.binary_join_element_wise(*names, "-", null_handling="skip")
        reasons[foreign], details[foreign] = "language", found.to_pylist()
    return pa.table(
        {
            "reason": pa.array(reasons, pa.string()),
            "value": pa.array(values, from_pandas=True),
            "limit": pa.array(bounds, from_pandas=True),
            "detail": pa.array(details, pa.string()),
        }
    )


def uses_percentile(rules: Rules) -> bool:
    return any(own.max_perplexity_percentile is not None for own in (rules, *rules.by_language.values()))


def resolve_percentile(rules: Rules, scores: pa.Table) -> Rules:
    """Turn the percentile into a `max_perplexity` for each language, from a whole partition's scores."""
    scores = scores.filter(scores["perplexity"].is_valid())
    perplexity = np.asarray(scores["perplexity"], np.float64)
    by_language = dict(rules.by_language)
    for code in sorted({*scores["language"].unique().to_pylist(), *rules.by_language}):
        stated = rules.model_dump(include=set(Thresholds.model_fields))
        for key in (code.partition("-")[0], code):
            stated |= rules.by_language.get(key, Thresholds()).model_dump(exclude_unset=True)
        own = perplexity[_is_in(scores, code)]
        if (percentile := stated["max_perplexity_percentile"]) is not None and own.size:
            cut = float(np.percentile(own, percentile, method="inverted_cdf"))
            stated["max_perplexity"] = min(cut, stated["max_perplexity"] or cut)
        by_language[code] = Thresholds.model_validate(stated)
    return rules.model_copy(update={"by_language": by_language})
